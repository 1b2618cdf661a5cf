"""The user's own models and GPUs. Each has a file to itself, so two running copies lose nothing."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from kvgui.domain.base import InputError, validated
from kvgui.domain.hardware import Gpu
from kvgui.domain.model import Model
from kvgui.storage.atomic import write_atomically
from kvgui.storage.folders import data_folder
from kvgui.storage.json_text import read_json, readable_json, spelled_out, typed
from kvgui.storage.versions import VERSION, up_to_date

Entry = TypeVar("Entry", Model, Gpu)

_FOLDERS = {Model: "models", Gpu: "gpus"}


def user_models() -> list[Model]:
    return _entries(Model)


def user_gpus() -> list[Gpu]:
    return _entries(Gpu)


def save_model(model: Model) -> None:
    """Replaces a saved model of the same name."""
    _save(model)


def save_gpu(gpu: Gpu) -> None:
    """Replaces a saved GPU of the same name."""
    _save(gpu)


def delete_model(name: str) -> None:
    _delete(Model, name)


def delete_gpu(name: str) -> None:
    _delete(Gpu, name)


def _entries(kind: type[Entry]) -> list[Entry]:
    by_name = {entry.name: entry for entry in _files(kind).values()}
    return sorted(by_name.values(), key=lambda entry: entry.name.casefold())


def _files(kind: type[Entry]) -> dict[Path, Entry]:
    """A damaged file is passed over. Copies made by hand come first, so that the saved one wins."""
    found = {}
    with suppress(OSError):
        for path in (data_folder() / _FOLDERS[kind]).glob("*.json"):
            with suppress(InputError, ValueError, msgspec.ValidationError):
                # Version 1 did not state its version.
                content = {"version": 1} | typed(read_json(path), dict[str, Any])
                found[path] = typed(up_to_date(content, path.name), kind)
    return dict(sorted(found.items(), key=lambda item: item[0] == _path(item[1])))


def _path(entry: Entry) -> Path:
    """The digest keeps apart names that differ only in case, punctuation or script."""
    slug = "-".join(re.findall("[a-z0-9]+", entry.name.lower()))[:40] or "saved"
    digest = hashlib.sha256(entry.name.encode()).hexdigest()[:12]
    return data_folder() / _FOLDERS[type(entry)] / f"{slug}-{digest}.json"


def _save(entry: Entry) -> None:
    if not entry.name.strip():
        raise InputError("It needs a name to be saved under.")
    try:
        content = readable_json({"version": VERSION} | spelled_out(validated(entry)))
    except msgspec.ValidationError as error:
        raise InputError(f"{entry.name[:40]!r} cannot be saved: {error}.") from error
    write_atomically(_path(entry), content, make_folder=True)


def _delete(kind: type[Entry], name: str) -> None:
    for path, entry in _files(kind).items():
        if entry.name == name:
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise InputError(f"{path} could not be deleted: {error.strerror}.") from error
