"""What a config.json does not say about its own family. The facts are in resources/families.toml."""

import tomllib
from enum import StrEnum, auto
from functools import cache
from typing import Any, Literal

import msgspec

from kvgui.storage.bundled import RESOURCES


class Kind(StrEnum):
    """What a layer mixes its tokens with."""

    FULL = auto()
    SLIDING = auto()
    CHUNKED = auto()
    INDEXED = auto()
    COMPRESSED = auto()
    CROSS = auto()
    LINEAR = auto()  # the family's recurrent mixer
    HYBRID = auto()  # that mixer and full attention
    HYBRID_SLIDING = auto()
    MLP = auto()
    MOE = auto()


Trait = Literal[
    "encoder_only",
    "flat_layout_unread",  # Transformers takes no sizes from this layout, and builds its default model
    "full_rank_gates",  # each gate of a KDA mixer is one whole matrix
    "gated_attention",  # a second query-sized projection gates the output
    "index_keeps_angles",  # tokens that wait to be pooled keep their rotary sines and cosines
    "last_layer_full",
    "layers_without_rope",  # latent layers marked in no_rope_layers hold no rotary part
    "learned_positions",
    "limit_is_scaled",  # max_position_embeddings already allows for linear rope scaling
    "one_block_per_layer",  # a layer is a mixer or a feed-forward block, never both
    "plain_mlp",  # two matrices, not a gated three
    "shared_attention",  # one double-width transformer block serves every hybrid layer
    "two_attentions",  # each numbered layer is two attention layers
    "window_saved_one_longer",  # Transformers saves sliding_window as the published size plus one
]


class Family(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    also: tuple[str, ...] = ()  # other model types that are the same thing
    architectures: tuple[str, ...] = ()  # these are of this family, though their model type is another's
    pattern: str = "by_keys"  # the function in patterns.py for configs that do not list their layers
    full: Kind = Kind.FULL  # what the pattern's full layers are
    other: Kind = Kind.SLIDING  # and the rest
    mixer: str = ""  # the function in mixers.py
    traits: frozenset[Trait] = frozenset()
    keys: dict[str, str] = {}  # spellings that only this family uses
    defaults: dict[str, int] = {}  # constants that its Transformers class keeps in code
    ignores: tuple[str, ...] = ()  # values that its class fixes, whatever a config says
    like: str = ""  # if Transformers has no class for it, the family whose keys it reads
    reads: tuple[str, ...] = ()  # keys beyond its class's that its own code, or vLLM's, reads
    harmless: tuple[str, ...] = ()  # keys of its published configs that size nothing, or repeat another
    modules: dict[str, str] = {}  # its names for modules in quantization configs, separated by spaces
    required: tuple[str, ...] = ()  # keys whose absence its class fills in by a rule of its own
    unsupported: str = ""


class Tower(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An encoder of images or sound that is no plain transformer."""

    gated: bool = False  # its feed-forward block has three matrices
    conformer: bool = False
    parameters: int = 0  # where its config does not give them away


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "families.toml").read_text(encoding="utf-8"))


def tower_of(model_type: str) -> Tower:
    return msgspec.convert(_table()["towers"].get(model_type, {}), Tower)


@cache
def _families() -> dict[str, tuple[str, Family]]:
    table = {name: entry for name, entry in _table().items() if name != "towers"}
    families = msgspec.convert(table, dict[str, Family])
    return {alias: (name, family) for name, family in families.items() for alias in (name, *family.also)}


@cache
def _class_defaults() -> dict[str, dict[str, Any]]:
    return msgspec.json.decode(
        (RESOURCES / "class_defaults.json").read_bytes(), type=dict[str, dict[str, Any]]
    )


def class_defaults(model_type: str) -> dict[str, Any]:
    """The values that Transformers assumes where a config of this type is silent."""
    return _class_defaults().get(model_type.removesuffix("_text"), {})


def has_entry(model_type: str) -> bool:
    return model_type.removesuffix("_text") in _families()


def is_known(model_type: str) -> bool:
    return has_entry(model_type) or bool(class_defaults(model_type))


def type_by_architecture(architectures: list[Any]) -> str:
    owners = (
        name for name, family in _families().values() for own in family.architectures if own in architectures
    )
    return next(owners, "")


def family_of(model_type: str) -> tuple[str, Family]:
    """The family's name and facts. One without an entry is read by its keys alone."""
    name = model_type.removesuffix("_text")
    return _families().get(name, (name, Family()))
