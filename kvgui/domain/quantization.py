"""A model's weights in another precision, or at a size that the user knows."""

from functools import lru_cache, partial

from msgspec.structs import replace

from kvgui.domain.gguf_mixes import MIXES, as_gguf
from kvgui.domain.mlx_weights import MLX_BITS, as_mlx, grouped
from kvgui.domain.model import PLAIN_PRECISIONS, Grade, Model
from kvgui.domain.precision import FORMATS, Format
from kvgui.domain.weights import IDLE_ROLES, LINEAR_ROLES, Role, Weight

PUBLISHED = "published"

_LINEAR_FORMATS = {name: FORMATS[name] for name in ("fp32", "bf16", "fp16", "fp8", "int8", "nvfp4", "mxfp4")}
# AWQ and GPTQ: 128 four-bit weights share a 16-bit scale and a 4-bit zero point.
_LINEAR_FORMATS["int4"] = Format("INT4", 256, 133)

WEIGHT_PRECISIONS = {PUBLISHED: "As published"} | {name: kind.title for name, kind in _LINEAR_FORMATS.items()}
WEIGHT_PRECISIONS |= {name: grouped(bits).label for name, bits in MLX_BITS.items()}
WEIGHT_PRECISIONS |= {name: f"GGUF {name}" for name in MIXES}


def nominal_bits(precision: str) -> float:
    """Of the linear weights, before a mix widens some of them."""
    if precision in MIXES:
        return float(MIXES[precision].base.bits)
    return float(MLX_BITS[precision] if precision in MLX_BITS else _LINEAR_FORMATS[precision].bits)


@lru_cache(maxsize=8)  # a search plans the same weights many times
def requantized(model: Model, precision: str) -> Model:
    if precision == PUBLISHED:
        return model
    if precision in MIXES:
        return as_gguf(model, precision)
    if precision in MLX_BITS:
        return as_mlx(model, precision)
    linear = _LINEAR_FORMATS[precision]
    model = model.with_each_weight(partial(_converted, linear))
    quantization = linear.label if linear.bits < 16 else ""
    plain = PLAIN_PRECISIONS.get(precision, "bf16")
    return replace(
        model,
        precision=plain,
        quantization=quantization,
        scale_group=128 if precision == "int4" else 0,
        weights_grade=Grade.ESTIMATED,
    )


def at_bits(model: Model, bits: float) -> Model:
    """With linear weights of any average width, scales included."""
    linear = Format(f"{bits:g}-bit", 800, round(100 * bits))  # 800 weights take 100 bytes for each bit
    model = requantized(model, "bf16").with_each_weight(partial(_converted, linear))
    return replace(model, quantization=linear.label)


def _converted(linear: Format, weight: Weight) -> Weight:
    """Quantizers leave embeddings, norms, routers and vision towers in 16 bits."""
    quantizable = weight.role in LINEAR_ROLES or weight.role is Role.DRAFT
    kind = linear if quantizable or linear.bits >= 16 else FORMATS["bf16"]
    return replace(weight, stored_bytes=kind.size_bytes(weight.parameters))


def resized(model: Model, weights_bytes: int) -> Model:
    """Every weight that is loaded scaled alike, so that together they come to exactly `weights_bytes`."""
    if loaded_bytes := model.bytes_without(IDLE_ROLES):
        model = model.with_each_weight(
            lambda weight: replace(
                weight,
                stored_bytes=0
                if weight.role in IDLE_ROLES
                else weight.stored_bytes * weights_bytes // loaded_bytes,
            )
        )
    remainder = Weight(Role.MLP, 0, weights_bytes - model.weights_bytes)
    return replace(model, weights=(*model.weights, remainder), weights_grade=Grade.GIVEN)
