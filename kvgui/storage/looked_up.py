"""Models that were looked up on Hugging Face, kept for use offline. Each has a file to itself."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.storage.atomic import write_atomically
from kvgui.storage.folders import data_folder
from kvgui.storage.json_text import read_json, readable_json, spelled_out, typed
from kvgui.storage.versions import VERSION, up_to_date

_FOLDER = "looked-up"


class Entry(NamedTuple):
    model: Model  # its source is the repository
    file: str = ""  # a GGUF file's path in the repository
    file_names: tuple[str, ...] = ()  # each name, such as Q4_K_M, that means this file and no other there


def kept(repository: str, file: str | None = None) -> Model | None:
    """`file` is a GGUF file's path in the repository, or its weight type. Letter case does not matter."""
    for entry in _entries(f"{_digest(repository)}-*.json"):
        if (file or "").casefold() in map(str.casefold, (entry.file, *entry.file_names)):
            return entry.model
    return None


def all_kept() -> list[Model]:
    models = (entry.model for entry in _entries("*.json"))
    return sorted(models, key=lambda model: (model.source.casefold(), model.name.casefold()))


def keep(entry: Entry) -> None:
    """Replaces what an earlier look-up of the same model found."""
    content = {"version": VERSION, "file": entry.file, "file_names": entry.file_names}
    path = data_folder() / _FOLDER / f"{_digest(entry.model.source)}-{_digest(entry.file)}.json"
    write_atomically(path, readable_json(content | spelled_out(entry.model)), make_folder=True)


def _entries(pattern: str) -> Iterator[Entry]:
    """A damaged file, or one from a later version, is passed over."""
    with suppress(OSError):
        for path in sorted((data_folder() / _FOLDER).glob(pattern)):
            with suppress(InputError, ValueError, msgspec.ValidationError):
                content = typed(read_json(path), dict[str, Any])
                file = typed(content.pop("file", ""), str)
                file_names = typed(content.pop("file_names", ()), tuple[str, ...])
                yield Entry(typed(up_to_date(content, path.name), Model), file, file_names)


def _digest(name: str) -> str:
    return hashlib.sha256(name.casefold().encode(errors="replace")).hexdigest()[:16]
