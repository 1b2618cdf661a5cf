"""Saving that leaves either the old file or the new one, whatever happens half-way."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from kvgui.domain.base import InputError

ABANDONED_AFTER_SECONDS = 600  # until then, another running copy may still be writing it

_TEMPORARY = ".kvgui-{}.tmp"


def write_atomically(path: Path, content: bytes, *, make_folder: bool = False) -> None:
    """A link stays a link and a file keeps its mode. `make_folder` is for the app's own folders."""
    try:
        if make_folder:
            path.parent.mkdir(parents=True, exist_ok=True)
        _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise InputError(f"{path} could not be saved: {error.strerror or error}.") from error


def _replace(target: Path, content: bytes) -> None:
    exists = target.exists()
    # Renaming needs only the folder's permission, so it would go through these two.
    if exists and not target.is_file():
        raise OSError("it is not a regular file")
    if exists and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    temporary = target.parent / _TEMPORARY.format(os.urandom(6).hex())
    try:
        with temporary.open("xb") as file:
            _remove_abandoned(beside=temporary)
            if exists:
                shutil.copymode(target, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _remove_abandoned(beside: Path) -> None:
    """A save that was killed leaves its temporary file behind."""
    with suppress(OSError):
        now = beside.stat().st_mtime  # a network drive has a clock of its own
        for file in beside.parent.glob(_TEMPORARY.format("[0-9a-f]" * 12)):
            with suppress(OSError):
                if now - file.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    file.unlink()
