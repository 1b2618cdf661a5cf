"""The three numbers of the textbook formula, read from a model and written back into it."""

from itertools import cycle, islice
from typing import Annotated

from msgspec.structs import replace

from kvgui.domain.base import Frozen, InputError
from kvgui.domain.inputs import declare
from kvgui.domain.model import MAX_LAYERS, Grade, Layer, Model
from kvgui.domain.stores import HeadDim, KeyValue, KvHeads
from kvgui.domain.weights import KV_ROLES, scaled

CUSTOM_NAME = "Custom"


class Shape(Frozen, frozen=True):
    """Heads and dimension are those of most layers, and None in a model without keys and values."""

    layers: Annotated[int, declare("Layers", "Decoder blocks in the model.", between=(1, MAX_LAYERS))]
    kv_heads: KvHeads | None
    head_dim: HeadDim | None


def shape_of(model: Model) -> Shape:
    for store, _ in model.store_counts.most_common():
        if isinstance(store, KeyValue):
            return Shape(len(model.layers), store.heads, store.key_dim)
    return Shape(len(model.layers), None, None)


def custom_model(layers: int, kv_heads: int, head_dim: int) -> Model:
    """A full-attention model of which only the cache is known."""
    layer = Layer((KeyValue(kv_heads, head_dim, head_dim),))
    return Model(name=CUSTOM_NAME).with_layers([layer] * layers)


def customized(model: Model, layers: list[Layer]) -> Model:
    """The user's own variant of `model`, no longer under the name of the published one."""
    source = model.source if model.name == CUSTOM_NAME else f"edited from {model.name}"[:300]
    own = replace(
        model, name=CUSTOM_NAME, source=source, download="", weights_grade=Grade.ESTIMATED
    ).with_layers(layers)
    return _with_textbook_in_step(own, shape_of(model))


def _with_textbook_in_step(model: Model, before: Shape) -> Model:
    """Once no layer has the earlier geometry, a config would state the numbers that replaced it."""
    after = shape_of(model)
    left = {(store.heads, store.key_dim) for store in model.store_counts if isinstance(store, KeyValue)}
    if not before.kv_heads or (before.kv_heads, before.head_dim) in left:
        return model
    if after.kv_heads and after.kv_heads != before.kv_heads:
        model = replace(model, textbook_kv_heads=after.kv_heads)
    if after.head_dim and after.head_dim != before.head_dim:
        model = replace(model, textbook_head_dim=after.head_dim)
    return model


def with_key_value(layer: Layer, old: KeyValue, new: KeyValue) -> Layer:
    """Exchange one store, and resize the projections that fill it."""
    if old not in layer.stores:
        return layer
    ratio = new.heads * (new.key_dim + new.value_dim), old.heads * (old.key_dim + old.value_dim)
    weights = tuple(scaled(weight, *ratio) if weight.role in KV_ROLES else weight for weight in layer.weights)
    return replace(
        layer, stores=tuple(new if store == old else store for store in layer.stores), weights=weights
    )


def reshaped(model: Model, shape: Shape) -> Model:
    """Repeat the layer pattern to the new depth; layers with a geometry of their own keep it."""
    before = shape_of(model)
    if before.kv_heads is None and (shape.kv_heads or shape.head_dim):
        raise InputError(f"{model.name} keeps no per-head keys and values, so it has no KV heads to change.")
    layers = list(islice(cycle(model.layers), shape.layers))
    for old in model.store_counts:
        if isinstance(old, KeyValue) and (old.heads, old.key_dim) == (before.kv_heads, before.head_dim):
            key_dim = shape.head_dim or old.key_dim
            value_dim = key_dim if old.value_dim == old.key_dim else old.value_dim
            new = replace(old, heads=shape.kv_heads or old.heads, key_dim=key_dim, value_dim=value_dim)
            layers = [with_key_value(layer, old, new) for layer in layers]
    return model if tuple(layers) == model.layers else customized(model, layers)
