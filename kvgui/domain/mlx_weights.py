"""A model's weights as `mlx_lm.convert --quantize` leaves them."""

from msgspec.structs import replace

from kvgui.domain.model import Grade, Model
from kvgui.domain.precision import FORMATS, Format
from kvgui.domain.weights import LINEAR_ROLES, Role, Weight

MLX_BITS = {f"mlx-{bits}bit": bits for bits in (8, 6, 4, 3)}
GROUP = 64
_SCALE_AND_OFFSET_BYTES = 4
_QUANTIZED_ROLES = LINEAR_ROLES | {Role.EMBEDDING, Role.OUTPUT, Role.LOOKUP, Role.ROUTER}

_EIGHT_BIT_ROUTERS = (
    *("afmoe", "bailing_lightning", "bailing_moe", "bailing_moe_linear", "gemma4", "gpt_oss", "jamba"),
    *("granitemoehybrid", "kimi_k3", "kimi_linear", "laguna", "lfm2_moe", "longcat_flash", "mellum"),
    *("minimax_m2", "minimax_m3_vl", "qwen3_5_moe", "qwen3_moe", "qwen3_next", "qwen3_vl_moe", "step3p5"),
)
_PLAIN_ROUTERS = (
    *("deepseek", "deepseek_v2", "deepseek_v3", "deepseek_v32", "exaone_moe", "glm4_moe", "glm4_moe_lite"),
    *("glm_moe_dsa", "mimo_v2_flash", "nemotron_h"),
)
# What a family's `quant_predicate` holds at a width of its own.
_FIXED_BITS: dict[str, dict[Role, int]] = {
    **{family: {Role.ROUTER: 8} for family in _EIGHT_BIT_ROUTERS},
    **{family: {Role.ROUTER: 16} for family in _PLAIN_ROUTERS},
    "bailing_hybrid": {Role.EMBEDDING: 16, Role.OUTPUT: 16},
    "granite": {Role.ATTENTION_OUT: 8, Role.MLP_DOWN: 8, Role.OUTPUT: 8},
    "granitemoe": {Role.ATTENTION_OUT: 8, Role.ROUTER: 8, Role.OUTPUT: 8},
}


def grouped(bits: int, group: int = GROUP) -> Format:
    """MLX's one format, for weights and for the cache."""
    return Format(f"MLX {bits}-bit", group, group * bits // 8 + _SCALE_AND_OFFSET_BYTES)


def is_mlx(model: Model) -> bool:
    return model.quantization.startswith("MLX")


def as_mlx(model: Model, precision: str) -> Model:
    bits, fixed_bits = MLX_BITS[precision], _FIXED_BITS.get(model.family, {})

    def converted(weight: Weight) -> Weight:
        width = fixed_bits.get(weight.role, bits)
        is_plain = width == 16 or weight.role not in _QUANTIZED_ROLES or weight.row_length % GROUP
        kind = FORMATS["bf16"] if is_plain else grouped(width)
        return replace(weight, stored_bytes=kind.size_bytes(weight.parameters))

    return replace(
        _with_own_output(model).with_each_weight(converted),
        precision="bf16" if model.precision == "fp32" else model.precision,
        quantization=grouped(bits).label,
        quantization_method="mlx",
        scale_group=GROUP,
        wants_fp8_cache=False,
        weights_grade=Grade.ESTIMATED,
    )


def _with_own_output(model: Model) -> Model:
    """These configs are silent on tying: Transformers then ties the embeddings, and mlx-lm does not."""
    is_silent = model.family == "minicpm3" or (model.family == "mistral" and model.modalities)
    if not (is_silent and model.ties_embeddings):
        return model
    output = [replace(weight, role=Role.OUTPUT) for weight in model.weights if weight.role is Role.EMBEDDING]
    return replace(model, weights=(*model.weights, *output))
