"""The values of flags, as vLLM spells them."""

import json
from typing import Any

from kvgui.domain.base import InputError
from kvgui.recipes.words import Flag
from kvgui.storage.json_text import parse_json


def object_of(flag: Flag) -> dict[str, Any]:
    if not isinstance(value := parse_json(flag.value, "its value"), dict):
        raise InputError("its value is not a JSON object.")
    return value


def compact(value: object) -> str:
    """JSON that is a single word."""
    return json.dumps(value, separators=(",", ":")).replace(" ", r"\u0020")


def is_on(flag: Flag) -> bool:
    return not flag.name.startswith("--no-")
