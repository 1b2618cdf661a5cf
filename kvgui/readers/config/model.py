"""A whole config.json as a model."""

from typing import Any

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import PLAIN_PRECISIONS, DraftMethod, Layer, Model, within_limits
from kvgui.domain.stores import KV_PARTS
from kvgui.domain.weights import Role, Weight, merged
from kvgui.readers.config.attention import shares_cache
from kvgui.readers.config.block import Tensor
from kvgui.readers.config.checkpoint import Checkpoint
from kvgui.readers.config.decoder import Decoder, doubts_about_keys, find_decoder
from kvgui.readers.config.encoders import audio_parameters, modalities, speech_bytes, tower_parameters
from kvgui.readers.config.family import Family, Kind, class_defaults
from kvgui.readers.config.feed_forward import active_width
from kvgui.readers.config.heads import borrowed_roles, flattened, head_tensors
from kvgui.readers.config.layers import layer_config, read_layer
from kvgui.readers.config.mixers import has_mixer_keys
from kvgui.readers.config.patterns import ignores_window, layer_kinds
from kvgui.readers.config.positions import max_context, original_context, rope_factor, rope_scaling
from kvgui.readers.config.purpose import draft_method_of, task_of
from kvgui.readers.config.values import Config, cleaned
from kvgui.readers.files import as_name

_SOUND_KERNEL = 3
_DSPARK_LAYERS = 3  # DeepSeek's DSpark drafter has these, though its config counts one


def model_from_config(values: Any, file: str, name: str, quantization: Any = None) -> Model:
    """`quantization` is the content of an hf_quant_config.json that lies beside the config."""
    if not isinstance(values, dict):
        raise InputError(f"{file} is not a model’s config: it holds no JSON object.")
    values = flattened(cleaned(values, file), file)
    quantization = cleaned(quantization, "hf_quant_config.json")
    wrapper = Config(file, values, class_defaults(str(values.get("model_type"))), Family())
    draft_method = draft_method_of(wrapper, name)
    decoder = find_decoder(wrapper, is_head=bool(draft_method))
    model = _model(wrapper, decoder, quantization, draft_method)

    def reads_alike(config: Config) -> bool:
        try:
            return _model(wrapper, replace(decoder, config=config), quantization, draft_method) == model
        except InputError:
            return False

    doubts = (*model.doubts, *doubts_about_keys(decoder, reads_alike))
    return within_limits(replace(model, name=as_name(name), doubts=doubts), file)


def _model(wrapper: Config, decoder: Decoder, quantization: Any, draft_method: DraftMethod) -> Model:
    config, family_name, doubts = decoder.config, decoder.family_name, list(decoder.doubts)
    for key in config.family.required:
        config.number(key)
    precision = PLAIN_PRECISIONS.get(wrapper.text("dtype") or config.text("dtype"), "bf16")
    checkpoint = Checkpoint(
        _quantization(wrapper, config, quantization), config, 32 if precision == "fp32" else 16
    )
    kinds = layer_kinds(config)
    if not config.family.mixer and has_mixer_keys(config) and not {Kind.LINEAR, Kind.HYBRID} & set(kinds):
        cause = "has recurrent layers in an order that kvgui does not understand"
        raise InputError(f"{config.file}: {family_name[:60]} {cause}.")
    if ignores_window(config, kinds):
        doubts.append("This hybrid’s sliding_window is not counted, though vLLM applies it.")
    layers = [_layer(config, kinds, index, checkpoint) for index in range(len(kinds))]
    outer = _outer_tensors(wrapper, config, kinds) + head_tensors(wrapper, config, draft_method)
    borrowed = borrowed_roles(wrapper, draft_method)
    weights = [checkpoint.weight(tensor) for tensor in outer]
    weights = [replace(weight, stored_bytes=0) if weight.role in borrowed else weight for weight in weights]
    # MLX's converter drops draft layers, and a head's config may repeat its target's count of them.
    draft_layers = 0 if checkpoint.method == "mlx" or draft_method else config.number("draft_layers", 0)
    has_dspark = draft_layers and wrapper.get("dspark_block_size")
    weights += _draft_weights(config, kinds, checkpoint, _DSPARK_LAYERS if has_dspark else draft_layers)
    weights.append(Weight(Role.SPARE, 0, speech_bytes(wrapper)))
    first = layer_config(config, 0)
    hidden, query_heads = config.number("hidden_size"), first.number("num_attention_heads", 0)
    attends = any(store.part in KV_PARTS for layer in layers for store in layer.stores)
    model = Model(
        name="",
        family=as_name(family_name),
        doubts=(*doubts, *checkpoint.doubts),
        max_context=max_context(config),
        rope_scaling=as_name(rope_scaling(config)),
        rope_factor=rope_factor(config),
        original_context=original_context(config),
        task=task_of(wrapper, config),
        modalities=modalities(wrapper),
        audio_parameters=audio_parameters(wrapper, hidden),
        draft_method=draft_method,
        draft_vocabulary=wrapper.number("draft_vocab_size", 0),
        hidden_size=hidden,
        vocabulary=config.number("vocab_size", 0),
        query_heads=query_heads,
        textbook_kv_heads=first.number("num_key_value_heads", query_heads) if attends else 0,
        textbook_head_dim=(first.number("head_dim", 0) or hidden // query_heads) if attends else 0,
        mlp_width=active_width(first),
        experts=config.number("experts", 0),
        active_experts=first.number("active_experts", 1) if config.number("experts", 0) > 1 else 0,
        draft_layers=draft_layers,
        precision=precision,
        quantization=checkpoint.label,
        quantization_method=as_name(checkpoint.method),
        scale_group=checkpoint.scale_group,
        wants_fp8_cache=checkpoint.wants_fp8_cache,
        state_precision=PLAIN_PRECISIONS.get(config.text("state_dtype")),
        weights=merged(weights),
    )
    return model.with_layers(layers)


def _quantization(wrapper: Config, config: Config, beside: Any) -> Config:
    """hf_quant_config.json is the fuller account where both exist."""
    keys = [(wrapper.overridden({"beside": beside}), "beside.quantization")]
    keys += [(part, key) for key in ("quantization_config", "quantization") for part in (wrapper, config)]
    sections = (part.section(key) for part, key in keys)
    return next((section for section in sections if section.given), wrapper.section("quantization_config"))


def _layer(config: Config, kinds: list[Kind], index: int, checkpoint: Checkpoint) -> Layer:
    block = read_layer(layer_config(config, index), kinds, index)
    prefixes = [f"layers.{index}."]
    weights = (checkpoint.weight(tensor, prefixes) for tensor in block.tensors if tensor.parameters)
    return Layer(tuple(block.stores), merged(weights), shares_cache(config, index))


def _outer_tensors(wrapper: Config, config: Config, kinds: list[Kind]) -> list[Tensor]:
    hidden, vocabulary = config.number("hidden_size"), config.number("vocab_size", 0)
    # The outermost config that says anything decides.
    ties = (
        part.get("tie_word_embeddings") for part in (wrapper, config) if "tie_word_embeddings" in part.given
    )
    tied = next(ties, config.get("tie_word_embeddings"))
    # A reward or embedding model ends in a few scores or a vector, not in the vocabulary.
    pools = task_of(wrapper, config) != "generate"
    positions = config.number("max_position_embeddings", 0) if config.has("learned_positions") else 0
    per_layer_width = config.number("hidden_size_per_layer_input", 0) * len(kinds)
    per_layer_rows = config.number("vocab_size_per_layer_input", 0)
    extra_streams = config.number("altup_num_inputs", 1) - 1  # Gemma 3n projects into each, and back
    return [
        Tensor("embed_tokens", Role.EMBEDDING, vocabulary, hidden),
        Tensor("lm_head", Role.OUTPUT, 0 if tied or pools else vocabulary, hidden),
        Tensor("norm", Role.NORM, hidden),
        Tensor("embed_positions", Role.LOOKUP, positions, hidden),
        Tensor("embed_tokens_per_layer", Role.LOOKUP, per_layer_rows, per_layer_width),
        Tensor("per_layer_model_projection", Role.PROJECTION, per_layer_width, hidden),
        Tensor("altup_projections", Role.PROJECTION, hidden, hidden, 2 * extra_streams),
        Tensor("visual", Role.VISION, tower_parameters(wrapper, hidden) + _encoder_parameters(config, kinds)),
    ]


def _encoder_parameters(config: Config, kinds: list[Kind]) -> int:
    if not config.get("is_encoder_decoder"):
        return 0
    layer = read_layer(config.overridden({"is_encoder_decoder": False}), kinds, 0)
    layers = config.number("encoder_layers", 0) or config.number("num_layers", len(kinds))
    hidden, sound_frames = config.number("hidden_size"), config.number("max_source_positions", 0)
    # Whisper begins with a table of positions and a convolution.
    front = hidden * (sound_frames + _SOUND_KERNEL * hidden) if sound_frames else 0
    return layers * sum(tensor.parameters for tensor in layer.tensors) + front


def _draft_weights(config: Config, kinds: list[Kind], checkpoint: Checkpoint, count: int) -> list[Weight]:
    """A draft layer is one more attention layer and feed-forward block, behind a projection."""
    hidden = config.number("hidden_size")
    if not count:
        return []
    last = {kind: index for index, kind in enumerate(kinds)}
    attending = max((index for kind, index in last.items() if kind not in (Kind.LINEAR, Kind.MOE)), default=0)
    indices = [attending, last[Kind.MOE]] if Kind.MOE in last else [attending]
    tensors = [tensor for i in indices for tensor in read_layer(layer_config(config, i), kinds, i).tensors]
    tensors.append(Tensor("eh_proj", Role.NORM, 2 * hidden * hidden))
    prefixes = ("mtp.layers.0.", "mtp.0.", f"layers.{len(kinds)}.")
    weights = [checkpoint.weight(tensor, prefixes) for tensor in tensors if tensor.parameters]
    parameters = sum(weight.parameters for weight in weights)
    stored_bytes = sum(weight.stored_bytes for weight in weights)
    return [Weight(Role.DRAFT, count * parameters, count * stored_bytes)]
