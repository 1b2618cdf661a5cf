"""Standard output and standard error, either of which may be full or closed."""

import os
import sys
from contextlib import suppress
from typing import TextIO

CANNOT_WRITE, BAD_INPUT = 1, 2


def write_output(text: str) -> int:
    """The exit status."""
    try:
        _write(sys.stdout, text)
    except BrokenPipeError:  # as under `| head`: the reader has all that it wants
        return CANNOT_WRITE
    except OSError as error:
        complain(f"The output could not be written: {error.strerror}.")
        return CANNOT_WRITE
    return 0


def complain(sentence: str) -> None:
    with suppress(OSError):
        _write(sys.stderr, f"{sentence}\n")


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        raise OSError(0, "it is closed")
    try:
        stream.buffer.write(text.encode(errors="replace"))  # UTF-8 whatever the locale, which may have no "×"
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python would fail again as it exits
        raise
