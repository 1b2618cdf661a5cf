"""JSON as kvgui reads and writes it."""

import json
from pathlib import Path
from typing import Any

import msgspec

from kvgui.domain.base import InputError, T

MAX_JSON_BYTES = 64 * 2**20
MAX_JSON_VALUES = 2_000_000
MAX_SAVED_VALUES = 5_000_000  # a recovery file may hold the largest trace twice
MAX_KEYS_IN_A_LINE = 12


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    """The whole file, or an `InputError` that names it."""
    try:
        with path.open("rb") as file:
            content = file.read(min(limit_bytes, path.stat().st_size or limit_bytes) + 1)
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error
    if len(content) > limit_bytes:
        raise InputError(f"{path.name} is larger than the limit of {limit_bytes // 2**20} MiB.")
    return content


def refuse_crowded(content: bytes, name: str, limit: int = MAX_JSON_VALUES) -> None:
    """Once parsed, JSON of nothing but tiny values takes over thirty times its size."""
    if len(content) > limit and sum(map(content.count, b",[{")) > limit:
        raise InputError(f"{name} has more JSON values than the limit of {limit:,}.")


def parse_json(content: bytes | str, name: str) -> Any:
    """The standard parser, since it takes byte order marks, UTF-16 and the `Infinity` of real configs."""
    if not content.strip():
        raise InputError(f"{name} is empty.")
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        raise InputError(f"{name} is damaged or is not JSON: {cause}.") from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply.") from error
    except ValueError as error:
        raise InputError(f"{name} is not JSON text.") from error


def read_json(path: Path) -> Any:
    refuse_crowded(content := read_bytes(path, MAX_JSON_BYTES), path.name, MAX_SAVED_VALUES)
    return parse_json(content, path.name)


def typed(content: Any, kind: type[T]) -> T:
    """Raises `msgspec.ValidationError`, or `UnicodeError` for text that could not be saved again."""
    msgspec.json.encode(value := msgspec.convert(content, kind))
    return value


def spelled_out(value: object) -> Any:
    """Plain data with every field, so that no later change of a default can alter what was saved."""
    if isinstance(value, msgspec.Struct):
        config = value.__struct_config__
        tag = {config.tag_field: config.tag} if config.tag_field else {}
        return tag | {name: spelled_out(getattr(value, name)) for name in value.__struct_fields__}
    if isinstance(value, tuple) and value and isinstance(value[0], msgspec.Struct):
        return [spelled_out(item) for item in value]
    return value


def readable_json(value: object) -> bytes:
    """Indented, except that a list or a small object of plain values stays on one line."""
    return (_indented(msgspec.to_builtins(value), "") + "\n").encode(errors="replace")


def _indented(value: Any, indent: str) -> str:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    flat = {dict, list, tuple}.isdisjoint(map(type, items))  # quick even for the lengths of a trace
    if flat and not (isinstance(value, dict) and len(value) > MAX_KEYS_IN_A_LINE):
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {_indented(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    return "[\n" + ",\n".join(inner + _indented(item, inner) for item in value) + f"\n{indent}]"
