"""The several ways to write one flag. It follows vLLM's FlexibleArgumentParser."""

import re
from collections.abc import Iterable
from typing import Any

from kvgui.domain.base import InputError
from kvgui.engines.vllm.command.known import KNOWN
from kvgui.engines.vllm.command.values import compact
from kvgui.recipes.words import Flag
from kvgui.storage.json_text import parse_json

_MAX_KEYS = 8  # in one dotted flag
_LONG_NAMES = {
    "-sc": "--speculative-config",
    "-cc": "--compilation-config",
    "-ac": "--attention-config",
    "-O": "--compilation-config",
    "--spec-method": "--speculative-config.method",
    "--spec-model": "--speculative-config.model",
    "--spec-tokens": "--speculative-config.num_speculative_tokens",
}


def in_full(flag: Flag, release: str) -> Flag:
    """argparse takes any beginning of a flag that no other flag shares. `-O3` is vLLM's own shorthand."""
    if level := re.fullmatch(r"-O([0-3]?)", flag.name):
        values = (level[1],) if level[1] else flag.values
        if KNOWN.has(release, "--optimization-level"):
            return Flag("--optimization-level", values)
        return Flag("-O.level", values) if level[1] else flag
    name, dot, keys = flag.name.partition(".")
    if not name.startswith("--") or KNOWN.has(release, name):
        return flag
    dashes = "--no-" if name.startswith("--no-") else "--"
    meant = [full for full in KNOWN.names_of(release) if full.startswith(name.replace(dashes, "--", 1))]
    return Flag(meant[0].replace("--", dashes, 1) + dot + keys, flag.values) if len(meant) == 1 else flag


def respelled(flags: Iterable[Flag]) -> list[Flag]:
    """With long names, and with `--config.key value` gathered into the JSON of `--config`."""
    plain: list[Flag] = []
    objects: dict[str, dict[str, Any]] = {}
    for flag in flags:
        name, dot, rest = flag.name.partition(".")
        name, *keys = (_LONG_NAMES.get(name, name) + dot + rest).split(".", _MAX_KEYS)
        if keys:
            if name not in objects:
                objects[name] = _last_object(plain, name)
            _put(objects[name], keys, flag)
        else:
            plain.append(Flag(name, flag.values))
    kept = [flag for flag in plain if flag.name not in objects]
    return kept + [Flag(name, (compact(value),)) for name, value in objects.items()]


def _last_object(flags: list[Flag], name: str) -> dict[str, Any]:
    values = (_value(flag.value) for flag in reversed(flags) if flag.name == name and flag.values)
    return next((value for value in values if isinstance(value, dict)), {})


def _put(section: dict[str, Any], keys: list[str], flag: Flag) -> None:
    if not flag.values:
        raise InputError(f"{flag.name[:60]}: it needs a value.")
    *path, last = (key.replace("-", "_") for key in keys)
    for key in path:
        if not isinstance(section.get(key), dict):
            section[key] = {}
        section = section[key]
    if last.endswith("+"):  # it adds to a list
        earlier = section.get(last[:-1])
        section[last[:-1]] = [*(earlier if isinstance(earlier, list) else []), *flag.value.split(",")]
    else:
        section[last] = _value(flag.value)


def _value(text: str) -> Any:
    """JSON where it is that, and otherwise the text itself."""
    try:
        return parse_json(text, "its value")
    except InputError:
        return text
