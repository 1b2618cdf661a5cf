import struct
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.readers.gguf.header import Skipped, TensorInfo, read_header, read_split
from tests.readers.gguf_files import gguf_bytes, write_gguf
from tests.readers.model_files import POINTER

SAMPLE = gguf_bytes(
    {"name": "é", "count": 3, "heads": [8, 0], "tokens": ["a", "", "bc"], "eps": 0.5},
    [("a", (512, 3), "q4_k"), ("b", (7,), "f32")],
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("gguf") / "m.gguf"

    def read(content):
        path.write_bytes(content)
        return read_header(path)

    return read


def test_reads_values_and_sizes(read):
    header = read(SAMPLE)
    assert header.metadata == {"name": "é", "count": 3, "heads": [8, 0], "tokens": Skipped(3), "eps": 0.5}
    assert header.tensors == [TensorInfo("a", (512, 3), "q4_k", 6 * 144), TensorInfo("b", (7,), "f32", 28)]


@given(st.lists(st.integers(0, 300_000), max_size=6), st.integers(0, 6000))
def test_what_follows_long_values_is_read(read, lengths, entries):
    metadata = {"tokens": ["x" * n for n in lengths], "scores": [0.0] * entries, "text": "x" * 20 * entries}
    assert read(gguf_bytes(metadata | {"last": 7})).metadata["last"] == 7


def test_every_cut_is_noticed(read):
    for content in (SAMPLE, gguf_bytes({"tokens": ["a", "bcd"]})):
        for length in range(4, len(content)):
            with pytest.raises(InputError, match="truncated"):
                read(content[:length])


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, len(SAMPLE) - 1), st.binary(min_size=1, max_size=8)), max_size=4))
def test_damage_gives_a_message_or_sound_sizes(read, changes):
    content = bytearray(SAMPLE)
    for position, patch in changes:
        content[position : position + len(patch)] = patch
    with suppress(InputError):
        assert all(0 <= tensor.size_bytes < 2**63 for tensor in read(content).tensors)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (POINTER, "Git LFS pointer"),
        (b"<html>", "not a GGUF file"),
        (b"GGUF" + struct.pack(">IQQ", 3, 1, 1), "big-endian"),
        (b"GGUF" + struct.pack("<IQQ", 9, 1, 1), "version 9"),
        (b"GGUF" + struct.pack("<IQQ", 3, 2**60, 1), "tensors; the limit is 65,536"),
        (b"GGUF" + struct.pack("<IQQ", 3, 0, 2**60), "metadata keys"),
        (b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 2**60), "bytes in a name"),
        (b"GGUF" + struct.pack("<IQQQIIQ", 3, 0, 1, 0, 9, 8, 2**60), "strings"),
        (b"GGUF" + struct.pack("<IQQQIIQQ", 3, 0, 1, 0, 9, 8, 1, 2**64 - 1), "bytes of header"),
        (SAMPLE[:-12] + struct.pack("<IQ", 99, 0), "b has tensor type 99"),
        (gguf_bytes({}, [("a", (2**40, 2**40), "f16")]), "elements in a"),
        (gguf_bytes({}, [("a", (100,), "q4_k")]), "whole q4_k blocks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=rf"m\.gguf.*{cause}"):
        read(content)


def test_any_shard_gives_the_whole_model(tmp_path):
    shards = [
        write_gguf(
            tmp_path / f"m-0000{n + 1}-of-00003.gguf",
            {"split.no": n, "split.count": 3},
            [(f"t{n}", (1,), "f32")],
        )
        for n in range(3)
    ]
    header = read_split(shards[2])
    assert header.metadata["split.no"] == 0
    assert [tensor.name for tensor in header.tensors] == ["t0", "t1", "t2"]
    shards[1].unlink()
    with pytest.raises(InputError, match=r"m-00002-of-00003\.gguf is missing"):
        read_split(shards[0])
