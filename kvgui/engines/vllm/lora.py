"""The slots for LoRA adapters, which vLLM makes as it loads the model (lora/layers/).

An adapter adds two matrices to each of the model's: rank × its inputs, and its outputs × rank. So a slot's
size is the rank times a width: the sum of the inputs and outputs of this GPU's slice of every matrix.
"""

from collections import Counter
from collections.abc import Iterator

from kvgui.domain.model import Grade, Layer, Model
from kvgui.domain.scenario import Adapters
from kvgui.domain.stores import KeyValue, Mixer, Part, Recurrent
from kvgui.domain.units import ceil_div, counted, round_up
from kvgui.domain.usage import Term
from kvgui.domain.weights import EXPERT_ROLES, KV_ROLES, Role, Weight
from kvgui.engines.protocol import release_number
from kvgui.engines.vllm.resolved import Resolved

LORA_KEY = "lora"
_RANKS = (1, 8, 16, 32, 64, 128, 256, 320, 512)  # config/lora.py
_MEASURED_SINCE = "0.26"
# The last release seen to adapt the vocabulary by default, and the first seen not to.
_VOCABULARY_UNTIL, _NO_VOCABULARY_FROM = (0, 33), (0, 36)
_SLACK_PERCENT, _UNCONFIRMED_SLACK_PERCENT = 1, 15
_DELTA_NET_INPUTS = 6  # q, k, v, z, b and a
_MXFP4_HIDDEN_MULTIPLE, _MXFP4_WIDTH_MULTIPLE = 256, 128  # as the Marlin kernel pads an expert

# Families whose slots agree with records of vLLM.
_CONFIRMED = (
    *("deepseek_v2", "gemma3", "gemma4", "glm4_moe", "gpt_oss", "llama", "mistral"),
    *("mixtral", "phi3", "qwen2", "qwen3", "qwen3_5", "qwen3_5_moe", "qwen3_moe", "qwen3_next", "qwen3_vl"),
)
_UNSUPPORTED = ("bloom", "dbrx", "falcon", "falcon_mamba", "gpt2", "gptj", "mamba", "mamba2", "stablelm")
# These adapt the embedding and the output matrix too (embedding_modules).
_ADAPT_VOCABULARY = (
    *("apertus", "exaone4", "exaone_moe", "falcon_h1", "granite", "granitemoe", "granitemoehybrid", "jamba"),
    *("lfm2", "lfm2_moe", "llama", "minicpm", "ministral3", "mistral", "mixtral", "nemotron", "nemotron-nas"),
    *("nemotron_h", "phi3", "phimoe", "qwen3", "qwen3_5", "qwen3_5_moe", "qwen3_moe", "qwen3_vl"),
)
# An expert's gate and up matrices are adapted as one (is_3d_moe_weight).
_FUSED_EXPERTS = ("gpt_oss", "qwen3_5_moe", "qwen3_vl_moe")
_FUSED_MATRICES = ("phi3",)  # so are q, k and v, and gate and up


def slots_term(config: Resolved, adapters: Adapters, layers: range) -> Term:
    """On one GPU of the stage that holds `layers`."""
    model, element_bytes = config.model, int(config.native.key_bits) // 8
    counts = Counter(model.layers[layers.start : layers.stop])
    width = sum(count * _layer_width(config, layer) for layer, count in counts.items())
    if _adapts_vocabulary(model) and release_number(config.release) < _NO_VOCABULARY_FROM:
        ends = (layers.start == 0, layers.stop == len(model.layers))
        width += sum(model.vocabulary + model.hidden_size for is_here in ends if is_here)
    size_bytes = adapters.count * adapters.rank * width * element_bytes

    def working() -> str:
        slots = f"{counted(adapters.count, 'slot')} × rank {adapters.rank}"
        return f"{slots} × {width:,} inputs and outputs of this GPU’s matrices × {element_bytes} B"

    slack_bytes = size_bytes * (_UNCONFIRMED_SLACK_PERCENT if any(doubts(config)) else _SLACK_PERCENT) // 100
    return Term(
        Part.WEIGHTS, "LoRA slots", size_bytes, working, Grade.ESTIMATED, slack_bytes, slack_bytes, LORA_KEY
    )


def refusals(config: Resolved) -> Iterator[str]:
    if not config.adapters:
        return
    rank, gpus = config.adapters.rank, config.tensor_gpus
    if rank not in _RANKS:
        yield f"vLLM takes no adapter rank of {rank}; it takes {', '.join(map(str, _RANKS))}."
    if config.model.family in _UNSUPPORTED:
        yield f"vLLM has no LoRA for the {config.model.family} family."
    if config.settings.fully_sharded_loras and rank % gpus:
        yield f"Adapters of rank {rank} cannot be split among {gpus} GPUs."


def doubts(config: Resolved) -> Iterator[str]:
    if not config.adapters:
        return
    model = config.model
    if not model.hidden_size:
        yield "LoRA slots are not counted for a bare shape, whose matrices are unknown."
    elif model.family not in _CONFIRMED:
        yield f"LoRA slots were not measured for the {model.family} family."
    elif release_number(config.release) < release_number(_MEASURED_SINCE):
        yield f"LoRA slots were not measured before vLLM {_MEASURED_SINCE}."
    elif (
        _adapts_vocabulary(model) and _VOCABULARY_UNTIL < release_number(config.release) < _NO_VOCABULARY_FROM
    ):
        yield f"vLLM {config.release} may leave the embedding and output matrix out of its LoRA slots."
    elif model.experts > 1 and config.replicas > 1:
        yield "LoRA slots for experts were not measured with data parallelism."


def _adapts_vocabulary(model: Model) -> bool:
    """Behind an image encoder, only Qwen passes that on."""
    is_wrapped = model.bytes_by_role[Role.VISION] and not model.family.startswith("qwen")
    return model.family in _ADAPT_VOCABULARY and not is_wrapped


def _layer_width(config: Resolved, layer: Layer) -> int:
    width = 0
    for weight in layer.weights:
        if weight.row_length and weight.parameters:
            adapted = _experts_width if weight.role in EXPERT_ROLES else _matrix_width
            width += adapted(config, layer, weight)
    for store in layer.stores:  # vLLM builds a convolution as a matrix, and so adapts it
        if isinstance(store, Recurrent) and store.conv_channels:
            width += store.conv_kernel + store.conv_channels // config.tensor_gpus
    return width


def _matrix_width(config: Resolved, layer: Layer, weight: Weight) -> int:
    """Tensor parallelism slices one side of a matrix. Fully sharded adapters slice the other side too."""
    inputs, outputs, gpus = weight.row_length, weight.parameters // weight.row_length, config.tensor_gpus
    if weight.role in (Role.PROJECTION, Role.ROUTER):
        return inputs + outputs
    if weight.role is Role.NORM:
        return 0
    leaves_mixer = weight.role is Role.RECURRENT and inputs != config.model.hidden_size
    if weight.role in (Role.ATTENTION_OUT, Role.MLP_DOWN) or leaves_mixer:
        return inputs // gpus + _unsliced(config, outputs)
    if weight.role in KV_ROLES:
        gpus = min([gpus, *(store.heads for store in layer.stores if isinstance(store, KeyValue))])
    return _matrices(config, layer, weight) * _unsliced(config, inputs) + outputs // gpus


def _experts_width(config: Resolved, layer: Layer, weight: Weight) -> int:
    model, gpus = config.model, config.tensor_gpus * config.replicas
    experts = max(1, model.experts)
    inputs, outputs = weight.row_length, weight.parameters // weight.row_length // experts
    if weight.role is Role.EXPERTS_DOWN:
        hidden, inner, matrices = outputs, inputs, 1
    else:
        matrices = _matrices(config, layer, weight)
        hidden, inner = inputs, outputs // matrices
    if config.settings.enable_expert_parallel:
        experts = ceil_div(experts, gpus)
    else:
        inner //= gpus
    if model.quantization == "MXFP4":
        hidden, inner = round_up(hidden, _MXFP4_HIDDEN_MULTIPLE), round_up(inner, _MXFP4_WIDTH_MULTIPLE)
    hidden_sides = 1 if model.family in _FUSED_EXPERTS else matrices
    return experts * (hidden_sides * _unsliced(config, hidden) + matrices * inner)


def _unsliced(config: Resolved, side: int) -> int:
    return side // config.tensor_gpus if config.settings.fully_sharded_loras else side


def _matrices(config: Resolved, layer: Layer, weight: Weight) -> int:
    """How many matrices side by side a weight stands for, each adapted by itself."""
    if config.model.family in _FUSED_MATRICES:
        return 0 if weight.role in KV_ROLES else 1
    if weight.role is Role.RECURRENT:
        mixers = {store.mixer for store in layer.stores if isinstance(store, Recurrent)}
        return _DELTA_NET_INPUTS if Mixer.DELTA_NET in mixers else 1
    down_role = {Role.MLP: Role.MLP_DOWN, Role.EXPERTS: Role.EXPERTS_DOWN}.get(weight.role)
    down_parameters = sum(other.parameters for other in layer.weights if other.role is down_role)
    return max(1, weight.parameters // down_parameters) if down_parameters else 1  # two, if it has a gate
