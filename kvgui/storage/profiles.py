"""`.kvprofile` files: a whole scenario as versioned, readable JSON. See docs/profile-format.md."""

from pathlib import Path
from typing import Any

import msgspec

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Profile
from kvgui.storage.atomic import write_atomically
from kvgui.storage.json_text import read_json, readable_json, spelled_out, typed

SUFFIX = ".kvprofile"
FORMAT = "kvprofile"
VERSION = 1


def load_profile(path: Path) -> Profile:
    return decode_profile(read_json(path), path.name)


def save_profile(path: Path, profile: Profile) -> None:
    if _holds_newer_profile(path):
        raise InputError(f"{path.name} was saved by a newer kvgui and is left as it is; choose another name.")
    write_atomically(path, readable_json(encode_profile(profile)))


def encode_profile(profile: Profile) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, **spelled_out(profile)}


def decode_profile(content: Any, name: str) -> Profile:
    """From parsed JSON; `name` is what a refusal calls it."""
    if not is_profile(content):
        raise InputError(f'{name} is not a kvgui profile: its "format" is not "{FORMAT}".')
    if _is_newer(content):
        raise InputError(f'{name} needs a newer kvgui: its "version" is above {VERSION}.')
    if content.get("version") not in range(1, VERSION + 1):
        raise InputError(f'{name} is damaged: its "version" is missing or is not a version number.')
    fields = {key: value for key, value in content.items() if key not in ("format", "version")}
    try:
        return typed(fields, Profile)
    except (msgspec.ValidationError, InputError, UnicodeError) as error:
        raise InputError(f"{name} is damaged: {_cause(error)}.") from error


def is_profile(content: Any) -> bool:
    return isinstance(content, dict) and content.get("format") == FORMAT


def _is_newer(content: dict[str, Any]) -> bool:
    version = content.get("version")
    return isinstance(version, int) and version > VERSION


def _holds_newer_profile(path: Path) -> bool:
    try:
        content = read_json(path) if path.is_file() else None
    except (InputError, OSError):
        return False
    return is_profile(content) and _is_newer(content or {})


def _cause(error: Exception) -> str:
    """msgspec's "Expected `int` - at `$.a.b`" as "in a.b, expected int", on one line."""
    cause, _, field = " ".join(str(error).replace("`", "").split()).partition(" - at $.")
    cause = cause[:1].lower() + cause[1:200].removesuffix(".")
    return f"in {field}, {cause}" if field else cause
