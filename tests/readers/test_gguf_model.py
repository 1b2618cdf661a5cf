from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.domain.stores import KeyValue
from kvgui.domain.weights import Role
from kvgui.readers.gguf.architecture import architectures
from kvgui.readers.gguf.header import Header, TensorInfo
from kvgui.readers.gguf.model import model_from_gguf
from tests.scenarios import estimate

KEYS = {"block_count": 4, "embedding_length": 512, "attention.head_count": 8, "attention.head_count_kv": 2}
FULL, SLIDING = KeyValue(2, 64, 64), KeyValue(2, 64, 64, 128)


def read(architecture, tensors=(), **keys):
    metadata = {f"{architecture}.{key}": value for key, value in (KEYS | keys).items()}
    header = Header(metadata | {"general.architecture": architecture}, list(tensors))
    return model_from_gguf(header, "model.gguf", "model")


@pytest.mark.parametrize(
    ("architecture", "stores"),
    [("llama", [FULL] * 4), ("gpt-oss", [SLIDING, FULL] * 2), ("laguna", [FULL, *[SLIDING] * 3])],
)
def test_the_architecture_decides_who_slides(architecture, stores):
    model = read(architecture, **{"attention.sliding_window": 128})
    assert [layer.stores[0] for layer in model.layers] == stores


def test_the_textbook_takes_the_sliding_layers_width_as_it_does_from_a_config():
    keys = {"attention.sliding_window": 128, "attention.key_length": 512, "attention.key_length_swa": 256}
    assert read("gemma3", **keys).textbook_head_dim == 256


def test_draft_blocks_are_neither_layers_nor_parameters():
    tensors = [TensorInfo(f"blk.{block}.ffn_up_exps.weight", (32, 4), "q8_0", 136) for block in range(4)]
    model = read("llama", tensors, nextn_predict_layers=1)
    assert (len(model.layers), model.parameters) == (3, 3 * 128)
    assert model.bytes_by_role == {Role.EXPERTS: 3 * 136, Role.DRAFT: 136}


def test_architectures_that_are_not_understood():
    assert "newnet" in estimate(read("newnet")).unverified[0]
    with pytest.raises(InputError, match="rwkv7"):
        read("rwkv7")


NAMES = [
    *KEYS,
    *("attention.key_length", "attention.key_length_mla", "attention.sliding_window_pattern"),
    *("attention.compress_ratios", "attention.indexer.key_length", "ssm.conv_kernel", "shortconv.l_cache"),
    *("attention.sliding_window", "nextn_predict_layers", "expert_used_count", "attention.shared_kv_layers"),
]
JUNK = st.sampled_from([0, 1, 4, -1, 2**40, 0.5, True, "x", [], [1], [0, 4, 1, 0], [True] * 4])


@settings(max_examples=300)
@given(st.sampled_from(sorted(architectures())), st.dictionaries(st.sampled_from(NAMES), JUNK, max_size=4))
def test_junk_gets_an_answer_or_a_refusal(architecture, junk):
    with suppress(InputError):
        assert estimate(read(architecture, **junk)).kv_bytes >= 0
