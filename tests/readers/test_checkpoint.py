import json

import pytest

from kvgui.domain.base import InputError
from kvgui.domain.weights import Role
from kvgui.readers.models import read_model, read_pasted_config
from tests.readers.configs import LLAMA, read_config
from tests.readers.published import PUBLISHED

ATTENTION, MLP = 32 * 4096 * (2 * 4096 + 2 * 1024), 32 * 3 * 4096 * 14336
EMBEDDINGS, NORMS = 2 * 128256 * 4096, 65 * 4096
INT4_GROUP = {"targets": ["Linear"], "weights": {"num_bits": 4, "type": "int", "group_size": 32}}
FP4_GROUP = {"targets": ["Linear"], "weights": {"num_bits": 4, "type": "float", "group_size": 16}}
INT8_GROUP = {"targets": ["Linear"], "weights": {"num_bits": 8, "type": "int"}}


def quantized(config):
    return read_pasted_config(json.dumps(LLAMA | {"quantization_config": config}))


@pytest.mark.parametrize(
    ("config", "attention_bits", "mlp_bits", "embedding_bits"),
    [
        ({"quant_method": "fp8"}, 8, 8, 16),
        ({"quant_method": "fp8", "modules_to_not_convert": ["model.layers.*.self_attn"]}, 16, 8, 16),
        ({"quant_method": "awq", "bits": 4, "group_size": 128}, 4 + 20 / 128, 4 + 20 / 128, 16),
        ({"quant_method": "gptq", "bits": 8, "group_size": -1, "dynamic": {"-:.*attn.*": {}}}, 16, 8, 16),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, 4.5, 4.5, 16),
        ({"quant_method": "bitsandbytes", "load_in_8bit": True}, 8, 8, 16),
        ({"quant_method": "fp8", "ignored_layers": [f"model.layers.{i}.mlp" for i in range(32)]}, 8, 16, 16),
        ({"quant_method": "compressed-tensors", "config_groups": {"g": FP4_GROUP}}, 4.5, 4.5, 16),
        ({"quant_method": "mxfp4"}, 16, 16, 16),  # it touches experts only
        (
            {
                "quant_algo": "MIXED_PRECISION",
                "quantized_layers": {
                    f"model.layers.{index}.mlp.{matrix}_proj": {"quant_algo": "NVFP4"}
                    for index in range(32)
                    for matrix in ("gate", "up", "down")
                },
            },
            16,
            4.5,
            16,
        ),
        ({"bits": 4, "group_size": 64}, 4.5, 4.5, 4.5),  # MLX
        (
            {
                "quant_method": "compressed-tensors",
                "config_groups": {"g": INT4_GROUP},
                "ignore": ["re:.*mlp.*"],
            },
            4.5,
            16,
            16,
        ),
    ],
)
def test_scales_and_unquantized_modules_are_counted(config, attention_bits, mlp_bits, embedding_bits):
    bits = ATTENTION * attention_bits + MLP * mlp_bits + EMBEDDINGS * embedding_bits + NORMS * 16
    assert quantized(config).weights_bytes == bits / 8


def test_hf_quant_config_beside_the_config(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(LLAMA))
    beside = {"quantization": {"quant_algo": "NVFP4", "kv_cache_quant_algo": "FP8"}}
    (tmp_path / "hf_quant_config.json").write_text(json.dumps(beside))
    model = read_model(tmp_path)
    assert model.weights_bytes == (ATTENTION + MLP) * 9 // 16 + (EMBEDDINGS + NORMS) * 2
    assert model.wants_fp8_cache


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("gpt-oss-20b", {"quant_method": "mxfp4"}),
        ("deepseek-v4-flash", {"quant_method": "fp8", "expert_dtype": "fp4"}),
    ],
)
def test_fp4_experts_take_four_bits_and_a_byte_for_each_32(name, config):
    weights = read_config(PUBLISHED[name] | {"quantization_config": config}).weight_counts
    (experts,) = (weight for weight in weights if weight.role is Role.EXPERTS)
    assert experts.stored_bytes == experts.parameters // 2 + experts.parameters // 32


@pytest.mark.parametrize(
    ("config", "label"),
    [
        ({"quant_method": "fp8"}, "FP8"),
        ({"format": "int-quantized", "config_groups": {"g": INT8_GROUP}}, "INT8"),
        ({"config_groups": {"g": FP4_GROUP}}, "4-bit"),
        ({"quant_method": "awq", "bits": 4, "group_size": 128}, "AWQ 4-bit"),
    ],
)
def test_the_format_is_named(config, label):
    assert quantized(config).quantization == label


@pytest.mark.parametrize(("name", "module"), [("deepseek-v3.2", "q_b_proj"), ("deepseek-v2-lite", "q_proj")])
def test_latent_attention_names_its_queries_as_checkpoints_do(name, module):
    def query_bytes(*ignored):
        config = {"quant_method": "fp8", "modules_to_not_convert": ignored}
        return read_config(PUBLISHED[name] | {"quantization_config": config}).bytes_by_role[Role.QUERY]

    assert query_bytes(module) > query_bytes()


def test_an_unknown_method_is_doubted():
    assert "quantization method is unknown" in quantized({"quant_method": "newquant"}).doubts[0]


def test_a_pattern_that_could_run_for_ever_is_refused():
    with pytest.raises(InputError, match="too intricate"):
        quantized({"quant_method": "fp8", "ignore": ["re:(.*)*x"]})
