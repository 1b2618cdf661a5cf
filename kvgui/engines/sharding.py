"""The weights that one GPU holds when several share each layer, as vLLM and SGLang divide them."""

from collections import Counter
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.model import Layer, Model
from kvgui.domain.precision import FORMATS
from kvgui.domain.stores import Cross, KeyValue, Mixer, Recurrent
from kvgui.domain.units import ceil_div, round_up
from kvgui.domain.weights import EXPERT_ROLES, KV_ROLES, REPLICATED_ROLES, Role, Weight, scaled

_ATTENTION_ROLES = (Role.QUERY, Role.ATTENTION_OUT, Role.RECURRENT, Role.EMBEDDING, Role.VISION)


class Shard(Struct, frozen=True):
    split_bytes: int  # this GPU's part of what is divided
    whole_bytes: int  # what every GPU of the stage holds


class Split(Struct, frozen=True, kw_only=True):
    gpus: int
    attention_gpus: int  # fewer, where groups of them attend to their own requests
    precision: str  # that the model runs in
    vocabulary_multiple: int
    unsplit_towers: float = 0  # the share of the encoders that every GPU holds whole
    experts_bytes: Callable[[int, Layer, Model], int]  # one GPU's part of so many bytes of a layer's experts


def shard_of(model: Model, layers: list[Layer], split: Split) -> Shard:
    all_split_bytes = all_whole_bytes = 0
    for layer, count in Counter(layers).items():
        for weight in layer.weights:
            whole_bytes = weight.stored_bytes if weight.role in REPLICATED_ROLES else 0
            if weight.role is Role.NORM:
                whole_bytes = max(0, whole_bytes - _per_channel_bytes(layer, split))
            if weight.role is Role.VISION:
                whole_bytes = int(weight.stored_bytes * split.unsplit_towers)
            split_bytes = weight.stored_bytes - whole_bytes + _copied_bytes(weight, layer, model, split)
            all_whole_bytes += count * whole_bytes
            all_split_bytes += count * _share_bytes(weight.role, split_bytes, layer, model, split)
    return Shard(all_split_bytes, all_whole_bytes)


def draft_shard(draft: Model, split: Split) -> Shard:
    """A second checkpoint, which lies on the last stage and runs in the model's precision."""
    outer = []
    for weight in draft.weights:
        if weight.role is Role.SPARE or (weight.role is Role.EMBEDDING and borrows_embedding(draft)):
            continue
        mixes_states = weight.role is Role.DRAFT and weight.row_length not in (0, draft.hidden_size)
        is_whole = mixes_states and draft.draft_method != "assistant"
        outer.append(replace(weight, role=Role.PROJECTION) if is_whole else weight)
    layers = [Layer(weights=tuple(outer)), *draft.layers]
    part = shard_of(draft, layers, replace(split, vocabulary_multiple=1))
    if draft.quantization:
        return part
    bits, stored_bits = int(FORMATS[split.precision].bits), int(FORMATS[draft.precision].bits)
    return Shard(part.split_bytes * bits // stored_bits, part.whole_bytes * bits // stored_bits)


def borrows_embedding(draft: Model) -> bool:
    """An assistant's embedding stays, since it is its output matrix too."""
    return draft.draft_method not in ("", "assistant")


def spread(weight: Weight, layers: int, of_layers: int) -> Weight:
    """A stage's part of a typed size, which has no layers to lie in."""
    return scaled(weight, layers, of_layers) if weight.role is Role.MLP else weight


def copied_channels(store: Recurrent, gpus: int) -> int:
    """Mamba's groups are copied until every GPU has one."""
    return max(0, gpus - store.groups) * store.channels_per_group


def padded_experts_bytes(size_bytes: int, layer: Layer, slices: int, is_mxfp4: bool) -> int:
    """These kernels round a GPU's slice of an expert's width up to 128; MXFP4's also its input, to 256."""
    multiples = {Role.EXPERTS: 256 if is_mxfp4 else 1, Role.EXPERTS_DOWN: 128 * slices}
    for weight in layer.weights:
        if weight.role in EXPERT_ROLES and (row := weight.row_length):
            size_bytes = size_bytes * round_up(row, multiples[weight.role]) // row
    return size_bytes


def mtp_parts(weight: Weight, model: Model, splits_input: bool = False) -> list[Weight]:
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
        Weight(Role.DRAFT if splits_input else Role.PROJECTION, 0, input_bytes),
        Weight(Role.EXPERTS, 0, experts_bytes),
        Weight(Role.DRAFT, 0, layer_bytes - experts_bytes),
    ]


def _without_copies(weight: Weight, model: Model) -> Weight:
    """DeepSeek's and GLM's draft layers repeat the embedding and output matrix; neither is loaded.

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


def _per_channel_bytes(layer: Layer, split: Split) -> int:
    """A mixer's convolution, and Mamba 1's decay rates, are split with its channels, unlike other vectors."""
    elements = sum(
        store.conv_channels * store.conv_kernel + (store.state_elements if store.mixer is Mixer.MAMBA1 else 0)
        for store in layer.stores
        if isinstance(store, Recurrent) and store.mixer is not Mixer.NGRAM
    )
    return FORMATS[split.precision].size_bytes(elements)


def _copied_bytes(weight: Weight, layer: Layer, model: Model, split: Split) -> int:
    """A copy of a Mamba group brings its rows of the input projection with it."""
    if weight.role is not Role.RECURRENT or weight.row_length != model.hidden_size:
        return 0
    states = (store for store in layer.stores if isinstance(store, Recurrent))
    rows = sum(copied_channels(store, split.attention_gpus) for store in states)
    return scaled(weight, rows * weight.row_length, max(1, weight.parameters)).stored_bytes


def _share_bytes(role: Role, size_bytes: int, layer: Layer, model: Model, split: Split) -> int:
    if role in KV_ROLES:
        heads = [store.heads for store in layer.stores if isinstance(store, KeyValue | Cross)]
        return size_bytes // min([split.attention_gpus, *heads])
    if role in EXPERT_ROLES:
        return split.experts_bytes(size_bytes, layer, model)
    if role in (Role.EMBEDDING, Role.OUTPUT) and model.vocabulary:
        size_bytes = size_bytes * round_up(model.vocabulary, split.vocabulary_multiple) // model.vocabulary
    return ceil_div(size_bytes, split.attention_gpus if role in _ATTENTION_ROLES else split.gpus)
