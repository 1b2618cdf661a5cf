"""Quantization configs that name modules. Sizes are worked by hand from Llama 3 8B's matrices."""

import random

import pytest

from kvgui.domain.weights import Role
from tests.readers.configs import LLAMA, read_config
from tests.readers.published import PUBLISHED

FIRST_DOWN = "model.layers.0.mlp.down_proj"
NVFP4 = {"quant_algo": "NVFP4"}


def quantized(config, base=LLAMA):
    return read_config(base | {"quantization_config": config})


def bits(model, role, layer=0):
    weights = [weight for weight in model.layers[layer].weights if weight.role is role]
    return 8 * sum(weight.stored_bytes for weight in weights) / sum(weight.parameters for weight in weights)


def group(num_bits, *targets):
    return {"targets": targets, "weights": {"num_bits": num_bits, "type": "int"}}


@pytest.mark.parametrize("seed", range(6))
def test_the_most_specific_target_wins_in_any_order(seed):
    groups = [group(4, "Linear"), group(8, "re:.*down_proj"), group(2, FIRST_DOWN)]
    random.Random(seed).shuffle(groups)
    model = quantized({"quant_method": "compressed-tensors", "config_groups": dict(enumerate(groups))})
    assert (bits(model, Role.MLP), bits(model, Role.MLP_DOWN, 1), bits(model, Role.MLP_DOWN)) == (4, 8, 2)
    assert not model.doubts


@pytest.mark.parametrize(
    ("config", "first", "others"),
    [
        ({FIRST_DOWN: {"bits": 6, "group_size": 32}}, 7, 4.5),
        ({FIRST_DOWN: False}, 16, 4.5),
        ({"quant_method": "gptq", "dynamic": {r"+:.*\.0\..*down": {"bits": 8}}}, 8 + 24 / 64, 4 + 20 / 64),
        ({"quant_method": "gptq", "dynamic": {r".*\.0\.": {"bits": 8}, "-:.*mlp": {}}}, 8 + 24 / 64, 16),
        ({"quant_method": "auto-round", "extra_config": {FIRST_DOWN: {"bits": 16}}}, 16, 4 + 20 / 64),
        (
            {"quant_method": "auto-round", "extra_config": {r"\.0\.mlp": {"bits": 2}}},
            2 + 18 / 64,
            4 + 20 / 64,
        ),
    ],
)
def test_one_layer_may_have_bits_of_its_own(config, first, others):
    model = quantized({"bits": 4, "group_size": 64} | config)
    assert (bits(model, Role.MLP_DOWN), bits(model, Role.MLP_DOWN, 10)) == (first, others)
    assert not model.doubts


def test_gptq_does_not_quantize_the_output_matrix_for_being_named():
    model = quantized({"quant_method": "gptq", "bits": 4, "dynamic": {"lm_head": {}}})
    assert model.bytes_by_role[Role.OUTPUT] == 2 * 128256 * 4096


@pytest.mark.parametrize(
    "config",
    [
        NVFP4 | {"exclude_modules": ["model.layers.3.mystery*"]},
        {"quant_method": "fp8", "ignored_layers": ["model.layers.3.mystery"]},
        {"quant_algo": "MIXED_PRECISION", "quantized_layers": {"model.layers.3.mystery": NVFP4}},
        {"config_groups": {"g": group(4, "re:.*mystery")}},
        {"bits": 4, "model.layers.3.mystery": {"bits": 8}},
    ],
)
def test_a_listed_module_that_matches_nothing_is_a_doubt(config):
    (doubt,) = quantized(config).doubts
    assert "mystery" in doubt


def test_vectors_towers_and_draft_layers_may_be_listed():
    listed = ["lm_head", "model.layers.0.input_layernorm", "model.visual*", "mtp*", "model.layers.0.mlp.gate"]
    assert not quantized(NVFP4 | {"exclude_modules": listed}).doubts


@pytest.mark.parametrize(
    ("name", "module"),
    [("deepseek-v4-flash", "layers.5.ffn.experts"), ("qwen3-next-80b-a3b", "model.layers.5.mlp.experts")],
)
def test_listing_a_layers_experts_covers_all_their_matrices(name, module):
    model = quantized({"quant_algo": "MIXED_PRECISION", "quantized_layers": {module: NVFP4}}, PUBLISHED[name])
    assert bits(model, Role.EXPERTS, 5) == bits(model, Role.EXPERTS_DOWN, 5) == 4.5


def test_gemmas_experts_lie_beside_its_mlp():
    sparse = {"enable_moe_block": True, "num_experts": 8, "moe_intermediate_size": 512, "sliding_window": 512}
    model = quantized(NVFP4 | {"exclude_modules": ["*.mlp*"]}, LLAMA | sparse | {"model_type": "gemma4_text"})
    assert (bits(model, Role.MLP), bits(model, Role.EXPERTS)) == (16, 4.5)
