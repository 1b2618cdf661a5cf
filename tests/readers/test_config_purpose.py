"""Draft heads, pooling models, towers and rope scaling, and families with a layout of their own."""

import pytest

from kvgui.domain.base import InputError
from kvgui.domain.stores import KeyValue, Mixer
from kvgui.domain.weights import Role
from kvgui.readers.config.model import model_from_config
from tests.readers.configs import LLAMA, read_config
from tests.readers.published import PUBLISHED

ONE_LAYER = LLAMA | {"num_hidden_layers": 1}
LAYER, EMBEDDING = 4096 * (2 * 4096 + 2 * 1024 + 3 * 14336), 128256 * 4096
EAGLE3 = LAYER + 4096 * (3 * 4096 + 4096 + 2 * 1024 + 32000)  # with fc, the wider inputs and its own output
SPECULATORS = {"speculators_model_type": "eagle3", "transformer_layer_config": ONE_LAYER}


@pytest.mark.parametrize(
    ("config", "method", "stored"),
    [
        (ONE_LAYER, "eagle", LAYER + EMBEDDING + 2 * 4096**2),
        (
            ONE_LAYER | {"architectures": ["LlamaForCausalLMEagle3"], "draft_vocab_size": 32000},
            "eagle3",
            EAGLE3,
        ),
        (SPECULATORS | {"draft_vocab_size": 32000}, "eagle3", EAGLE3 + EMBEDDING),
        (
            ONE_LAYER
            | {"architectures": ["DFlashDraftModel"], "dflash_config": {"target_layer_ids": [1, 9]}},
            "dflash",
            LAYER + 2 * 4096**2,
        ),
    ],
)
def test_a_head_weighs_what_its_checkpoint_holds(config, method, stored):
    model = model_from_config(config, "config.json", "EAGLE-Llama-3")
    assert (model.draft_method, model.doubts) == (method, ())
    assert model.weights_bytes == pytest.approx(2 * stored, rel=1e-4)
    assert model.store_counts == {KeyValue(8, 128, 128): 1}


def test_an_assistant_shares_its_targets_cache():
    text = LLAMA | {"model_type": "gemma4_text", "num_hidden_layers": 4, "num_kv_shared_layers": 4}
    outer = {"architectures": ["Gemma4AssistantForCausalLM"], "model_type": "gemma4_assistant"}
    model = read_config(outer | {"backbone_hidden_size": 5376, "text_config": text})
    assert (model.draft_method, model.doubts, model.store_counts) == ("assistant", (), {})
    assert model.bytes_by_role[Role.DRAFT] == 2 * 3 * 5376 * 4096


def test_an_unknown_speculator_is_refused():
    with pytest.raises(InputError, match="draft head of a kind"):
        read_config(SPECULATORS | {"speculators_model_type": "medusa"})


@pytest.mark.parametrize(
    ("architecture", "task"),
    [
        ("LlamaForCausalLM", "generate"),
        ("LlamaModel", "embed"),
        ("LlamaForSequenceClassification", "classify"),
        ("Qwen2ForRewardModel", "classify"),
    ],
)
def test_only_a_generator_has_an_output_matrix(architecture, task):
    model = read_config(LLAMA | {"architectures": [architecture]})
    assert (model.task, Role.OUTPUT in model.bytes_by_role) == (task, task == "generate")


def test_rope_scaling():
    rope = {"rope_type": "yarn", "factor": 4, "original_max_position_embeddings": 2048}
    model = read_config(LLAMA | {"rope_scaling": rope})
    assert (model.rope_scaling, model.rope_factor, model.original_context) == ("yarn", 4, 2048)


def test_a_thinkers_audio_tower_is_counted():
    audio = {"d_model": 1280, "encoder_layers": 32, "encoder_ffn_dim": 5120}
    thinker = {"text_config": LLAMA | {"model_type": "qwen2_5_omni_text"}, "audio_config": audio}
    model = read_config({"model_type": "qwen2_5_omni", "thinker_config": thinker})
    assert model.modalities == ("audio",)
    assert model.audio_parameters == pytest.approx(32 * 12 * 1280**2, rel=0.02)
    assert model.bytes_by_role[Role.VISION] == 2 * model.audio_parameters


def test_qwen3_next_has_a_draft_layer_that_its_config_does_not_name():
    assert read_config(PUBLISHED["qwen3-next-80b-a3b"]).draft_layers == 1


def test_ernie_has_experts_for_text_and_for_images():
    pairs = {
        "moe_num_experts": [64, 64],
        "moe_intermediate_size": [1536, 512],
        "moe_layer_start_index": [1, 1],
    }
    model = read_config(LLAMA | pairs | {"model_type": "ernie4_5_moe_vl"})
    assert model.bytes_by_role[Role.EXPERTS_DOWN] == 2 * 31 * 64 * 4096 * (1536 + 512)


@pytest.mark.parametrize(("version", "mixer"), [("V2_5", Mixer.LIGHTNING), ("V3", Mixer.KDA)])
def test_lings_architecture_tells_its_mixer(version, mixer):
    ling = {"model_type": "bailing_hybrid", "layer_group_size": 8, "head_dim": 128}
    model = read_config(LLAMA | ling | {"architectures": [f"BailingMoe{version}ForCausalLM"]})
    assert model.layers[0].stores[0].mixer is mixer
