"""Where a model's files lie: on this computer, or in a repository on the Hub."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, Protocol, Self, TypeVar

REQUESTS_AT_ONCE = 8


class Source(Protocol):
    """A file or folder. This is the part of `Path` that lists a folder and reads a range of a file."""

    @property
    def name(self) -> str: ...
    @property
    def parent(self) -> Self: ...
    def __truediv__(self, name: str, /) -> Self: ...
    def glob(self, pattern: str) -> Iterable[Self]: ...
    def exists(self) -> bool: ...
    def stat(self) -> os.stat_result: ...
    def open(self, mode: Literal["rb"]) -> io.BufferedReader: ...


AnySource = TypeVar("AnySource", bound=Source)
Content = TypeVar("Content")


def read_each(files: list[Source], read: Callable[[Source], Content]) -> Iterator[Content]:
    """In order. Files on the Hub are read several at once, since the time goes into waiting."""
    if all(isinstance(file, Path) for file in files):
        yield from map(read, files)
        return

    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
    try:
        yield from pool.map(read, files)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # one failure does not wait for the other files
