"""A trace's text, plain or gzipped, a line at a time and within the limits."""

import gzip
import io
import json
import zlib
from collections.abc import Generator
from pathlib import Path

from kvgui.domain.base import InputError
from kvgui.readers.files import Progress, opened, refuse_pointer
from kvgui.storage.json_text import MAX_JSON_BYTES

MAX_LINE_CHARACTERS = 2**23
MAX_LINES = 10_000_000
COMMENT_MARKS = ("#", "//", "```")
_GZIP_MAGIC = b"\x1f\x8b"
_NOT_TEXT = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a spreadsheet or an archive; save the sheet of requests as CSV",
    (b"PAR1",): "a Parquet file; export the two columns of lengths as CSV",
}
Line = tuple[int, str]  # its number and its text


def read_lines(path: Path, limit_bytes: int, progress: Progress) -> Generator[Line, None, None]:
    too_large = InputError(f"{path.name} is larger than the limit of {limit_bytes // 2**20} MiB.")
    with opened(path) as file:
        if (size_bytes := path.stat().st_size) > limit_bytes:
            raise too_large
        try:
            with _as_text(path, file) as text:
                characters = 0
                for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
                    if len(line) > MAX_LINE_CHARACTERS:
                        line = _long_line(line, text, path.name, number)
                    if (characters := characters + len(line)) > limit_bytes:  # a pipe's or gzip's true size
                        raise too_large
                    if number > MAX_LINES:
                        raise InputError(f"{path.name} has more lines than the limit of {MAX_LINES:,}.")
                    if number % 1024 == 0:
                        progress(file.tell() / size_bytes if file.seekable() and size_bytes else 0)
                    yield number, line
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path.name} is a gzip file that is damaged or cut short.") from error


def _as_text(path: Path, file: io.BufferedReader) -> io.TextIOWrapper:
    content = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
    refuse_pointer(path, start := content.peek(32)[:32])
    for magic, advice in _NOT_TEXT.items():
        if start.startswith(magic):
            raise InputError(f"{path.name} is {advice}, and open that.")
    return io.TextIOWrapper(content, json.detect_encoding(start), errors="replace")


def _long_line(start: str, text: io.TextIOWrapper, file: str, number: int) -> str:
    """vLLM's benchmark writes its whole result on one line, beginning with the date."""
    if not start.startswith('{"date"'):
        raise long_row(file, number)
    return start if start.endswith("\n") else start + text.readline(MAX_JSON_BYTES)


def long_row(file: str, line: int) -> InputError:
    return InputError(
        f"{file}, line {line}: it is longer than the limit of {MAX_LINE_CHARACTERS:,} characters."
    )


def has_content(line: str) -> bool:
    return not (line.isspace() or line.startswith(COMMENT_MARKS))
