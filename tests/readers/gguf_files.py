"""Writes the headers of GGUF files, without the tensors' data."""

import struct

from kvgui.readers.gguf.tensor_types import TENSOR_TYPES

TYPE_IDS = {stored.name: type_id for type_id, stored in TENSOR_TYPES.items()}
VALUE_TYPES = {int: (11, "q"), float: (6, "f"), bool: (7, "?"), str: (8, None)}


def gguf_bytes(metadata, tensors=()):
    """Tensors are (name, shape, type name), with the length of a row first in the shape."""
    parts = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(metadata))]
    for key, value in metadata.items():
        parts.append(_plain(key))
        if isinstance(value, list | tuple):
            parts.append(struct.pack("<IIQ", 9, VALUE_TYPES[type(value[0]) if value else int][0], len(value)))
            parts += map(_plain, value)
        else:
            parts += [struct.pack("<I", VALUE_TYPES[type(value)][0]), _plain(value)]
    for name, shape, type_name in tensors:
        parts += [_plain(name), struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, TYPE_IDS[type_name], 0)]
    return b"".join(parts)


def write_gguf(path, metadata, tensors=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gguf_bytes(metadata, tensors))
    return path


def _plain(value):
    if isinstance(value, str):
        return struct.pack("<Q", len(encoded := value.encode())) + encoded
    return struct.pack(f"<{VALUE_TYPES[type(value)][1]}", value)
