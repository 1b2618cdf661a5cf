"""What the readers of files share."""

import io
import json
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from kvgui.domain.base import InputError
from kvgui.readers.source import Source
from kvgui.storage.json_text import MAX_JSON_BYTES, parse_json, read_bytes, refuse_crowded

Progress = Callable[[float], None]  # takes the fraction done, and may raise to stop the work

CONFIG = "config.json"
GGUF_MAGIC = b"GGUF"
GGUF_PATTERN = "*.[gG][gG][uU][fF]"
LFS_POINTER = b"version https://git-lfs"


def unwatched(_fraction: float) -> None:
    """The `Progress` of a caller that has nobody to tell."""


def well_formed(text: str) -> str:
    """Without lone surrogates, which cannot be saved or printed. JSON can spell them, and Python has them
    stand for the bytes of a file name that are not UTF-8.
    """
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def without_credentials(text: str) -> str:
    """A URL loses its user, password and query."""
    if "://" not in text:
        return text
    return re.sub(r'[?#][^\s"]*', "", re.sub(r'://[^\s"]{1,2048}@', "://", text))


def as_name(text: str) -> str:
    """Cut down to what a `Name` can hold."""
    return well_formed(text[:300])


@contextmanager
def opened(path: Source) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error


def refuse_special(path: Source) -> None:
    """Opening a pipe or a device can wait for ever, and a model's files are read more than once."""
    try:
        mode = path.stat().st_mode
    except OSError:
        return  # opening it will say why
    if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
        raise InputError(f"{path.name} is a pipe, socket or device, not an ordinary file.")


def first_bytes(path: Path) -> bytes:
    """Enough to tell the format. A pipe yields none, since they could not be read a second time."""
    if path.is_fifo():
        return b""
    refuse_special(path)
    with opened(path) as file:
        return file.read(32)


def refuse_pointer(path: Source, start: bytes) -> None:
    if start.startswith(LFS_POINTER):
        raise InputError(
            f"{path.name} is a Git LFS pointer, not the file itself; fetch it with git lfs pull."
        )


def read_values(path: Source) -> Any:
    """A JSON file of a model."""
    refuse_special(path)
    return read_piped_values(path)


def read_piped_values(path: Source) -> Any:
    """As `read_values`, for a file that the user named, which may be a shell's pipe."""
    content = read_bytes(cast(Path, path), MAX_JSON_BYTES)  # it asks nothing that a Source lacks
    refuse_pointer(path, content)
    refuse_crowded(content, path.name)
    return parse_json(content, path.name)


def read_text(path: Path, limit_bytes: int) -> str:
    """UTF-8, or UTF-16 as Windows shells and spreadsheets write it. Numbers survive any other encoding."""
    content = read_bytes(path, limit_bytes)
    refuse_pointer(path, content[:32])
    return content.decode(json.detect_encoding(content), errors="replace")
