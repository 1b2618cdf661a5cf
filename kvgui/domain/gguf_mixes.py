"""The size of a model after llama-quantize. A name such as Q4_K_M stands for a mix of tensor types."""

from collections.abc import Mapping
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.model import Grade, Model
from kvgui.domain.weights import EXPERT_ROLES, Role, Weight

_BLOCK_WEIGHTS = 256  # of the K, IQ and TQ types
_MANY_QUERIES = 4  # query heads for each KV head, from which values are small enough to get more bits
_MIXTRAL_EXPERTS = 8
_OPTIONAL_ROLES = frozenset({Role.VISION, Role.SPARE, Role.DRAFT})
_FIXED_ROLES = frozenset({Role.NORM, Role.ROUTER, Role.EMBEDDING, Role.LOOKUP, Role.OUTPUT})  # no extra bits
# Their linear attention has one matrix for queries, keys and values, which gets the values' type.
_DELTA_RULE_FAMILIES = ("qwen3_5", "qwen3_next")
_FUSED_SHARE = 0.45  # of such a layer's weights


class TensorType(Struct, frozen=True):
    bits: float  # for each weight
    fallback_bits: float = 4.5  # of the type used where a row is no whole number of blocks

    def bits_of(self, weight: Weight) -> float:
        return self.fallback_bits if weight.row_length % _BLOCK_WEIGHTS else self.bits


_F32, _F16, _Q8_0, _MXFP4 = (TensorType(bits, bits) for bits in (32, 16, 8.5, 4.25))
_Q5_1, _Q5_0, _Q4_1, _Q4_0 = (TensorType(bits, bits) for bits in (6, 5.5, 5, 4.5))
_Q6_K, _Q5_K, _Q4_K = TensorType(6.5625, 8.5), TensorType(5.5, 6), TensorType(4.5, 5.5)
_Q3_K, _Q2_K = TensorType(3.4375), TensorType(2.625)
_IQ4_NL, _IQ4_XS, _IQ3_S, _IQ3_XXS = map(TensorType, (4.5, 4.25, 3.4375, 3.0625))
_IQ2_S, _IQ2_XS, _IQ2_XXS, _IQ1_M, _IQ1_S = map(TensorType, (2.5625, 2.3125, 2.0625, 1.75, 1.5625))
_TQ2_0, _TQ1_0 = TensorType(2.0625), TensorType(1.6875)


class Mix(Struct, frozen=True):
    """A type for each role; None stands for `base`."""

    base: TensorType
    output: TensorType = _Q6_K  # and the embeddings, where the two are tied
    embedding: TensorType | None = None
    query_key: TensorType | None = None
    value: TensorType | None = None
    grouped_value: TensorType | None = None  # where many queries share a value
    value_share: float = 1  # of the layers; the others have `base`
    attention_out: TensorType | None = None
    up: TensorType | None = None
    up_share: float = 1
    down: TensorType | None = None
    down_share: float = 1
    beside_experts: TensorType | None = None  # the least that a mixture of experts' other matrices get
    # What a publisher's choice for each tensor adds to a weight, on average.
    dense_extra_bits: float = 0
    expert_extra_bits: float = 0
    delta_rule_extra_bits: float = 0  # on top, for linear attention


def _whole(kind: TensorType) -> Mix:
    return Mix(kind, output=kind)


def _tiny(base: TensorType, raised: TensorType, attention_out: TensorType | None = None) -> Mix:
    """The IQ1 and IQ2 mixes share one rule."""
    return Mix(
        base,
        output=_Q5_K,
        embedding=raised,
        value=raised,
        grouped_value=_Q4_K,
        attention_out=attention_out,
        down=raised,
        down_share=1 / 8,
    )


# As llama-quantize chooses when given an importance matrix, which publishers use.
STANDARD_MIXES = {
    "F32": _whole(_F32),
    "F16": _whole(_F16),
    "BF16": _whole(_F16),
    "Q8_0": _whole(_Q8_0),
    "Q6_K": Mix(_Q6_K),
    "Q5_K_M": Mix(_Q5_K, value=_Q6_K, value_share=1 / 2, down=_Q6_K, down_share=1 / 2),
    "Q5_K_S": Mix(_Q5_K),
    "Q5_1": Mix(_Q5_1),
    "Q5_0": Mix(_Q5_0, down=_Q5_1, down_share=1 / 8),
    "Q4_K_M": Mix(_Q4_K, value=_Q6_K, value_share=1 / 2, down=_Q6_K, down_share=1 / 2),
    "Q4_K_S": Mix(_Q4_K, value=_Q5_K, value_share=1 / 8, down=_Q5_K, down_share=1 / 8),
    "Q4_1": Mix(_Q4_1),
    "Q4_0": Mix(_Q4_0, down=_Q4_1, down_share=1 / 8),
    "IQ4_NL": Mix(_IQ4_NL, grouped_value=_Q5_K),
    "IQ4_XS": Mix(_IQ4_XS, grouped_value=_Q5_K),
    "MXFP4_MOE": Mix(_MXFP4, output=_Q8_0, embedding=_Q8_0, beside_experts=_Q8_0),
    "Q3_K_L": Mix(_Q3_K, value=_Q5_K, attention_out=_Q5_K, down=_Q5_K),
    "Q3_K_M": Mix(_Q3_K, value=_Q4_K, attention_out=_Q4_K, down=_Q4_K),
    "Q3_K_S": Mix(_Q3_K),
    "IQ3_M": Mix(_IQ3_S, value=_Q4_K, attention_out=_Q4_K, down=_Q4_K, down_share=1 / 8),
    "IQ3_S": Mix(_IQ3_S, grouped_value=_Q4_K),
    "IQ3_XS": Mix(_IQ3_S, query_key=_IQ3_XXS, grouped_value=_Q4_K, up=_IQ3_XXS, up_share=3 / 4),
    "IQ3_XXS": Mix(
        _IQ3_XXS,
        output=_Q5_K,
        embedding=_IQ3_S,
        query_key=_IQ2_S,
        grouped_value=_Q4_K,
        attention_out=_IQ3_S,
        down=_Q3_K,  # only without an importance matrix; both kinds of file exist
        down_share=1 / 2,
    ),
    "Q2_K": Mix(_Q2_K, value=_Q3_K, grouped_value=_Q4_K, attention_out=_Q3_K, down=_Q3_K),
    "Q2_K_S": Mix(_Q2_K, grouped_value=_Q4_K, down=_Q4_K, down_share=1 / 8),
    "IQ2_M": _tiny(_IQ2_S, _IQ3_S, attention_out=_IQ3_S),
    "IQ2_S": _tiny(_IQ2_XS, _IQ3_S, attention_out=_IQ3_S),
    "IQ2_XS": _tiny(_IQ2_XS, _Q2_K),
    "IQ2_XXS": _tiny(_IQ2_XXS, _Q2_K),
    "TQ2_0": Mix(_TQ2_0, embedding=_Q4_K),
    "IQ1_M": _tiny(_IQ1_M, _Q2_K, attention_out=_IQ2_XXS),
    "IQ1_S": _tiny(_IQ1_S, _Q2_K, attention_out=_IQ2_XXS),
    "TQ1_0": Mix(_TQ1_0, embedding=_Q4_K),
}


def _with_tables(standard: str, embedding: TensorType, output: TensorType) -> Mix:
    return replace(STANDARD_MIXES[standard], embedding=embedding, output=output)


def _midway(one: TensorType, other: TensorType) -> TensorType:
    return TensorType((one.bits + other.bits) / 2, (one.fallback_bits + other.fallback_bits) / 2)


# Publishers' names for a standard mix with larger embeddings and output.
_LARGE_MIXES = {
    "Q6_K_L": _with_tables("Q6_K", _Q8_0, _Q8_0),
    "Q5_K_L": _with_tables("Q5_K_M", _Q8_0, _Q8_0),
    "Q4_K_L": _with_tables("Q4_K_M", _Q8_0, _Q8_0),
    "Q3_K_XL": _with_tables("Q3_K_L", _Q8_0, _Q8_0),
    # Unsloth and bartowski give this name to different mixes.
    "Q2_K_L": _with_tables("Q2_K", _midway(_Q4_K, _Q8_0), _midway(_Q6_K, _Q8_0)),
}


def _dynamic(
    standard: str, embedding: TensorType, output: TensorType, extra_bits: tuple[float, float]
) -> Mix:
    dense, experts = extra_bits
    return replace(
        _with_tables(standard, embedding, output),
        beside_experts=_Q4_K,
        dense_extra_bits=dense,
        expert_extra_bits=experts,
        delta_rule_extra_bits=1,
    )


# Unsloth picks a type for each tensor of each model. tools/llama_cpp/fit_mixes.py fits the extra bits.
DYNAMIC_MIXES = {
    "UD-Q8_K_XL": _dynamic("Q8_0", _F16, _F16, (1.0, 0.77)),
    "UD-Q6_K_XL": _dynamic("Q6_K", _Q8_0, _Q8_0, (0.56, 0.28)),
    "UD-Q5_K_XL": _dynamic("Q5_K_M", _Q5_K, _Q6_K, (0.03, -0.01)),
    "UD-Q4_K_XL": _dynamic("Q4_K_M", _Q4_K, _Q6_K, (0.09, -0.23)),
    "UD-Q3_K_XL": _dynamic("Q3_K_M", _Q4_K, _Q6_K, (0.13, -0.24)),
    "UD-IQ3_XXS": _dynamic("IQ3_XXS", _IQ3_S, _Q5_K, (0.01, 0.16)),
    "UD-Q2_K_XL": _dynamic("Q2_K", _Q4_K, _Q6_K, (0.08, 0.07)),
    "UD-IQ2_M": _dynamic("IQ2_M", _IQ3_S, _Q5_K, (0.07, 0.14)),
    "UD-IQ2_XXS": _dynamic("IQ2_XXS", _Q2_K, _Q5_K, (0.1, 0.51)),
    "UD-IQ1_M": _dynamic("IQ1_M", _Q2_K, _Q5_K, (0.12, 0.62)),
    "UD-IQ1_S": _dynamic("IQ1_S", _Q2_K, _Q5_K, (0.14, 0.61)),
    "UD-TQ1_0": _dynamic("IQ1_S", _Q2_K, _Q5_K, (0, 0.31)),  # named for its size; it holds no ternary tensor
}
MIXES = STANDARD_MIXES | _LARGE_MIXES | DYNAMIC_MIXES
USUAL_DOWNLOAD = "Q4_K_M"  # what llama.cpp and most of Ollama's tags fetch where no type is named

_Choice = tuple[TensorType | None, float]  # a type, and the share of the layers that get it


def as_gguf(model: Model, name: str) -> Model:
    return replace(
        with_mix(model, MIXES[name]),
        precision="fp16",
        quantization=f"GGUF {name}",
        scale_group=0,
        weights_grade=Grade.ESTIMATED,
    )


def margins_percent(name: str) -> tuple[int, int]:
    """How far below and above the estimate published files lie. Publishers depart most from small mixes."""
    bits = MIXES[name].base.bits
    if name in DYNAMIC_MIXES:
        return (8, 10) if bits >= _IQ4_XS.bits else (10, 14)
    if bits >= _Q8_0.bits:
        return 3, 3
    return (3, 8) if bits >= _IQ4_XS.bits else (8, 16)


def with_mix(model: Model, mix: Mix) -> Model:
    return model.with_each_weight(partial(_converted, model, mix, _choices(model, mix)))


def _has_experts(model: Model) -> bool:
    return Role.EXPERTS in model.bytes_by_role


def _choices(model: Model, mix: Mix) -> dict[Role, _Choice]:
    is_grouped = _has_experts(model) or model.query_heads >= _MANY_QUERIES * model.textbook_kv_heads
    value = mix.grouped_value if is_grouped and mix.grouped_value else mix.value
    embedding = mix.output if model.ties_embeddings else mix.embedding
    lookup = _Q8_0 if embedding is _F16 and mix.base is _Q8_0 else embedding  # too large to raise
    choices: dict[Role, _Choice] = {
        Role.NORM: (_F32, 1),
        Role.ROUTER: (_F32, 1),
        Role.OUTPUT: (mix.output, 1),
        Role.EMBEDDING: (embedding, 1),
        Role.LOOKUP: (lookup, 1),
        Role.QUERY: (mix.query_key, 1),
        Role.KEY: (mix.query_key, 1),
        Role.VALUE: (value, mix.value_share),
        Role.ATTENTION_OUT: (mix.attention_out, 1),
        Role.MLP: (mix.up, mix.up_share),
        Role.EXPERTS: (mix.up, mix.up_share),
        Role.MLP_DOWN: (mix.down, mix.down_share),
        Role.EXPERTS_DOWN: (mix.down, mix.down_share),
    }
    if model.family.startswith(_DELTA_RULE_FAMILIES):
        choices[Role.RECURRENT] = (value, mix.value_share * _FUSED_SHARE)
    if model.experts == _MIXTRAL_EXPERTS and _has_experts(model) and mix.base.bits < _Q8_0.bits:
        choices[Role.KEY] = choices[Role.VALUE] = (_Q8_0, 1)
    return choices


def _converted(model: Model, mix: Mix, choices: Mapping[Role, _Choice], weight: Weight) -> Weight:
    role = weight.role
    if role in EXPERT_ROLES and model.quantization.endswith("MXFP4"):
        return weight
    if role in _OPTIONAL_ROLES:
        if role is Role.VISION and model.gguf_type:  # a projector, in a file of its own
            return weight
        if role is not Role.DRAFT or model.draft_layers > 1:
            return Weight(role, 0, 0)  # converters leave them out
    bits = mix.base.bits_of(weight)
    kind, share = choices.get(role, (None, 0))
    if kind:
        bits += share * (kind.bits_of(weight) - bits)
    if role in EXPERT_ROLES:
        bits += mix.expert_extra_bits
    elif (mix.dense_extra_bits or mix.beside_experts) and role not in _FIXED_ROLES:
        bits += mix.dense_extra_bits
        if role is Role.RECURRENT and model.family.startswith(_DELTA_RULE_FAMILIES):
            bits += mix.delta_rule_extra_bits
        if mix.beside_experts and (_has_experts(model) or mix.base is _MXFP4):
            bits = max(bits, mix.beside_experts.bits_of(weight))
    return Weight(role, weight.parameters, int(weight.parameters * bits / 8), weight.row_length)
