from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.domain.stores import Compressed, Index, KeyValue, Latent, Mixer, Recurrent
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


SSM = {"ssm.conv_kernel": 4, "ssm.inner_size": 1024, "ssm.state_size": 16}
MAMBA = Recurrent(Mixer.MAMBA1, 1024 * 16, 1024, 4)
MAMBA_2 = Recurrent(Mixer.MAMBA2, 1024 * 16, 1024 + 2 * 2 * 16, 4, groups=2, channels_per_group=32)
DELTA_NET = Recurrent(Mixer.DELTA_NET, 1024 * 16, 1024 + 2 * 2 * 16, 4)
GROUPED = SSM | {"ssm.group_count": 2}
SECOND_ATTENDS = {"attention.head_count_kv": [0, 2]}
MLA = {"attention.key_length": 576, "rope.dimension_count": 64}
MLA |= {"attention.key_length_mla": 192, "attention.value_length_mla": 128}
LATENT = Latent(512, 64, None, KeyValue(8, 192, 128))
INDEXER = {"attention.indexer.key_length": 128}
POOLS = {"attention.key_length": 512, "rope.dimension_count": 64, "attention.sliding_window": 128}
RECENT = Latent(448, 64, 128)


@pytest.mark.parametrize(
    ("architecture", "keys", "layers"),
    [
        ("jamba", SSM | SECOND_ATTENDS, [(MAMBA,), (FULL,)]),
        ("falcon-h1", GROUPED, [(FULL, MAMBA_2)]),
        (
            "nemotron_h",
            GROUPED | {"attention.head_count_kv": [0, 2, 0], "feed_forward_length": [0, 0, 64]},
            [(MAMBA_2,), (FULL,), ()],
        ),
        ("qwen3next", GROUPED, [(DELTA_NET,)] * 3 + [(FULL,)]),
        ("qwen3next", GROUPED | {"full_attention_interval": 2}, [(DELTA_NET,), (FULL,)] * 2),
        (
            "lfm2",
            SECOND_ATTENDS | {"shortconv.l_cache": 3},
            [(Recurrent(Mixer.SHORT_CONV, 0, 512, 3),), (FULL,)],
        ),
        (
            "kimi-linear",
            MLA | SECOND_ATTENDS | {"ssm.conv_kernel": 4, "kda.head_dim": 32},
            [(Recurrent(Mixer.KDA, 8 * 32 * 32, 3 * 8 * 32, 4),), (LATENT,)],
        ),
        (
            "glm-dsa",
            MLA | INDEXER | {"context_length": 2**20},
            [(LATENT, Index(128))] * 3 + [(LATENT,)] * 3 + [(LATENT, Index(128))],
        ),
        ("glm-dsa", MLA | INDEXER, [(LATENT, Index(128))] * 4),
        (
            "deepseek4",
            POOLS | INDEXER | {"attention.compress_ratios": [0, 4, 128]},
            [
                (RECENT,),
                (RECENT, Compressed(512, 4, True), Index(128, 4, True)),
                (RECENT, Compressed(512, 128)),
            ],
        ),
    ],
)
def test_what_blocks_store(architecture, keys, layers):
    assert [layer.stores for layer in read(architecture, block_count=len(layers), **keys).layers] == layers


def test_a_token_passes_through_its_experts_and_the_shared_one():
    experts = {"expert_used_count": 4, "expert_feed_forward_length": 96, "expert_shared_count": 1}
    assert read("llama", **experts).mlp_width == 5 * 96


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
