"""The weights that one GPU of a pipeline stage loads."""

from collections import Counter

from msgspec import Struct

from kvgui.domain.generations import Generation
from kvgui.domain.model import Layer
from kvgui.domain.stores import Cross, KeyValue, Mixer, Recurrent
from kvgui.domain.units import ceil_div, round_up
from kvgui.domain.weights import EXPERT_ROLES, KV_ROLES, REPLICATED_ROLES, Role, Weight, scaled
from kvgui.engines.vllm.pages import copied_channels
from kvgui.engines.vllm.resolved import Resolved


class Shard(Struct, frozen=True):
    split_bytes: int  # this GPU's part of what is divided
    whole_bytes: int  # what every GPU of the stage holds


def unloaded_roles(config: Resolved) -> set[Role]:
    wanted = {Role.DRAFT: config.settings.draft_tokens, Role.VISION: config.sees_media, Role.SPARE: False}
    return {role for role, loaded in wanted.items() if not loaded}


def shard(config: Resolved, layers: range) -> Shard:
    model = config.model
    first, last = layers.start == 0, layers.stop == len(model.layers)
    here = {
        Role.EMBEDDING: first or config.quirk.embeds_on_every_stage or (last and model.ties_embeddings),
        Role.LOOKUP: first,
        Role.OUTPUT: last,
        Role.DRAFT: last,
    }
    unloaded = unloaded_roles(config)
    outer = tuple(
        weight for weight in model.weights if here.get(weight.role, True) and weight.role not in unloaded
    )
    if config.stages > 1:  # a typed size with no layers to spread it over
        outer = tuple(_spread(weight, len(layers), len(model.layers)) for weight in outer)
    all_split_bytes = all_whole_bytes = 0
    for layer, count in Counter([Layer(weights=outer), *model.layers[layers.start : layers.stop]]).items():
        for weight in layer.weights:
            whole_bytes = weight.stored_bytes if weight.role in REPLICATED_ROLES else 0
            if weight.role is Role.NORM:
                whole_bytes = max(0, whole_bytes - _per_channel_bytes(layer, config))
            if weight.role is Role.VISION:
                whole_bytes = int(weight.stored_bytes * config.quirk.unsplit_towers)
            split_bytes = weight.stored_bytes - whole_bytes + _copied_bytes(weight, layer, config)
            all_whole_bytes += count * whole_bytes
            all_split_bytes += count * _share_bytes(weight.role, split_bytes, layer, config)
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


def _share_bytes(role: Role, size_bytes: int, layer: Layer, config: Resolved) -> int:
    model, gpus = config.model, config.tensor_gpus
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
    if role in (Role.EMBEDDING, Role.OUTPUT) and model.vocabulary:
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
