"""A container whose entry point is a shell, as the programs that its script starts."""

import re
import shlex

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.recipes import shell
from kvgui.recipes.deployments.variables import Budget
from kvgui.recipes.launch import Launch

_RUNS_SCRIPT = re.compile(r"-[a-z]{0,5}c[a-z]{0,5}")
_ALL_ARGUMENTS = re.compile(r'"\$(?:@|\{@\})"|\$(?:[@*]|\{[@*]\})')
_COMPUTED = re.compile(r"\$\{(\w+)(?:\[[@*]\]|:?\+.*)\}")
_SEVERAL_BRANCHES = "its script starts the server in several ways, and the first is read"


def started_by(launch: Launch, budget: Budget) -> list[Launch]:
    try:
        started = shell.unwrapped(_with_arguments_in_script(launch, budget))
    except InputError:
        # Another service's script must not refuse the file. If this is the server, it is marked.
        return [replace(launch, words=(), doubts=(*launch.doubts, "its script (could not be read)"))]
    return [_without_computed_words(each) for each in _first_branches(started, " ".join(launch.words))]


def _first_branches(started: list[Launch], script: str) -> list[Launch]:
    """`exec` never returns, so a program that it starts twice is one server in two branches."""
    executed = set(re.findall(r"\bexec +(\S+)", script))
    kept: dict[tuple[str, ...] | int, Launch] = {}
    for position, launch in enumerate(started):
        program = launch.words[:1]
        # Python is many programs, told apart by the module or the file.
        is_python = any("python" in word for word in program)
        identity = launch.words[:3] if is_python else program
        key = position if executed.isdisjoint(program) else identity
        if first := kept.get(key):
            launch = replace(first, doubts=tuple(dict.fromkeys((*first.doubts, _SEVERAL_BRANCHES))))
        kept[key] = launch
    return list(kept.values())


def _without_computed_words(launch: Launch) -> Launch:
    """Left in, they would be taken for the model or for the value of the flag before."""
    names = [computed[1] for computed in map(_COMPUTED.fullmatch, launch.words) if computed]
    return replace(
        launch,
        words=tuple(word for word in launch.words if not _COMPUTED.fullmatch(word)),
        doubts=(*launch.doubts, *(f"{name} (its script may add arguments)" for name in names)),
    )


def _with_arguments_in_script(launch: Launch, budget: Budget) -> Launch:
    """In `sh -c SCRIPT NAME ARGUMENTS`, the script's "$@" stands for the arguments."""
    words = launch.words
    option = next((index for index, word in enumerate(words[:-1]) if _RUNS_SCRIPT.fullmatch(word)), None)
    if option is None or not any(map(shell.SHELL.fullmatch, words[:option])):
        return launch
    script, *name_and_arguments = words[option + 1 :]
    arguments = shlex.join(name_and_arguments[1:])
    script = _ALL_ARGUMENTS.sub(lambda _: budget.spent(arguments), script)
    return replace(launch, words=(*words[: option + 1], script))
