"""What the last stage of a Dockerfile starts."""

import re
from collections.abc import Iterator

import msgspec

from kvgui.recipes.deployments.variables import Budget, filled
from kvgui.recipes.launch import Launch

_INSTRUCTION = re.compile(r"[ \t]*([A-Za-z]+)[ \t]+(.*)")
_HEREDOC = re.compile(r"""<<-?["']?([A-Za-z_]\w*)""")
_ASSIGNMENT = re.compile(r"""(?<!\S)(\w+)=((?:"(?:\\.|[^"\\])*+"|'[^']*+'|\\.|[^\s"'\\])*+)""")
_QUOTING = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'|\\(.)""")


class _Stage(msgspec.Struct):
    image: str = ""
    variables: dict[str, str] = {}
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()


def launch_of(text: str, budget: Budget) -> Launch:
    stage, stages = _Stage(), dict[str, _Stage]()
    arguments: dict[str, str] = {}
    has_own_command = False
    known: dict[str, str] = {}  # the arguments, and over them the stage's variables
    for instruction, rest in _instructions(text):
        if instruction == "FROM":
            words = [word for word in filled(rest, arguments, budget).split() if not word.startswith("--")]
            image, *alias = words or [""]
            base = stages.get(image.lower(), _Stage(image))
            stage = msgspec.structs.replace(base, variables=dict(base.variables))
            known, has_own_command = arguments | stage.variables, False
            budget.spent("".join(known))
            if alias:
                stages[alias[-1].lower()] = stage
        elif instruction == "ARG":
            arguments |= (assigned := _assignments(rest, known, budget))
            known |= {name: stage.variables.get(name, value) for name, value in assigned.items()}
        elif instruction == "ENV":
            name, _, value = rest.partition(" ")
            if "=" in name:
                assigned = _assignments(rest, known, budget)
            else:  # the older form: ENV NAME value
                assigned = {name: filled(_unquoted(value.strip()), known, budget)}
            stage.variables |= assigned
            known |= assigned
        elif instruction == "CMD":
            stage.command, has_own_command = _words(rest), True
        elif instruction == "ENTRYPOINT":
            stage.entrypoint = _words(rest)
            if not has_own_command:
                stage.command = ()
    return Launch(words=stage.entrypoint + stage.command, image=stage.image, variables=stage.variables)


def _instructions(text: str) -> Iterator[tuple[str, str]]:
    text = re.sub(r"(?m)^[ \t]*(#.*)?\n", "", text)
    lines = iter(re.sub(r"\\[ \t]*\n", "", text).splitlines())
    for line in lines:
        if found := _INSTRUCTION.fullmatch(line):
            yield found[1].upper(), found[2].strip()
            if found[1].upper() in ("RUN", "COPY") and (heredoc := _HEREDOC.search(line)):
                next((inner for inner in lines if inner.strip() == heredoc[1]), None)


def _assignments(text: str, known: dict[str, str], budget: Budget) -> dict[str, str]:
    return {name: filled(_unquoted(value), known, budget) for name, value in _ASSIGNMENT.findall(text)}


def _unquoted(value: str) -> str:
    return _QUOTING.sub(lambda part: (part[1] or "").replace('\\"', '"') or part[2] or part[3] or "", value)


def _words(text: str) -> tuple[str, ...]:
    """Docker gives a shell whatever is not a JSON list of strings."""
    try:
        return msgspec.json.decode(text, type=tuple[str, ...])
    except msgspec.DecodeError:
        return ("/bin/sh", "-c", text)
