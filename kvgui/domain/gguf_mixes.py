"""The size of a model after llama-quantize. A name such as Q4_K_M stands for a mix of tensor types."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.model import Grade, Model
from kvgui.domain.weights import EXPERT_ROLES, Role, Weight

# Bits per weight, and the same for the type used where a row is no multiple of 256.
_F16, _Q8_0, _Q4_0, _IQ4_NL, _IQ4_XS = (16, 16), (8.5, 8.5), (4.5, 4.5), (4.5, 4.5), (4.25, 4.5)
_Q6_K, _Q5_K, _Q4_K, _Q3_K, _Q2_K = (6.5625, 8.5), (5.5, 6), (4.5, 5.5), (3.4375, 4.5), (2.625, 4.5)
Bits = tuple[float, float]


class Mix(Struct, frozen=True):
    base: Bits
    raised: Bits | None = None  # for the tensors that suffer most
    raised_share: float = 1  # of the layers, for values and down projections
    raises_attention_out: bool = False
    output: Bits = _Q6_K


MIXES = {
    "F16": Mix(_F16, output=_F16),
    "Q8_0": Mix(_Q8_0, output=_Q8_0),
    "Q6_K": Mix(_Q6_K),
    "Q5_K_M": Mix(_Q5_K, _Q6_K, 1 / 2),
    "Q5_K_S": Mix(_Q5_K),
    "Q4_K_M": Mix(_Q4_K, _Q6_K, 1 / 2),
    "Q4_K_S": Mix(_Q4_K, _Q5_K, 1 / 8),
    "Q4_0": Mix(_Q4_0),
    "IQ4_NL": Mix(_IQ4_NL),
    "IQ4_XS": Mix(_IQ4_XS),
    "Q3_K_L": Mix(_Q3_K, _Q5_K, raises_attention_out=True),
    "Q3_K_M": Mix(_Q3_K, _Q4_K, raises_attention_out=True),
    "Q3_K_S": Mix(_Q3_K),
    "Q2_K": Mix(_Q2_K, _Q3_K, raises_attention_out=True),
}
_SENSITIVE_ROLES = (Role.VALUE, Role.MLP_DOWN, Role.EXPERTS_DOWN)


def as_gguf(model: Model, name: str) -> Model:
    converted = model.with_each_weight(partial(_converted, model, MIXES[name]))
    return replace(
        converted, precision="fp16", quantization=f"GGUF {name}", scale_group=0, weights_grade=Grade.ESTIMATED
    )


def _converted(model: Model, mix: Mix, weight: Weight) -> Weight:
    role = weight.role
    is_projector = role is Role.VISION and model.gguf_type  # a file of its own
    if is_projector or (role in EXPERT_ROLES and model.quantization.endswith("MXFP4")):
        return weight
    if role in (Role.VISION, Role.SPARE) or (role is Role.DRAFT and model.draft_layers > 1):
        return Weight(role, 0, 0)  # converters leave them out
    column = weight.row_length % 256 != 0
    bits = mix.base[column]
    if role in (Role.NORM, Role.ROUTER):
        bits = 32
    elif role is Role.OUTPUT or (role in (Role.EMBEDDING, Role.LOOKUP) and model.ties_embeddings):
        bits = mix.output[column]
    elif mix.raised and (
        role in _SENSITIVE_ROLES or (role is Role.ATTENTION_OUT and mix.raises_attention_out)
    ):
        bits += (mix.raised[column] - bits) * mix.raised_share
    return replace(weight, stored_bytes=int(weight.parameters * bits / 8))
