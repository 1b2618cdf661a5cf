"""Files of `[sections]`: systemd's units and overrides, and llama-server's presets."""

import re

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.recipes import shell
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import ASSIGNMENT, refuse_long, statements_in

_UNIT = re.compile(r"(?m)^[ \t]*+(ExecStart|Environment)[ \t]*+=")
_HERE_DOCUMENT = re.compile(r"""<<-? ?['"]?(\w{1,40})['"]?""")
_SECTION = re.compile(r"\[([^\[\]\"]+)\]")
_PRESET_KEY = re.compile(
    r"(?m)^[ \t]*+(model|m|hf|hf-repo|c|ctx-size|ngl|n-gpu-layers|LLAMA_ARG_\w+)[ \t]*+="
)
_SHORT_FLAG = re.compile(r"[a-z]{1,2}|ngld?|ct[kv]d?|hf[rfd]|n?cmoe|n?kvo|kvu|fit[ct]|dev")
_ROUTER_KEYS = ("version", "load-on-startup", "stop-timeout")
_EVERY_PRESET = "*"


def is_unit(text: str) -> bool:
    return bool(_UNIT.search(text))


def unit_launches(text: str) -> list[Launch]:
    """A later `ExecStart` replaces an earlier one, as an override does."""
    variables: dict[str, str] = {}
    command, doubts = "", list[str]()
    for line in _lines(text):
        key, _, value = (part.strip() for part in line.partition("="))
        if key == "Environment":
            words = (word for statement in statements_in(value, {}) for word in statement)
            variables |= {found[1]: found[2] for found in map(ASSIGNMENT.fullmatch, words) if found}
        elif key == "EnvironmentFile":
            doubts = [key]
        elif key == "ExecStart":
            command = value.lstrip("-@+!:")
    launches = shell.launches_in(command, variables) or [Launch(variables=variables)]
    launches = [*_around_unit(text, variables), *launches]
    return [replace(launch, doubts=(*launch.doubts, *doubts)) for launch in launches]


def _around_unit(text: str, variables: dict[str, str]) -> list[Launch]:
    """A script that writes the unit from a here-document may go on to name the model."""
    if not _HERE_DOCUMENT.search(text):
        return []
    script, last_line = list[str](), ""
    for line in text.splitlines():
        if last_line:
            last_line = "" if line.strip() == last_line else last_line
        elif opened := _HERE_DOCUMENT.search(line):
            last_line = opened[1]
        else:
            script.append(line)
    return shell.launches_in("\n".join(script), variables)


def is_presets(text: str) -> bool:
    has_section = any(_SECTION.fullmatch(line.strip()) for line in text.splitlines())
    return has_section and bool(_PRESET_KEY.search(text))


def preset_launches(text: str) -> list[Launch]:
    """Each key is a flag without its dashes. A section that names no file is named after its model."""
    sections: dict[str, dict[str, str]] = {_EVERY_PRESET: {}}
    entries = sections[_EVERY_PRESET]
    for line in _lines(text):
        key, equals, value = (part.strip() for part in re.split(r"\s[;#]", line)[0].partition("="))
        if section := _SECTION.fullmatch(key):
            entries = sections.setdefault(section[1], {})
        elif not equals:
            raise InputError("The presets have a line that is neither a [section] nor key = value.")
        elif key not in _ROUTER_KEYS:
            entries[key] = value.strip('"')
    shared = sections.pop(_EVERY_PRESET)
    refuse_long(len(sections) * len(shared))
    return [_preset(name, shared | own) for name, own in sections.items()] or [_preset("", shared)]


def _preset(name: str, entries: dict[str, str]) -> Launch:
    variables = {key: value for key, value in entries.items() if key.isupper()}
    words = ["llama-server"]
    if name and entries.keys().isdisjoint(("LLAMA_ARG_MODEL", "LLAMA_ARG_HF_REPO", "hf", "hf-repo")):
        words += ["-hf" if "/" in name else "--model", name]
    for key, value in entries.items():
        if key not in variables:
            words += [f"-{key}" if _SHORT_FLAG.fullmatch(key) else f"--{key}", value]
    return Launch(tuple(words), name, variables=variables)


def _lines(text: str) -> list[str]:
    stripped = (line.strip() for line in text.splitlines())
    kept = "\n".join(line for line in stripped if line and line[0] not in "#;")
    refuse_long(len(kept))
    return kept.replace("\\\n", " ").splitlines()
