"""A GGUF file's metadata and list of tensors. The data behind them is never read and may be absent."""

import re
import struct
from math import prod
from typing import Any, BinaryIO

from msgspec import Struct

from kvgui.domain.base import InputError
from kvgui.domain.inputs import MAX_BYTES
from kvgui.readers.files import GGUF_MAGIC, Progress, opened, refuse_pointer, refuse_special, unwatched
from kvgui.readers.gguf.tensor_types import TENSOR_TYPES
from kvgui.readers.source import Source, read_each

VERSIONS = (2, 3)
MAX_HEADER_BYTES = 256 * 2**20
MAX_KEYS = 4096
MAX_TENSORS = 65_536
MAX_SHARDS = 1024
MAX_NAME_BYTES = 1024
MAX_DIMENSIONS = 4
MAX_STRINGS = 4_000_000  # in all arrays together, since each must be stepped over
MAX_KEPT_ENTRIES = 4096
MAX_KEPT_TEXT_BYTES = 65_536
MAX_KEPT_BYTES = 16 * 2**20  # all that is not skipped
CHUNK_BYTES = 2**18

_STRING, _ARRAY = 8, 9
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_SHARD = re.compile(r"(.*)-(\d{5})-of-(\d{5})(\.gguf.*)", re.IGNORECASE)


class Skipped(Struct, frozen=True):
    """An array of strings, a long array or a long text, such as a vocabulary."""

    length: int


class TensorInfo(Struct, frozen=True):
    name: str
    shape: tuple[int, ...]  # in ggml's order: the length of a row comes first
    type_name: str
    size_bytes: int


class Header(Struct, frozen=True):
    metadata: dict[str, Any]
    tensors: list[TensorInfo]


def read_header(path: Source, progress: Progress = unwatched) -> Header:
    refuse_special(path)
    with opened(path) as file:
        start = file.read(32)
        refuse_pointer(path, start)
        if not start.startswith(GGUF_MAGIC):
            raise InputError(f"{path.name} is {'not a GGUF file' if start else 'empty'}.")
        file.seek(len(GGUF_MAGIC))
        return _Parser(file, path.name, progress).header()


def read_split(path: Source, progress: Progress = unwatched) -> Header:
    """The whole model, given its only file or any of its shards."""
    given = read_header(path, progress)
    count = given.metadata.get("split.count", 0)
    if not isinstance(count, int) or count > MAX_SHARDS:
        raise InputError(f"{path.name} is damaged: split.count is not a number up to {MAX_SHARDS:,}.")
    if count <= 1:
        return given
    if not (match := _SHARD.fullmatch(path.name)):
        raise InputError(
            f"{path.name} is one of {count} shards, but the others cannot be found"
            f" unless the names end like -00001-of-{count:05}.gguf."
        )
    shards = [path.parent / f"{match[1]}-{index + 1:05}-of-{count:05}{match[4]}" for index in range(count)]
    metadata: dict[str, Any] = {}
    tensors: list[TensorInfo] = []
    in_order = True
    headers = read_each(shards, lambda shard: given if shard == path else read_header(shard))
    for index, shard in enumerate(shards):
        progress(index / count)
        if not shard.exists():
            raise InputError(f"{shard.name} is missing: it is shard {index + 1} of {count}.")
        header = next(headers)
        metadata = metadata if index else header.metadata
        in_order &= header.metadata.get("split.no", index) == index
        tensors += header.tensors
        if len(tensors) > MAX_TENSORS:
            raise InputError(f"{shard.name} takes the model past the limit of {MAX_TENSORS:,} tensors.")
    if not in_order or metadata.get("split.tensors.count", len(tensors)) != len(tensors):
        raise InputError(f"The shards beside {path.name} do not belong together.")
    return Header(metadata, tensors)


def unsplit_name(file_name: str) -> str:
    """The name that all shards of a model have in common."""
    return _SHARD.sub(r"\1\4", file_name)


class _Parser:
    def __init__(self, file: BinaryIO, name: str, progress: Progress) -> None:
        self._file, self._name, self._progress = file, name, progress
        self._strings = self._kept_bytes = 0

    def header(self) -> Header:
        (version,) = self._unpack("I")
        if version not in VERSIONS:
            if version in (known << 24 for known in VERSIONS):
                raise InputError(f"{self._name} is a big-endian GGUF file, which kvgui does not read.")
            raise InputError(f"{self._name} is GGUF version {version}; kvgui reads versions 2 and 3.")
        tensors = self._count("tensors", MAX_TENSORS)
        keys = self._count("metadata keys", MAX_KEYS)
        metadata = {}
        for _ in range(keys):
            key = self._label()
            metadata[key] = self._value(key[:80])
        return Header(metadata, [self._tensor() for _ in range(tensors)])

    def _value(self, key: str) -> Any:
        (kind,) = self._unpack("I")
        if kind == _ARRAY:
            return self._array(key)
        if kind != _STRING:
            return self._unpack(self._number_format(kind, key))[0]
        length = self._count(f"bytes in {key}", MAX_HEADER_BYTES)
        if length <= MAX_KEPT_TEXT_BYTES:
            return self._read(length).decode(errors="replace")
        self._skip(length)
        return Skipped(length)

    def _array(self, key: str) -> list[Any] | Skipped:
        (kind,) = self._unpack("I")
        if kind == _STRING:
            (length,) = self._unpack("Q")
            self._strings += length
            self._check(self._strings, "strings", MAX_STRINGS)
            self._skip_strings(length)
            return Skipped(length)
        number = self._number_format(kind, key)
        length = self._count(f"entries in {key}", MAX_HEADER_BYTES)
        if length <= MAX_KEPT_ENTRIES:
            return list(self._unpack(f"{length}{number}"))
        self._skip(length * struct.calcsize(f"<{number}"))
        return Skipped(length)

    def _skip_strings(self, count: int) -> None:
        """Nearly all the time goes here, so it hops from length to length within large chunks."""
        length_at = struct.Struct("<Q").unpack_from
        left = count
        while left:
            self._progress(1 - left / count)
            chunk = self._file.read(CHUNK_BYTES)
            position, last = 0, len(chunk) - 8
            if last < 0:
                raise self._truncated()
            while left and position <= last:
                position += length_at(chunk, position)[0] + 8
                left -= 1
            self._skip(position - len(chunk))

    def _tensor(self) -> TensorInfo:
        name = self._label()
        (dimensions,) = self._unpack("I")
        self._check(dimensions, f"dimensions in {name[:80]}", MAX_DIMENSIONS)
        *shape, type_id, _offset = self._unpack(f"{dimensions}QIQ")
        if not (stored := TENSOR_TYPES.get(type_id)):
            raise InputError(f"{self._name}: {name[:80]} has tensor type {type_id}, which is unknown.")
        self._check(max([prod(shape), *shape]), f"elements in {name[:80]}", MAX_BYTES)
        if prod(shape[:1]) % stored.block_elements:
            raise InputError(
                f"{self._name} is damaged: the rows of {name[:80]} are not whole {stored.name} blocks."
            )
        size_bytes = prod(shape) // stored.block_elements * stored.block_bytes
        return TensorInfo(name, tuple(shape), stored.name, size_bytes)

    def _number_format(self, kind: int, key: str) -> str:
        if kind not in _NUMBERS:
            raise InputError(f"{self._name} is damaged: {key} holds values of unsupported type {kind}.")
        return _NUMBERS[kind]

    def _label(self) -> str:
        return self._read(self._count("bytes in a name", MAX_NAME_BYTES)).decode(errors="replace")

    def _count(self, what: str, limit: int) -> int:
        count: int = self._unpack("Q")[0]
        self._check(count, what, limit)
        return count

    def _check(self, count: int, what: str, limit: int) -> None:
        if count > limit:
            raise InputError(f"{self._name} is damaged: it claims {count:,} {what}; the limit is {limit:,}.")

    def _unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self._read(struct.calcsize(f"<{layout}")))

    def _read(self, length: int) -> bytes:
        self._kept_bytes += length
        self._check(self._kept_bytes, "bytes of names and values", MAX_KEPT_BYTES)
        if len(content := self._file.read(length)) < length:
            raise self._truncated()
        return content

    def _skip(self, length: int) -> None:
        end = self._file.tell() + length
        self._check(end, "bytes of header", MAX_HEADER_BYTES)
        self._file.seek(end - 1)
        self._read(1)  # seeking alone would pass the end of the file unnoticed

    def _truncated(self) -> InputError:
        return InputError(f"{self._name} is truncated: it ends inside its header. Download more of it.")
