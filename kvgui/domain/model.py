"""A model: ordered layers, what each stores, and the weights. Every reader yields this one type."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable
from enum import StrEnum, auto
from functools import cached_property
from typing import Annotated, Literal, Self

from msgspec import Meta, ValidationError
from msgspec.structs import replace

from kvgui.domain.base import Frozen, InputError, validated
from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.stores import Store, Width
from kvgui.domain.weights import Amount, Role, Weight

MAX_LAYERS = 1024
CUSTOM = "custom"  # the family of a shape typed in from nothing
_REPOSITORY = re.compile(r"\w[\w.-]*/[\w.-]+")

Name = Annotated[str, Meta(max_length=300)]
PlainPrecision = Literal["fp32", "fp16", "bf16"]
Task = Literal["generate", "embed", "classify"]
DraftMethod = Literal["", "eagle", "eagle3", "dflash", "assistant"]
Modality = Literal["image", "video", "audio"]
PLAIN_PRECISIONS: dict[str, PlainPrecision] = {"fp32": "fp32", "fp16": "fp16", "bf16": "bf16"}
PLAIN_PRECISIONS |= {"float32": "fp32", "float16": "fp16", "bfloat16": "bf16"}  # as PyTorch spells them


class Grade(StrEnum):
    """How far a figure can be trusted."""

    EXACT = auto()  # reproduces the engine, or the file
    ESTIMATED = auto()  # comes with a range
    MEASURED = auto()  # read from the user's log
    GIVEN = auto()  # typed by the user


class Layer(Frozen, frozen=True, omit_defaults=True):
    stores: Annotated[tuple[Store, ...], Meta(max_length=8)] = ()
    weights: Annotated[tuple[Weight, ...], Meta(max_length=256)] = ()
    shares_cache: bool = False  # it reads an earlier layer's keys and values

    @property
    def label(self) -> str:
        idle = "Shares an earlier layer’s cache" if self.shares_cache else "No cache"
        return " + ".join(store.label for store in self.stores) or idle


class Model(Frozen, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    name: Name
    source: Name = ""  # the repository or file that it was read from
    download: Name = ""  # the Ollama tag or GGUF repository that it was asked for by
    borrowed_from: Name = ""  # the relative whose shape stands in for it
    family: Name = CUSTOM
    doubts: tuple[str, ...] = ()  # what the reader was unsure of
    max_context: Annotated[int, Meta(ge=1, le=MAX_TOKENS)] | None = None
    rope_scaling: Name = ""  # its kind, such as yarn, longrope or linear
    rope_factor: Annotated[float, Meta(gt=0, le=MAX_TOKENS)] = 1.0
    original_context: Annotated[int, Meta(ge=1, le=MAX_TOKENS)] | None = None  # before rope scaling
    task: Task = "generate"
    modalities: Annotated[tuple[Modality, ...], Meta(max_length=3)] = ()  # what it takes beside text
    audio_parameters: Amount = 0  # the audio tower's part of the VISION role
    draft_method: DraftMethod = ""  # set if this is a head that drafts for another model
    draft_vocabulary: Amount = 0  # the tokens that such a head chooses from, if not the whole vocabulary
    hidden_size: Width = 0
    vocabulary: Amount = 0
    query_heads: Width = 0
    textbook_kv_heads: Width = 0  # what a calculator that knows one formula would read from the config
    textbook_head_dim: Width = 0
    mlp_width: Amount = 0  # the widest feed-forward activation of one token
    experts: Width = 0
    active_experts: Width = 0  # for each token
    draft_layers: Annotated[int, Meta(ge=0, le=MAX_LAYERS)] = 0
    precision: PlainPrecision = "bf16"  # of whatever is not quantized
    quantization: Name = ""
    quantization_method: Name = ""  # the config's quant_method, such as awq, fp8 or modelopt
    scale_group: Width = 0  # weights in a row that share a scale, which a split must not cut
    wants_fp8_cache: bool = False  # the checkpoint ships scales for one
    state_precision: PlainPrecision | None = None  # what the config asks for
    weights_grade: Grade = Grade.ESTIMATED
    weights: Annotated[tuple[Weight, ...], Meta(max_length=256)] = ()  # those outside the layers
    distinct_layers: Annotated[tuple[Layer, ...], Meta(max_length=MAX_LAYERS)] = ()
    layer_order: Annotated[tuple[Width, ...], Meta(min_length=1, max_length=MAX_LAYERS)] = (0,)

    def __post_init__(self) -> None:
        if self.distinct_layers and max(self.layer_order, default=0) >= len(self.distinct_layers):
            raise ValueError("layer_order names a layer that distinct_layers does not have")

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        distinct = self.distinct_layers or (Layer(),)
        return tuple(distinct[index % len(distinct)] for index in self.layer_order)

    @cached_property
    def store_counts(self) -> Counter[Store]:
        """Each distinct store, and how many layers hold it."""
        return Counter(store for layer in self.layers for store in layer.stores)

    @cached_property
    def weight_counts(self) -> Counter[Weight]:
        counts = Counter(self.weights)
        for layer, count in Counter(self.layers).items():
            for weight in layer.weights:
                counts[weight] += count
        return counts

    @cached_property
    def parameters(self) -> int:
        """Tied embeddings count once, and draft layers not at all."""
        counts = self.weight_counts.items()
        return sum(weight.parameters * count for weight, count in counts if weight.role is not Role.DRAFT)

    @cached_property
    def bytes_by_role(self) -> Counter[Role]:
        sizes: Counter[Role] = Counter()
        for weight, count in self.weight_counts.items():
            sizes[weight.role] += weight.stored_bytes * count
        return sizes

    @property
    def weights_bytes(self) -> int:
        return self.bytes_by_role.total()

    def bytes_without(self, roles: Container[Role]) -> int:
        return sum(size for role, size in self.bytes_by_role.items() if role not in roles)

    @property
    def gguf_type(self) -> str:
        """Such as Q4_K_M; empty unless the weights are a GGUF file's."""
        container, _, mix = self.quantization.partition(" ")
        return mix or container if container == "GGUF" else ""

    @property
    def repository(self) -> str | None:
        return next(filter(is_repository, (self.download, self.source)), None)

    @property
    def ties_embeddings(self) -> bool:
        return Role.OUTPUT not in self.bytes_by_role

    def with_layers(self, layers: Iterable[Layer]) -> Self:
        indices: dict[Layer, int] = {}
        order = tuple(indices.setdefault(layer, len(indices)) for layer in layers)
        return replace(self, distinct_layers=tuple(indices), layer_order=order)

    def with_each_weight(self, change: Callable[[Weight], Weight]) -> Self:
        layers = (replace(layer, weights=tuple(map(change, layer.weights))) for layer in self.distinct_layers)
        return replace(self, weights=tuple(map(change, self.weights)), distinct_layers=tuple(layers))


def is_repository(name: str) -> bool:
    """Whether it has the form owner/name."""
    return bool(_REPOSITORY.fullmatch(name))


def within_limits(model: Model, file: str) -> Model:
    """Check a model that a reader built against the declared ranges, so that a profile can hold it."""
    try:
        return validated(model)
    except (ValidationError, UnicodeError) as error:
        raise InputError(f"{file} describes a model beyond kvgui’s limits: {error}.") from error
