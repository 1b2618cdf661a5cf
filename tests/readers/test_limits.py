"""Input past a limit in docs/limits.md, and text that could not be saved."""

import json
import os
import sys
import tracemalloc

import msgspec
import pytest

from kvgui.domain.base import InputError
from kvgui.readers.models import read_model, read_pasted_config
from kvgui.readers.traces import delimited, lines, read_trace
from tests.readers.gguf_files import write_gguf
from tests.readers.model_files import GGUF, GGUF_METADATA, POINTER, TINY, TINY_TENSORS, write, write_sharded


def ignoring(*patterns):
    return {"quantization_config": {"quant_method": "fp8", "ignore": [f"re:{each}" for each in patterns]}}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"notes": json.loads("[" * 32 + "]" * 32)}, "nested too deeply; the limit is 32"),
        ({"notes": [0] * 2_000_000}, "more JSON values than the limit"),
        (dict.fromkeys(map(str, range(4096))), "more than 4,096 keys"),
        ({"layer_types": ["full_attention"] * 4097}, "layer_types has 4,097 entries"),
        ({"per_layer_config": dict.fromkeys(map(str, range(1025)))}, "per_layer_config has 1,025 entries"),
        (ignoring(*range(1025)), "more patterns than the limit"),
        (ignoring(".*" * 8 + "X"), "too intricate"),
        (ignoring(".?" * 40 + "X"), "too intricate"),
    ],
)
def test_a_config_past_a_limit_is_refused(tmp_path, values, cause):
    with pytest.raises(InputError, match=cause):
        read_model(write(tmp_path / "config.json", TINY | values))


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (dict.fromkeys(map(str, range(256)), "a" * 65_536), "bytes of names and values"),
        ({"llama.shortconv.l_cache": 1}, "l_cache should be a whole number from 2"),
    ],
)
def test_a_gguf_header_past_a_limit_is_refused(tmp_path, metadata, cause):
    with pytest.raises(InputError, match=cause):
        read_model(write_gguf(tmp_path / "m.gguf", GGUF_METADATA | metadata))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (b"\n" * 100, "more lines than the limit of 100"),
        (b"," * 1001, "line 2: it is longer than the limit"),
        (b'1,2,"' + b"an unclosed quotation\n" * 50, "line 2: it is longer than the limit"),
    ],
)
def test_a_trace_past_a_limit_is_refused(tmp_path, monkeypatch, rows, cause):
    monkeypatch.setattr(lines, "MAX_LINES", 100)
    for module in (lines, delimited):
        monkeypatch.setattr(module, "MAX_LINE_CHARACTERS", 1000)
    with pytest.raises(InputError, match=cause):
        read_trace(write(tmp_path / "t.csv", b"isl,osl,note\n" + rows))


def test_a_trace_is_never_held_whole(tmp_path):
    line = json.dumps({"prompt": "a" * 4000, "isl": 1000, "osl": 5}) + "\n"
    path = write(tmp_path / "t.jsonl", line.encode() * 2000)
    tracemalloc.start()
    try:
        assert len(read_trace(path).prompt_tokens) == 2000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_that_are_not_utf8_can_be_saved(tmp_path):
    stem = os.fsdecode(b"caf\xe9")
    write_sharded(tmp_path / stem, TINY, TINY_TENSORS, 2)
    write(tmp_path / f"mmproj-{stem}.gguf", POINTER)
    paths = tmp_path / stem, write(tmp_path / f"{stem}.json", TINY), write(tmp_path / f"{stem}.gguf", GGUF)
    for named in (*map(read_model, paths), read_trace(write(tmp_path / stem / stem, b"isl,osl\n1,2"))):
        assert msgspec.json.decode(msgspec.json.encode(named))["name"] == "caf\ufffd"


def test_half_a_surrogate_pair_in_json_can_be_saved():
    model = read_pasted_config(json.dumps({"model_type": "a\ud800", "text_config": TINY}))
    assert "a\ufffd model" in msgspec.json.encode(model.doubts).decode()
