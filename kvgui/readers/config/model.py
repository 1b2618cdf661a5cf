"""A whole config.json as a model."""

from typing import Any

from kvgui.domain.base import InputError
from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.model import PLAIN_PRECISIONS, Layer, Model, within_limits
from kvgui.domain.stores import KV_PARTS
from kvgui.domain.weights import Role, Weight, merged
from kvgui.readers.config.attention import shares_cache
from kvgui.readers.config.block import Tensor
from kvgui.readers.config.checkpoint import Checkpoint
from kvgui.readers.config.encoders import tower_parameters
from kvgui.readers.config.family import Family, Kind, class_defaults, family_of, has_entry, is_known
from kvgui.readers.config.feed_forward import active_width
from kvgui.readers.config.layers import layer_config, read_layer
from kvgui.readers.config.mixers import has_mixer_keys
from kvgui.readers.config.patterns import ignores_window, layer_kinds
from kvgui.readers.config.values import MAX_ENTRIES, Config, cleaned
from kvgui.readers.files import as_name

_NESTINGS = ("text_config", "llm_config", "language_config", "thinker_config.text_config")
# Files that are often picked by mistake, by a key that only they have.
_OTHER_FILES = {
    "peft_type": "a LoRA adapter’s config; open its base model instead",
    "tokenizer_class": "a tokenizer’s config; open the config.json beside it",
    "added_tokens": "a tokenizer; open the config.json beside it",
    "image_processor_type": "a preprocessor’s config; open the config.json beside it",
    "_diffusers_version": "a diffusion model, which has no KV cache",
}


def model_from_config(values: Any, file: str, name: str, quantization: Any = None) -> Model:
    """`quantization` is the content of an hf_quant_config.json that lies beside the config."""
    if not isinstance(values, dict):
        raise InputError(f"{file} is not a model’s config: it holds no JSON object.")
    values, quantization = cleaned(values, file), cleaned(quantization, "hf_quant_config.json")
    wrapper = Config(file, values, class_defaults(str(values.get("model_type"))), Family())
    family_name, config, doubts = _language_model(wrapper)
    precision = PLAIN_PRECISIONS.get(wrapper.text("dtype") or config.text("dtype"), "bf16")
    checkpoint = Checkpoint(
        _quantization(wrapper, config, quantization), config, 32 if precision == "fp32" else 16
    )
    if not checkpoint.understood:
        doubts.append("The quantization method is unknown, so the weights are counted unquantized.")
    kinds = layer_kinds(config)
    if not config.family.mixer and has_mixer_keys(config) and not {Kind.LINEAR, Kind.HYBRID} & set(kinds):
        raise InputError(
            f"{file}: {family_name[:60]} has recurrent layers in an order that kvgui does not understand."
        )
    if ignores_window(config, kinds):
        doubts.append("This hybrid’s sliding_window is not counted, though vLLM applies it.")
    layers = [_layer(config, kinds, index, checkpoint) for index in range(len(kinds))]
    weights = [checkpoint.weight(tensor) for tensor in _outer_tensors(wrapper, config, kinds)]
    weights += _draft_weights(config, kinds, checkpoint)
    first = layer_config(config, 0)
    hidden, query_heads = config.number("hidden_size"), first.number("num_attention_heads", 0)
    attends = any(store.part in KV_PARTS for layer in layers for store in layer.stores)
    model = Model(
        name=as_name(name),
        family=as_name(family_name),
        doubts=tuple(doubts),
        max_context=_max_context(config),
        hidden_size=hidden,
        vocabulary=config.number("vocab_size", 0),
        query_heads=query_heads,
        textbook_kv_heads=first.number("num_key_value_heads", query_heads) if attends else 0,
        textbook_head_dim=(first.number("head_dim", 0) or hidden // query_heads) if attends else 0,
        mlp_width=active_width(first),
        experts=config.number("experts", 0),
        active_experts=first.number("active_experts", 1) if config.number("experts", 0) > 1 else 0,
        draft_layers=config.number("draft_layers", 0),
        precision=precision,
        quantization=checkpoint.label,
        scale_group=checkpoint.scale_group,
        wants_fp8_cache=checkpoint.wants_fp8_cache,
        state_precision=PLAIN_PRECISIONS.get(config.text("state_dtype")),
        weights=merged(weights),
    )
    return within_limits(model.with_layers(layers), file)


def _language_model(wrapper: Config) -> tuple[str, Config, list[str]]:
    """The family's name, the part of the config that describes the decoder, and any doubts."""
    outer_type = wrapper.text("model_type")
    nested = next((section for key in _NESTINGS if (section := wrapper.section(key)).given), wrapper)
    if len(nested.given) > MAX_ENTRIES:
        raise InputError(f"{wrapper.file} is not a model’s config: it has more than {MAX_ENTRIES:,} keys.")
    inner_type = nested.text("model_type") if nested is not wrapper else ""
    model_type = inner_type or wrapper.text("text_model_type") or outer_type
    if not model_type and nested.get("num_hidden_layers") is None:
        found = (what for key, what in _OTHER_FILES.items() if key in wrapper.given)
        what = next(found, "not a model’s config: it has neither model_type nor num_hidden_layers")
        raise InputError(f"{wrapper.file} is {what}.")
    name, family = family_of(outer_type if has_entry(outer_type) else model_type or "unnamed")
    if family.unsupported:
        raise InputError(f"{wrapper.file}: {name} has {family.unsupported}, which kvgui does not understand.")
    config = Config(wrapper.file, nested.given, class_defaults(model_type) or class_defaults(name), family)
    for key in family.required:
        config.number(key)
    doubts = []
    if inner_type and not is_known(outer_type) and is_known(inner_type):
        doubts.append(
            f"The {outer_type[:60]} model around this {name} decoder is unknown and may cache more."
        )
    if config.get("use_bidirectional_attention") in (True, "all"):
        doubts.append("This variant attends in both directions, which was not measured.")
    return name, config, doubts


def _quantization(wrapper: Config, config: Config, beside: Any) -> Config:
    """hf_quant_config.json is the fuller account where both exist."""
    keys = [(wrapper.overridden({"beside": beside}), "beside.quantization")]
    keys += [(part, key) for key in ("quantization_config", "quantization") for part in (wrapper, config)]
    sections = (part.section(key) for part, key in keys)
    return next((section for section in sections if section.given), wrapper.section("quantization_config"))


def _layer(config: Config, kinds: list[Kind], index: int, checkpoint: Checkpoint) -> Layer:
    block = read_layer(layer_config(config, index), kinds, index)
    weights = (checkpoint.weight(tensor, f"layers.{index}.") for tensor in block.tensors if tensor.parameters)
    return Layer(tuple(block.stores), merged(weights), shares_cache(config, index))


def _outer_tensors(wrapper: Config, config: Config, kinds: list[Kind]) -> list[Tensor]:
    hidden, vocabulary = config.number("hidden_size"), config.number("vocab_size", 0)
    # The outermost config that says anything decides.
    ties = (
        part.get("tie_word_embeddings") for part in (wrapper, config) if "tie_word_embeddings" in part.given
    )
    tied = next(ties, config.get("tie_word_embeddings"))
    positions = config.number("max_position_embeddings", 0) if config.has("learned_positions") else 0
    per_layer_width = config.number("hidden_size_per_layer_input", 0) * len(kinds)
    per_layer_rows = config.number("vocab_size_per_layer_input", 0)
    return [
        Tensor("embed_tokens", Role.EMBEDDING, vocabulary, hidden),
        Tensor("lm_head", Role.OUTPUT, 0 if tied else vocabulary, hidden),
        Tensor("norm", Role.NORM, hidden),
        Tensor("embed_positions", Role.LOOKUP, positions, hidden),
        Tensor("embed_tokens_per_layer", Role.LOOKUP, per_layer_rows, per_layer_width),
        Tensor("per_layer_model_projection", Role.PROJECTION, per_layer_width, hidden),
        Tensor(
            "altup_projections", Role.PROJECTION, hidden, hidden, 2 * config.number("altup_num_inputs", 1) - 2
        ),
        Tensor("visual", Role.VISION, tower_parameters(wrapper, hidden) + _encoder_parameters(config, kinds)),
    ]


def _encoder_parameters(config: Config, kinds: list[Kind]) -> int:
    if not config.get("is_encoder_decoder"):
        return 0
    layer = read_layer(config.overridden({"is_encoder_decoder": False}), kinds, 0)
    layers = config.number("encoder_layers", 0) or config.number("num_layers", len(kinds))
    hidden, sound_frames = config.number("hidden_size"), config.number("max_source_positions", 0)
    front = hidden * (sound_frames + 3 * hidden) if sound_frames else 0
    return layers * sum(tensor.parameters for tensor in layer.tensors) + front


def _draft_weights(config: Config, kinds: list[Kind], checkpoint: Checkpoint) -> list[Weight]:
    """A draft layer is one more attention layer and feed-forward block, behind a projection."""
    count, hidden = config.number("draft_layers", 0), config.number("hidden_size")
    if not count:
        return []
    last = {kind: index for index, kind in enumerate(kinds)}
    attending = max((index for kind, index in last.items() if kind not in (Kind.LINEAR, Kind.MOE)), default=0)
    indices = [attending, last[Kind.MOE]] if Kind.MOE in last else [attending]
    tensors = [tensor for i in indices for tensor in read_layer(layer_config(config, i), kinds, i).tensors]
    tensors.append(Tensor("eh_proj", Role.NORM, 2 * hidden * hidden))
    weights = [checkpoint.weight(tensor, "mtp.layers.0.") for tensor in tensors]
    sums = (count * sum(getattr(w, field) for w in weights) for field in ("parameters", "stored_bytes"))
    return [Weight(Role.DRAFT, *sums)]


def _max_context(config: Config) -> int | None:
    """Only linear and dynamic scaling stretch the stated limit; the other kinds have it worked in."""
    limit = config.number("max_position_embeddings", 0)
    for rope in map(config.section, ("rope_scaling", "rope_parameters")):
        scaling = rope.get("rope_type") or rope.get("type")
        if scaling in ("linear", "dynamic") and not config.has("limit_is_scaled"):
            return min(int(limit * rope.factor("factor", 1)), MAX_TOKENS) or None
    return min(limit, MAX_TOKENS) or None
