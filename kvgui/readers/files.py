"""What the readers of model files share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kvgui.domain.base import InputError
from kvgui.storage.json_text import read_bytes

Progress = Callable[[float], None]  # takes the fraction done, and may raise to stop the reading

CONFIG = "config.json"
GGUF_MAGIC = b"GGUF"
GGUF_PATTERN = "*.[gG][gG][uU][fF]"
LFS_POINTER = b"version https://git-lfs"


def unwatched(_fraction: float) -> None:
    """The `Progress` of a caller that has nobody to tell."""


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error


def first_bytes(path: Path) -> bytes:
    """Enough to tell the format. A pipe yields none, since they could not be read a second time."""
    if path.is_fifo():
        return b""
    with opened(path) as file:
        return file.read(32)


def refuse_pointer(path: Path, start: bytes) -> None:
    if start.startswith(LFS_POINTER):
        raise InputError(
            f"{path.name} is a Git LFS pointer, not the file itself; fetch it with git lfs pull."
        )


def read_text(path: Path, limit_bytes: int) -> str:
    """UTF-8, or UTF-16 as Windows shells and spreadsheets write it. Numbers survive any other encoding."""
    content = read_bytes(path, limit_bytes)
    refuse_pointer(path, content[:32])
    return content.decode(json.detect_encoding(content), errors="replace")
