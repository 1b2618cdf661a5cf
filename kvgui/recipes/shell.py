"""The programs that a script starts, in sh, PowerShell or cmd. Nothing is ever run."""

import re
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.recipes.docker import container_of
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import ASSIGNMENT, statements_in

MAX_STATEMENTS = 2000
MAX_VARIABLES = 500
MAX_WRAPPERS = 16
SHELL = re.compile(r"(.*/)?(ba|z|da|a)?sh")
_DECLARES = ("export", "set", "declare", "local", "readonly", "ENV")
_KEYWORDS = ("$", "!", "(", "{", "then", "else", "do", "call", "eval")
_SETS_UP = re.compile(
    r"(\$ |!|uv |python3? -m )?(pip3?|conda (?!run)\w+|venv|cd|git|source|module|mkdir|which|pkill|grep|tee"
    r"|cp|mv|ln|ls|rm|chmod|chown|cmake|make|systemctl|journalctl|killall|pgrep"
    r"|curl|wget|brew|(docker|podman) (pull|build|logs|stop|rm|tag|push)) "
)
# Each program that runs another, with those of its options that take the next word.
_WRAPPERS = {
    "sudo": "-u -g --user --group",
    "env": "-u -C",
    "exec": "-a",
    "nohup": "",
    "time": "",
    "uv run": "--with --python -p --project --directory --extra --group",
    "srun": "-N -n -c -p -t -J -A -G -o -e -w --nodes --ntasks --gres --gpus --partition --time --mem",
}
_WRITTEN_VARIABLE = re.compile(r'Environment="?\w+=')  # as sed or printf puts one in a systemd unit
_SLURM_HEADER = re.compile(r"(?m)^#SBATCH .*")
_SLURM_GPUS = re.compile(r" (?:--gres[= ]gpu:|--gpus(?:-per-node)?[= ]|-G ?)(?:[\w-]{1,40}:)?([0-9]{1,4})\b")


def launches_in(text: str, variables: Mapping[str, str] | None = None) -> list[Launch]:
    """One for each statement, with the variables that are set by then."""
    gpus = _slurm_gpus(" ".join(_SLURM_HEADER.findall(text)))
    return list(_script(text, Launch(variables=dict(variables or {}), gpus=gpus), 0))


def unwrapped(launch: Launch) -> list[Launch]:
    """What a list of words comes to, if it starts with a wrapper such as `sh -c`."""
    return list(_unwrapped(launch, 0))


def _script(text: str, outer: Launch, depth: int) -> Iterator[Launch]:
    statements = statements_in(text, outer.variables)
    if len(statements) > MAX_STATEMENTS:
        raise InputError(f"The script has more statements than the limit of {MAX_STATEMENTS:,}.")
    variables, is_used = outer.variables, True
    undecided = _undecided(statements)
    if any(_WRITTEN_VARIABLE.search(word) for words in statements for word in words):
        outer = replace(outer, doubts=(*outer.doubts, "Environment= (written by a command)"))
    for words in statements:
        if assigned := _assigned(words):
            variables, is_used = _with(variables, assigned), False
        elif words[0] == "unset":
            variables = {name: value for name, value in variables.items() if name not in words}
        else:
            doubts = (*outer.doubts, *_doubts(words, undecided))
            launch = replace(outer, words=tuple(words), variables=variables, doubts=doubts)
            yield from _unwrapped(launch, depth)
            is_used = True
    if not is_used:  # they may be meant for a server that is started elsewhere
        yield replace(outer, words=(), variables=variables)


def _undecided(statements: list[list[str]]) -> dict[str, str]:
    """The last value of each variable that a branch of `if` or `case` changes."""
    latest: dict[str, str] = {}
    undecided: dict[str, str] = {}
    open_conditions = 0
    for words in statements:
        if words[0] in ("if", "case"):
            open_conditions += 1
        elif words[0] in ("fi", "esac"):
            open_conditions -= 1
        starts_branch = len(words) > 1 and (words[0] in _KEYWORDS or words[0].endswith(")"))
        for name, value in _assigned(words[1:] if starts_branch else words).items():
            if open_conditions <= 0:
                undecided.pop(name, None)
            elif latest.get(name, value) != value:
                undecided[name] = value
            latest[name] = value
    return _with({}, undecided)


def _doubts(words: list[str], undecided: dict[str, str]) -> list[str]:
    """The variables are filled in by now, so a statement's use of one is told by its value."""
    used = {word.rpartition("=")[2] for word in words}
    return [
        f"${name} (depends on a condition)"
        for name, value in undecided.items()
        if used.issuperset(part.rpartition("=")[2] for part in value.split() or [value])
    ]


def _with(variables: dict[str, str], more: dict[str, str]) -> dict[str, str]:
    if len(variables) + len(more) > MAX_VARIABLES:
        raise InputError(f"The script sets more variables than the limit of {MAX_VARIABLES}.")
    return variables | more


def _assigned(words: list[str]) -> dict[str, str]:
    """Empty unless the statement does nothing but set variables."""
    match words:
        case ["setx", name, value, *_] | ["launchctl", "setenv", name, value]:
            return {name: value}
    found = [ASSIGNMENT.fullmatch(word) for word in words]
    if words[0] in _DECLARES or words[0] == "SET" or all(found):
        return {each[1]: each[2] for each in found if each}
    return {}


def _unwrapped(launch: Launch, depth: int) -> Iterator[Launch]:
    if depth > MAX_WRAPPERS:
        raise InputError(f"The command is nested deeper than the limit of {MAX_WRAPPERS}.")
    words, assigned = list(launch.words), {}
    while words and ((found := ASSIGNMENT.fullmatch(words[0])) or words[0] in _KEYWORDS):
        if found:
            assigned[found[1]] = found[2]
        del words[0]
    launch = replace(launch, words=tuple(words), variables=_with(launch.variables, assigned))
    if not words:
        yield launch
    elif (script := _shell_script(words)) is not None:
        yield from _script(script, launch, depth + 1)
    elif inner := container_of(launch) or _wrapped(launch):
        yield from _unwrapped(inner, depth + 1)
    elif not _SETS_UP.match(" ".join(words[:4]) + " "):
        yield launch


def _shell_script(words: list[str]) -> str | None:
    if SHELL.fullmatch(words[0]):
        for index, word in enumerate(words[:-1]):
            if re.fullmatch(r"-[a-z]{0,5}c[a-z]{0,5}", word):
                return words[index + 1]
    return None


def _wrapped(launch: Launch) -> Launch | None:
    words = [launch.words[0].rpartition("/")[2], *launch.words[1:]]
    for wrapper, with_value in _WRAPPERS.items():
        index = len(wrapper.split())
        if words[:index] != wrapper.split():
            continue
        while index < len(words) and words[index].startswith("-"):
            index += 2 if words[index] in with_value.split() else 1
        gpus = _slurm_gpus(" ".join(words[:index])) or launch.gpus
        return replace(launch, words=tuple(words[index:]), gpus=gpus)
    return None


def _slurm_gpus(options: str) -> int | None:
    found = _SLURM_GPUS.search(options)
    return int(found[1]) if found else None
