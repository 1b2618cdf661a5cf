"""The weights that one GPU of a pipeline stage loads."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.generations import Generation
from kvgui.domain.model import Grade, Layer, Model
from kvgui.domain.precision import FORMATS
from kvgui.domain.stores import Cross, KeyValue, Mixer, Recurrent
from kvgui.domain.units import ceil_div, round_up
from kvgui.domain.weights import EXPERT_ROLES, KV_ROLES, REPLICATED_ROLES, Role, Weight, scaled
from kvgui.engines.vllm.pages import copied_channels
from kvgui.engines.vllm.quantization import converts_to_fp8
from kvgui.engines.vllm.releases import Rule
from kvgui.engines.vllm.resolved import Resolved
from kvgui.engines.vllm.speculation import separate_draft, uses_mtp

# Where a family's code builds these without asking which stage it is on, as read from vLLM 0.33.
_BOTH_ENDS_EVERYWHERE = (
    *("bloom", "dbrx", "falcon", "falcon_mamba", "gpt2", "gpt_oss", "gptj", "granitemoe", "granitemoe_swa"),
    *("granitemoehybrid", "granitemoeshared", "hy_v3", "jamba", "mamba", "mamba2", "mixtral", "nemotron_h"),
    *("muse_glimmer", "olmo_hybrid", "olmoe", "opt", "qwen2_moe", "qwen3_moe", "qwen3_next", "stablelm"),
)
_EMBEDDING_EVERYWHERE = (
    *_BOTH_ENDS_EVERYWHERE,
    *("cohere", "cohere2", "cohere2_moe", "gemma2", "gemma3", "gemma4", "gemma4_unified", "lfm2", "lfm2_moe"),
)
_FP8_TOWERS = ("qwen3_5", "qwen3_5_moe", "qwen3_vl", "qwen3_vl_moe")  # quantized with the decoder
_SPLIT_MTP_INPUT = ("nemotron_h", "qwen3_5", "qwen3_5_moe", "qwen3_next")  # others hold that matrix whole


class Shard(Struct, frozen=True):
    split_bytes: int  # this GPU's part of what is divided
    whole_bytes: int  # what every GPU of the stage holds


def unloaded_roles(config: Resolved) -> set[Role]:
    wanted = {
        Role.DRAFT: uses_mtp(config),
        Role.VISION: config.sees_media,
        Role.OUTPUT: not config.pools,
        Role.SPARE: False,
    }
    return {role for role, loaded in wanted.items() if not loaded}


def shard(config: Resolved, layers: range) -> Shard:
    model = config.model
    absent = unloaded_roles(config) | _roles_elsewhere(config, layers)
    outer = [weight for weight in model.weights if weight.role not in absent]
    if config.stages > 1:  # a typed size with no layers to spread it over
        outer = [_spread(weight, len(layers), len(model.layers)) for weight in outer]
    loaded = tuple(part for weight in outer for part in _as_loaded(weight, config))
    return _shard(config, model, [Layer(weights=loaded), *model.layers[layers.start : layers.stop]])


def borrows_embedding(draft: Model) -> bool:
    """An assistant's embedding stays, since it is its output matrix too."""
    return draft.draft_method not in ("", "assistant")


def draft_shard(config: Resolved, draft: Model) -> Shard:
    """A second checkpoint, which lies on the last stage and runs in the model's precision."""
    outer = []
    for weight in draft.weights:
        if weight.role is Role.SPARE or (weight.role is Role.EMBEDDING and borrows_embedding(draft)):
            continue
        mixes_states = weight.role is Role.DRAFT and weight.row_length not in (0, draft.hidden_size)
        is_whole = mixes_states and draft.draft_method != "assistant"
        outer.append(replace(weight, role=Role.PROJECTION) if is_whole else weight)
    part = _shard(config, draft, [Layer(weights=tuple(outer)), *draft.layers])
    if draft.quantization:
        return part
    bits, stored_bits = int(config.native.key_bits), int(FORMATS[draft.precision].bits)
    return Shard(part.split_bytes * bits // stored_bits, part.whole_bytes * bits // stored_bits)


def _roles_elsewhere(config: Resolved, layers: range) -> set[Role]:
    """What other stages hold and this one does not."""
    model, draft = config.model, separate_draft(config)
    first, last = layers.start == 0, layers.stop == len(model.layers)
    embeds_everywhere = config.quirk.embeds_on_every_stage or model.family in _EMBEDDING_EVERYWHERE
    last_embeds = model.ties_embeddings or uses_mtp(config) or (draft and borrows_embedding(draft))
    here = {
        Role.EMBEDDING: first or embeds_everywhere or (last and last_embeds),
        Role.LOOKUP: first,
        Role.VISION: first or Rule.SECOND_RUNNER_THROUGHOUT not in config.rules,
        Role.OUTPUT: last or model.family in _BOTH_ENDS_EVERYWHERE,
        Role.DRAFT: last,
    }
    return {role for role, is_here in here.items() if not is_here}


def _as_loaded(weight: Weight, config: Resolved) -> list[Weight]:
    if weight.role is Role.VISION:
        return [_towers(weight, config)]
    return _mtp_parts(weight, config.model) if weight.role is Role.DRAFT else [weight]


def _towers(weight: Weight, config: Resolved) -> Weight:
    """The encoders, less one that no request may bring anything for."""
    model = config.model
    if 0 < model.audio_parameters < weight.parameters:
        audio = model.audio_parameters if "audio" in config.media else 0
        vision = weight.parameters - model.audio_parameters if config.media - {"audio"} else 0
        weight = scaled(weight, audio + vision, weight.parameters)
    if converts_to_fp8(model) and model.family in _FP8_TOWERS and model.weights_grade is not Grade.GIVEN:
        return replace(weight, stored_bytes=FORMATS["fp8"].size_bytes(weight.parameters))
    return weight


def _mtp_parts(weight: Weight, model: Model) -> list[Weight]:
    """The draft layers' experts and input matrix, which are split otherwise than the rest of them."""
    if not weight.parameters:
        return [weight]
    weight = _without_copies(weight, model)
    per_layer = max(
        sum(each.parameters for each in layer.weights if each.role in EXPERT_ROLES)
        for layer in set(model.layers)
    )
    expert_parameters = model.draft_layers * per_layer
    if expert_parameters > weight.parameters:  # its draft layers are dense
        expert_parameters = 0
    # The input matrix joins a hidden state to an embedding, and is never quantized.
    input_parameters = model.draft_layers * 2 * model.hidden_size**2
    input_bytes = min(FORMATS[model.precision].size_bytes(input_parameters), weight.stored_bytes)
    layer_bytes = weight.stored_bytes - input_bytes
    layer_parameters = max(1, expert_parameters, weight.parameters - input_parameters)
    experts_bytes = layer_bytes * expert_parameters // layer_parameters
    return [
        Weight(Role.DRAFT if model.family in _SPLIT_MTP_INPUT else Role.PROJECTION, 0, input_bytes),
        Weight(Role.EXPERTS, 0, experts_bytes),
        Weight(Role.DRAFT, 0, layer_bytes - experts_bytes),
    ]


def _without_copies(weight: Weight, model: Model) -> Weight:
    """DeepSeek's and GLM's files repeat the embedding and output matrix in a draft layer; vLLM drops both.

    The parameters never count them, so they show as bytes that neither of the model's precisions explains.
    """
    plain, linear = FORMATS[model.precision], [each for each in model.layers[-1].weights if each.parameters]
    copies_bytes = plain.size_bytes(model.draft_layers * 2 * model.vocabulary * model.hidden_size)
    if not linear or copies_bytes >= weight.stored_bytes:
        return weight
    bytes_each = sum(each.stored_bytes for each in linear) / sum(each.parameters for each in linear)
    expected = plain.size_bytes(weight.parameters), weight.parameters * bytes_each
    sizes = weight.stored_bytes, weight.stored_bytes - copies_bytes
    return replace(
        weight, stored_bytes=min(sizes, key=lambda size: min(abs(size - each) for each in expected))
    )


def _shard(config: Resolved, model: Model, layers: list[Layer]) -> Shard:
    all_split_bytes = all_whole_bytes = 0
    for layer, count in Counter(layers).items():
        for weight in layer.weights:
            whole_bytes = weight.stored_bytes if weight.role in REPLICATED_ROLES else 0
            if weight.role is Role.NORM:
                whole_bytes = max(0, whole_bytes - _per_channel_bytes(layer, config))
            if weight.role is Role.VISION:
                copied = "--mm-encoder-tp-mode=data" in config.settings.tuning_flags
                whole_bytes = int(weight.stored_bytes * (1 if copied else config.quirk.unsplit_towers))
            split_bytes = weight.stored_bytes - whole_bytes + _copied_bytes(weight, layer, config)
            all_whole_bytes += count * whole_bytes
            all_split_bytes += count * _share_bytes(weight.role, split_bytes, layer, model, config)
    return Shard(all_split_bytes, all_whole_bytes)


def _spread(weight: Weight, layers: int, of_layers: int) -> Weight:
    return scaled(weight, layers, of_layers) if weight.role is Role.MLP else weight


def _per_channel_bytes(layer: Layer, config: Resolved) -> int:
    """A mixer's convolution, and Mamba 1's decay rates, are split with its channels, unlike other vectors."""
    elements = sum(
        store.conv_channels * store.conv_kernel + (store.state_elements if store.mixer is Mixer.MAMBA1 else 0)
        for store in layer.stores
        if isinstance(store, Recurrent) and store.mixer is not Mixer.NGRAM
    )
    return elements * int(config.native.key_bits) // 8


def _copied_bytes(weight: Weight, layer: Layer, config: Resolved) -> int:
    """A copy of a Mamba group brings its rows of the input projection with it."""
    if weight.role is not Role.RECURRENT or weight.row_length != config.model.hidden_size:
        return 0
    rows = sum(copied_channels(config, store) for store in layer.stores if isinstance(store, Recurrent))
    return scaled(weight, rows * weight.row_length, max(1, weight.parameters)).stored_bytes


def _share_bytes(role: Role, size_bytes: int, layer: Layer, model: Model, config: Resolved) -> int:
    gpus = config.tensor_gpus
    if role in KV_ROLES:
        heads = [store.heads for store in layer.stores if isinstance(store, KeyValue | Cross)]
        return size_bytes // min([gpus, *heads])
    if role in EXPERT_ROLES:
        gpus *= config.replicas
        on_blackwell = config.generation is Generation.BLACKWELL and not config.quirk.unpadded_experts
        if (width := _expert_width(layer)) and width < (least_width := _least_expert_width(config)):
            size_bytes = size_bytes * least_width // width
        elif model.quantization == "MXFP4" or (on_blackwell and not model.quantization):
            size_bytes = _padded_for_kernel(size_bytes, layer, config)
        if config.settings.enable_expert_parallel and model.experts:
            return size_bytes * ceil_div(model.experts, gpus) // model.experts
    if role in (Role.EMBEDDING, Role.OUTPUT) and model.vocabulary and model is config.model:
        size_bytes = size_bytes * config.padded_vocabulary // model.vocabulary
    return ceil_div(size_bytes, gpus)


def _expert_width(layer: Layer) -> int:
    return next((weight.row_length for weight in layer.weights if weight.role is Role.EXPERTS_DOWN), 0)


def _least_expert_width(config: Resolved) -> int:
    """Narrower experts are padded before they are sliced (models/kimi_k3/nvidia/model.py)."""
    sliced = config.tensor_gpus > 1 and not config.settings.enable_expert_parallel
    return config.quirk.least_expert_slice * config.tensor_gpus if sliced else 0


def _padded_for_kernel(size_bytes: int, layer: Layer, config: Resolved) -> int:
    """These kernels round a GPU's slice of an expert's width up to 128; MXFP4's also its input, to 256."""
    input_multiple = 256 if config.model.quantization else 1
    slices = 1 if config.settings.enable_expert_parallel else config.tensor_gpus * config.replicas
    for weight in layer.weights:
        if weight.role in EXPERT_ROLES and (row := weight.row_length):
            size_bytes = (
                size_bytes
                * round_up(row, input_multiple if weight.role is Role.EXPERTS else 128 * slices)
                // row
            )
    return size_bytes
