"""The tensors that a folder's safetensors files hold, from their headers alone."""

import os
import re
from pathlib import Path

import msgspec

from kvgui.domain.base import InputError
from kvgui.domain.inputs import MAX_BYTES
from kvgui.readers.files import (
    LFS_POINTER,
    Progress,
    as_name,
    first_bytes,
    opened,
    read_values,
    refuse_pointer,
    refuse_special,
)
from kvgui.readers.source import Source, read_each
from kvgui.storage.json_text import refuse_crowded

SUFFIX = ".safetensors"
INDEX = "model.safetensors.index.json"
MAX_HEADER_BYTES = 100_000_000  # the format's own limit
MAX_SHARDS = 4096
MAX_TENSORS = 1_000_000  # in all shards together

_SHARD = re.compile(r"-(\d{1,9})-of-(\d{1,9})(?=\.safetensors$)")
# A folder may hold the same weights twice, and adapters too. The first set that is there counts.
_SETS = ("model", "model.safetensors", "weights", "consolidated")


class Stored(msgspec.Struct, gc=False):
    dtype: str = ""
    data_offsets: tuple[int, int] = (0, 0)

    @property
    def size_bytes(self) -> int:
        start, end = self.data_offsets
        return end - start


class Index(msgspec.Struct):
    weight_map: dict[str, str]
    metadata: dict[str, object] | None = None

    @property
    def total_bytes(self) -> int:
        """0 where it is not stated."""
        stated = (self.metadata or {}).get("total_size")
        total = str(stated).removesuffix(".0") if isinstance(stated, int | float | str) else ""
        return int(total) if re.fullmatch("[0-9]{1,18}", total) and int(total) <= MAX_BYTES else 0


_decode_header = msgspec.json.Decoder(dict[str, Stored | None]).decode


def read_index(folder: Source) -> Index | None:
    path = folder / INDEX
    if not _is_downloaded(path):
        return None
    try:
        return msgspec.convert(read_values(path), Index)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{INDEX} is not a list of shards: {error}.") from error


def weight_files(folder: Source, index: Index | None, chosen: Source | None = None) -> list[Source]:
    """One whole copy of the weights, with `chosen` among them; none if none was downloaded."""
    names = sorted(set(index.weight_map.values())) if index else []
    if len(names) > MAX_SHARDS:
        raise InputError(f"{INDEX} lists {len(names):,} shards; the limit is {MAX_SHARDS:,}.")
    listed = [folder / name for name in names]
    if chosen:
        return listed if chosen in listed else _with_other_shards(chosen)
    if any(map(_is_downloaded, listed)):
        return listed
    present = {_SHARD.sub("", path.name): path for path in folder.glob(f"*{SUFFIX}") if _is_downloaded(path)}
    return next(
        (_with_other_shards(present[name + SUFFIX]) for name in _SETS if name + SUFFIX in present), []
    )


def read_tensors(files: list[Source], progress: Progress) -> dict[str, Stored]:
    if missing := [path for path in files if not path.exists()]:
        others = ""
        if more := len(missing) - 1:
            others = ", and so is one more" if more == 1 else f", and so are {more:,} more"
        raise InputError(
            f"{as_name(missing[0].name)} is missing{others} of the model’s {len(files):,} shards."
        )
    tensors: dict[str, Stored] = {}
    headers = read_each(files, _read_header)
    for number, path in enumerate(files):
        progress(number / len(files))
        tensors |= next(headers)
        if len(tensors) > MAX_TENSORS:
            raise InputError(f"{path.name} takes the model past the limit of {MAX_TENSORS:,} tensors.")
    return tensors


def _read_header(path: Source) -> dict[str, Stored]:
    refuse_special(path)
    with opened(path) as file:
        length = _header_bytes(path, file.read(32))
        data_bytes = file.seek(0, os.SEEK_END) - 8 - length
        if data_bytes < 0:
            raise InputError(f"{path.name} is truncated: it ends inside its header.")
        file.seek(8)
        content = file.read(length)
    refuse_crowded(content, path.name)
    try:
        entries = _decode_header(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} has a damaged header: {error}.") from error
    tensors = {name: entry for name, entry in entries.items() if entry and name != "__metadata__"}
    end = 0
    for first, last in sorted(entry.data_offsets for entry in tensors.values()):
        if not end <= first <= last:
            raise InputError(f"{path.name} has a damaged header: its tensors overlap.")
        end = last
    if end > data_bytes:
        raise InputError(
            f"{path.name} is truncated: it holds {data_bytes:,} of the {end:,} bytes that its header lists."
        )
    return tensors


def _header_bytes(path: Source, start: bytes) -> int:
    refuse_pointer(path, start)
    length = int.from_bytes(start[:8], "little")
    if start[8:].lstrip()[:1] not in (b"{", b""):
        raise InputError(f"{path.name} is not a safetensors file: it does not start with a header.")
    if length > MAX_HEADER_BYTES:
        raise InputError(
            f"{path.name} is damaged: it claims a header of {length:,} bytes;"
            f" the limit is {MAX_HEADER_BYTES:,}."
        )
    return length


def _with_other_shards(path: Source) -> list[Source]:
    match = _SHARD.search(path.name)
    if not match or not 0 < int(match[2]) <= MAX_SHARDS:
        return [path]
    names = [
        _SHARD.sub(f"-{number:0{len(match[1])}}-of-{match[2]}", path.name)
        for number in range(int(match[2]) + 1)
    ]
    counts_from_zero = (path.parent / names[0]).exists()  # as gpt-oss does, up to and including the count
    return [path.parent / name for name in (names if counts_from_zero else names[1:])]


def _is_downloaded(path: Source) -> bool:
    if not isinstance(path, Path):
        return path.exists()  # the Hub sends the file itself, never its pointer
    refuse_special(path)
    return path.is_file() and not first_bytes(path).startswith(LFS_POINTER)
