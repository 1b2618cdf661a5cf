"""A repository on the Hub as a `Source`."""

import io
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Literal, Self

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

FIRST_READ_BYTES = 2**17  # holds most configs and safetensors headers whole

ReadRange = Callable[[str, int, int], bytes]  # takes a file's path, the first byte and the one after the last


@dataclass(frozen=True)
class HubPath:
    sizes: dict[str, int] = field(compare=False, repr=False)  # of every file in the repository, by its path
    read_range: ReadRange = field(compare=False, repr=False)
    path: PurePosixPath = field(default_factory=PurePosixPath)

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def parent(self) -> Self:
        return replace(self, path=self.path.parent)

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=self.path / name)

    def glob(self, pattern: str) -> list[Self]:
        paths = (path for path in map(PurePosixPath, self.sizes) if path.parent == self.path)
        return [self / path.name for path in paths if fnmatchcase(path.name, pattern)]

    def exists(self) -> bool:
        return str(self) in self.sizes

    def stat(self) -> os.stat_result:
        return os.stat_result((stat.S_IFREG, 0, 0, 0, 0, 0, self.sizes.get(str(self), 0), 0, 0, 0))

    def open(self, mode: Literal["rb"]) -> io.BufferedReader:
        return io.BufferedReader(_RemoteFile(self))


class _RemoteFile(io.RawIOBase):
    """Headers lie at the start of a file, so that is what it holds, and doubles when more is needed."""

    def __init__(self, file: HubPath) -> None:
        self._file, self._size_bytes = file, file.stat().st_size
        self._held, self._position = bytearray(), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size_bytes}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        end = min(self._position + len(view), self._size_bytes)
        if end <= self._position:
            return 0
        if end > (held_bytes := len(self._held)):
            wanted = min(max(end, 2 * held_bytes, FIRST_READ_BYTES), self._size_bytes)
            self._held += self._file.read_range(str(self._file), held_bytes, wanted)
        content = self._held[self._position : end]
        view[: len(content)] = content
        self._position = end
        return len(content)
