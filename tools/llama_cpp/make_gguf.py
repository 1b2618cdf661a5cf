"""Write header-only GGUF files (NAME.gguf.head) from Hugging Face configs.

A head is every byte before the tensor data. Extended with zeros to the size in INDEX.tsv it is a
file llama.cpp loads (to go on and serve, llama-server also wants --tokenizer). Tensor types are
whatever `llama-quantize --dry-run` picks for the preset.

    make_gguf.py CONFIG_JSON OUT_DIR --quant Q4_K_M --quantize-bin PATH [--shards 3] [--tokenizer]
"""

from __future__ import annotations

import argparse
import json
import math
import random
import re
import struct
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gguf_layouts import Layout, Tensor, Value, layout_for, round_up

ALIGNMENT = 32
INDEX_HEADER = "file\tfull_bytes\tconfig_slug\tquantization"

# name: (ggml type id, elements per block, bytes per block)
TYPES = {
    "f32": (0, 1, 4),
    "f16": (1, 1, 2),
    "q4_0": (2, 32, 18),
    "q4_1": (3, 32, 20),
    "q5_0": (6, 32, 22),
    "q5_1": (7, 32, 24),
    "q8_0": (8, 32, 34),
    "q2_k": (10, 256, 84),
    "q3_k": (11, 256, 110),
    "q4_k": (12, 256, 144),
    "q5_k": (13, 256, 176),
    "q6_k": (14, 256, 210),
    "iq2_xxs": (16, 256, 66),
    "iq2_xs": (17, 256, 74),
    "iq3_xxs": (18, 256, 98),
    "iq1_s": (19, 256, 50),
    "iq4_nl": (20, 32, 18),
    "iq3_s": (21, 256, 110),
    "iq2_s": (22, 256, 82),
    "iq4_xs": (23, 256, 136),
    "i32": (26, 1, 4),
    "iq1_m": (29, 256, 56),
    "bf16": (30, 1, 2),
    "mxfp4": (39, 32, 17),
}
# preset: general.file_type
PRESETS = {
    "F16": 1,
    "Q4_0": 2,
    "Q8_0": 7,
    "Q2_K": 10,
    "Q3_K_M": 12,
    "Q3_K_S": 11,
    "Q3_K_L": 13,
    "Q4_K_S": 14,
    "Q5_K_S": 16,
    "Q4_K_M": 15,
    "Q5_K_M": 17,
    "Q6_K": 18,
    "IQ2_XXS": 19,
    "IQ3_XXS": 23,
    "IQ4_NL": 25,
    "IQ3_M": 27,
    "IQ2_M": 29,
    "IQ4_XS": 30,
    "IQ1_M": 31,
    "BF16": 32,
    "MXFP4_MOE": 38,
}
# struct format: GGUF value type id
VALUE_IDS = {"H": 2, "I": 4, "i": 5, "f": 6, "?": 7}
STRING_ID, ARRAY_ID = 8, 9


@dataclass(frozen=True)
class Sized:
    """An integer that must be stored with this struct format rather than as uint32."""

    format: str
    value: int


Metadata = dict[str, Value | Sized]


def pack_string(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<Q", len(data)) + data


def pack_value(value: Value | Sized) -> bytes:
    """Type id and payload. Integers are uint32, but int32 inside arrays, as in converted files."""
    if isinstance(value, Sized):
        return struct.pack(f"<I{value.format}", VALUE_IDS[value.format], value.value)
    if isinstance(value, str):
        return struct.pack("<I", STRING_ID) + pack_string(value)
    if not isinstance(value, list):
        code = {bool: "?", int: "I", float: "f"}[type(value)]
        return struct.pack(f"<I{code}", VALUE_IDS[code], value)
    if isinstance(value[0], str):
        return struct.pack("<IIQ", ARRAY_ID, STRING_ID, len(value)) + b"".join(map(pack_string, value))
    code = {bool: "?", int: "i", float: "f"}[type(value[0])]
    return struct.pack(f"<IIQ{len(value)}{code}", ARRAY_ID, VALUE_IDS[code], len(value), *value)


def tensor_bytes(tensor: Tensor) -> int:
    _, block, size = TYPES[tensor.type]
    if tensor.shape[0] % block:
        raise ValueError(f"{tensor.name}: rows of {tensor.shape[0]} do not fit {tensor.type}")
    return math.prod(tensor.shape) // block * size


def pack_head(meta: Metadata, tensors: list[Tensor]) -> tuple[bytes, int]:
    """Return the bytes before the tensor data, and the size of the whole file."""
    parts = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(meta))]
    parts += [pack_string(key) + pack_value(value) for key, value in meta.items()]
    offset = 0
    for tensor in tensors:
        rank = len(tensor.shape)
        fields = struct.pack(f"<I{rank}QIQ", rank, *tensor.shape, TYPES[tensor.type][0], offset)
        parts.append(pack_string(tensor.name) + fields)
        offset += round_up(tensor_bytes(tensor), ALIGNMENT)
    head = b"".join(parts)
    head = head.ljust(round_up(len(head), ALIGNMENT), b"\0")
    return head, len(head) + offset


def metadata(layout: Layout, name: str, preset: str) -> Metadata:
    return {
        "general.architecture": layout.arch,
        "general.type": "model",
        "general.name": name,
        **{f"{layout.arch}.{key}": value for key, value in layout.meta.items()},
        "tokenizer.ggml.model": "none",
        "general.quantization_version": 2,
        "general.file_type": PRESETS[preset],
    }


def synthetic_tokenizer(size: int) -> dict[str, Any]:
    """A made-up byte-level BPE vocabulary with about the string count and lengths of a real one."""
    rng = random.Random(size)
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [chr(code) for code in (*printable, *range(256, 512 - len(printable)))]
    controls = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    pieces = [*"etaoinshrdlucmfwypvbgk", "\u0120", "\u00e4", "\u00b8"]
    known, merges = set(tokens), []
    while len(tokens) < size - len(controls):
        left, right = rng.choice(pieces), rng.choice(pieces)
        if (token := left + right) not in known:
            known.add(token)
            tokens.append(token)
            merges.append(f"{left} {right}")
            if len(token) <= 4:
                pieces.append(token)
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "qwen2",
        "tokenizer.ggml.tokens": tokens + controls,
        "tokenizer.ggml.token_type": [1] * len(tokens) + [3] * len(controls),
        "tokenizer.ggml.merges": merges,
        "tokenizer.ggml.bos_token_id": size - 3,
        "tokenizer.ggml.eos_token_id": size - 1,
    }


def quantized(layout: Layout, preset: str, quantize_bin: Path) -> list[Tensor]:
    """The tensor table with the types the real quantizer would give it."""
    head, size = pack_head(metadata(layout, "source", "F16"), layout.tensors)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "source.gguf"
        with source.open("wb") as file:
            file.write(head)
            file.truncate(size)
        done = subprocess.run(
            [str(quantize_bin), "--dry-run", str(source), preset], capture_output=True, text=True, check=False
        )
    if done.returncode:
        raise RuntimeError(f"llama-quantize failed:\n{done.stderr[-1500:]}")
    chosen = dict(re.findall(r"^\[ *\d+/ *\d+\] +(\S+) .* MiB \((\w+)\)$", done.stderr, re.MULTILINE))
    return [replace(tensor, type=chosen.get(tensor.name, tensor.type).lower()) for tensor in layout.tensors]


def shard(name: str, meta: Metadata, tensors: list[Tensor], count: int) -> dict[str, tuple[bytes, int]]:
    """Heads by file name. As with llama-gguf-split, only the first shard has the model's metadata."""
    if count == 1:
        return {f"{name}.gguf": pack_head(meta, tensors)}
    step, heads = math.ceil(len(tensors) / count), {}
    for index in range(count):
        keys: Metadata = {
            **(meta if index == 0 else {}),
            "split.no": Sized("H", index),
            "split.tensors.count": Sized("i", len(tensors)),
            "split.count": Sized("H", count),
        }
        part = tensors[index * step : (index + 1) * step]
        heads[f"{name}-{index + 1:05d}-of-{count:05d}.gguf"] = pack_head(keys, part)
    return heads


def store(heads: dict[str, tuple[bytes, int]], folder: Path, config_slug: str, quant: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    index = folder / "INDEX.tsv"
    lines = index.read_text().splitlines()[1:] if index.exists() else []
    rows = {line.split("\t")[0]: line for line in lines}
    for name, (head, size) in heads.items():
        (folder / f"{name}.head").write_bytes(head)
        rows[f"{name}.head"] = f"{name}.head\t{size}\t{config_slug}\t{quant}"
    index.write_text("\n".join([INDEX_HEADER, *sorted(rows.values())]) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("config", type=Path, help="SLUG/config.json")
    parser.add_argument("out", type=Path, help="folder for the heads and INDEX.tsv")
    parser.add_argument("--quant", choices=PRESETS, default="Q4_K_M")
    parser.add_argument("--quantize-bin", type=Path, default=Path("llama-quantize"))
    parser.add_argument("--name", help="file name without .gguf (default: the config's folder name)")
    parser.add_argument("--builder", help="a key of gguf_layouts.BUILDERS (default: the config's model_type)")
    parser.add_argument("--shards", type=int, default=1)
    parser.add_argument("--tokenizer", action="store_true", help="add a full-size vocabulary with merges")
    args = parser.parse_args()

    slug = args.config.resolve().parent.name
    name = args.name or slug
    layout = layout_for(json.loads(args.config.read_text()), args.builder)
    meta = metadata(layout, name, args.quant)
    if args.tokenizer:
        meta.update(synthetic_tokenizer(layout.vocab))
    tensors = layout.tensors if args.quant == "F16" else quantized(layout, args.quant, args.quantize_bin)
    store(shard(name, meta, tensors, args.shards), args.out, slug, args.quant)


if __name__ == "__main__":
    main()
