"""Draft heads: small checkpoints that guess tokens for another model, their target."""

from typing import Any

from kvgui.domain.base import InputError
from kvgui.domain.model import DraftMethod
from kvgui.domain.weights import Role
from kvgui.readers.config.attention import key_value
from kvgui.readers.config.block import Tensor
from kvgui.readers.config.family import Kind
from kvgui.readers.config.values import Config

_SPECULATORS = ("eagle", "eagle3", "dflash")
_EAGLE3_TAPS = 3  # it reads an early, a middle and a late layer of its target
_TAP_KEYS = (
    "eagle_config.eagle_aux_hidden_state_layer_ids",
    "eagle_aux_hidden_state_layer_ids",
    "dflash_config.target_layer_ids",
    "aux_hidden_state_layer_ids",
)
_HEAD_KEYS = ("architectures", "speculators_model_type", "draft_vocab_size", "target_hidden_size", *_TAP_KEYS)


def flattened(values: dict[str, Any], file: str) -> dict[str, Any]:
    """The speculators format keeps a head's shape in a section of its own."""
    method, layer = values.get("speculators_model_type"), values.get("transformer_layer_config")
    if method is None:
        return values
    if method not in _SPECULATORS or not isinstance(layer, dict):
        raise InputError(f"{file} is a draft head of a kind that kvgui does not understand, {method!r:.60}.")
    kept = (*_HEAD_KEYS, "dtype", "torch_dtype", "quantization_config")
    return layer | {key: values[key] for key in kept if values.get(key) is not None}


def borrowed_roles(wrapper: Config, method: DraftMethod) -> set[Role]:
    """The matrices that a head takes from its target, and its checkpoint therefore lacks."""
    if method in ("", "assistant"):
        return set()
    if method == "eagle" or wrapper.get("speculators_model_type"):
        return {Role.OUTPUT}
    return {Role.EMBEDDING, Role.OUTPUT}


def head_tensors(wrapper: Config, config: Config, method: DraftMethod) -> list[Tensor]:
    """What a head has beyond the layers of a plain decoder."""
    if not method:
        return []
    hidden = config.number("hidden_size")
    target = wrapper.number("target_hidden_size", 0) or wrapper.number("backbone_hidden_size", 0) or hidden
    if method == "assistant":
        centroids = wrapper.number("num_centroids", 0) if wrapper.get("use_ordered_embeddings") else 0
        return [
            Tensor("pre_projection", Role.DRAFT, hidden, 2 * target),
            Tensor("post_projection", Role.DRAFT, target, hidden),
            Tensor("masked_embedding.centroids", Role.DRAFT, centroids, hidden),
        ]
    if method == "eagle":
        return [Tensor("fc", Role.DRAFT, hidden, 2 * hidden)]
    taps = len(next(filter(None, map(wrapper.items, _TAP_KEYS)), []))
    vocabulary = wrapper.number("draft_vocab_size", 0)
    if method == "dflash":
        inputs = target * (taps or config.number("num_hidden_layers"))
        return [Tensor("fc", Role.DRAFT, hidden, inputs), Tensor("lm_head", Role.DRAFT, vocabulary, hidden)]
    # EAGLE3's first layer reads the embedding beside the hidden state, which doubles its projections.
    store = key_value(config, Kind.FULL)
    projected = (config.number("num_attention_heads") + 2 * store.heads) * store.key_dim
    return [
        Tensor("fc", Role.DRAFT, hidden, target * (taps or _EAGLE3_TAPS)),
        Tensor("layers.0.self_attn.qkv_proj", Role.DRAFT, projected, hidden),
        Tensor("lm_head", Role.DRAFT, vocabulary or config.number("vocab_size", 0), hidden),
    ]
