"""What a layer keeps between tokens. Stores hold shapes; an engine picks element types and padding."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from kvgui.domain.base import Frozen
from kvgui.domain.inputs import MAX_TOKENS, Quantity, declare
from kvgui.domain.units import counted

Width = Annotated[int, Meta(ge=0, le=2**20)]
Positive = Annotated[int, Meta(ge=1, le=2**20)]
KvHeads = Annotated[
    int,
    declare(
        "KV heads",
        "Heads that have keys and values of their own; grouped-query attention has fewer than query heads.",
        between=(1, 4096),
    ),
]
HeadDim = Annotated[
    int, declare("Head dimension", "Elements in one head's key, and in its value.", between=(1, 65536))
]
Window = Annotated[
    int,
    declare(
        "Window",
        "A sliding layer keeps only this many of the latest tokens.",
        between=(1, MAX_TOKENS),
        quantity=Quantity.TOKENS,
        unset="whole context",
    ),
]


class Part(StrEnum):
    """What memory is spent on, in the order in which it is stacked."""

    WEIGHTS = "Weights"
    RUNTIME = "Runtime"
    IDLE = "Idle pools"  # set aside for one kind of cache, and lent to no other
    STATE = "Fixed state"
    CROSS = "Cross-attention cache"
    SLIDING = "Sliding cache"
    FULL = "Full-attention cache"
    LATENT = "Latent cache"
    COMPRESSED = "Compressed cache"
    INDEX = "Index cache"


KV_PARTS = frozenset(Part) - {Part.WEIGHTS, Part.RUNTIME, Part.IDLE, Part.STATE}
CACHE_PARTS = KV_PARTS | {Part.STATE}


class _Store(Frozen, frozen=True, tag_field="store", tag=str.lower, omit_defaults=True):
    pass


class KeyValue(_Store, frozen=True):
    """Keys and values for each token, or for the latest `window` tokens."""

    heads: KvHeads
    key_dim: HeadDim
    value_dim: HeadDim
    window: Window | None = None
    chunked: bool = False  # the window restarts at each multiple of its size

    @property
    def part(self) -> Part:
        return Part.SLIDING if self.window else Part.FULL

    @property
    def label(self) -> str:
        if self.window:
            return f"{'Chunked' if self.chunked else 'Sliding'} attention, {counted(self.window, 'token')}"
        return "Full attention"


class Cross(_Store, frozen=True):
    """Keys and values of an encoder's output."""

    heads: KvHeads
    head_dim: HeadDim
    source_tokens: Width | None = None  # None: as many as the context

    part = Part.CROSS
    label = "Cross-attention"


class Latent(_Store, frozen=True):
    """One vector per token from which every head's key and value are rebuilt (MLA)."""

    rank: Positive
    rope_dim: Width
    window: Window | None = None
    expanded: KeyValue | None = None  # what an engine without MLA support keeps instead

    @property
    def dim(self) -> int:
        return self.rank + self.rope_dim

    @property
    def part(self) -> Part:
        return Part.SLIDING if self.window else Part.LATENT

    @property
    def label(self) -> str:
        return f"Sliding latent, {counted(self.window, 'token')}" if self.window else "Latent attention"


class Pooled(_Store, frozen=True):
    """One entry for every `stride` tokens."""

    dim: Positive
    stride: Positive = 1
    overlapping: bool = False  # an entry also draws on the stride before its own
    tail_extra_dim: Width | None = None  # beside a waiting token’s values; None: as many gate scores

    @property
    def tail_tokens(self) -> int:
        """Tokens that wait, unpooled, for their entry to be complete."""
        return 0 if self.stride == 1 else self.stride * (1 + self.overlapping)

    @property
    def tail_dim(self) -> int:
        extra_dim = self.dim if self.tail_extra_dim is None else self.tail_extra_dim
        return (self.dim + extra_dim) * (1 + self.overlapping)


class Index(Pooled, frozen=True):
    """The keys with which sparse attention chooses tokens."""

    part = Part.INDEX

    @property
    def label(self) -> str:
        return "Sparse index" if self.stride == 1 else f"Sparse index, 1 per {self.stride} tokens"


class Compressed(Pooled, frozen=True):
    """Summaries of the tokens that have left a short window."""

    part = Part.COMPRESSED

    @property
    def label(self) -> str:
        return f"Compressed, 1 per {counted(self.stride, 'token')}"


class Mixer(StrEnum):
    MAMBA1 = "Mamba"
    MAMBA2 = "Mamba 2"
    DELTA_NET = "Gated DeltaNet"
    KDA = "Kimi delta attention"
    LIGHTNING = "Lightning attention"
    XLSTM = "xLSTM"
    SHORT_CONV = "Short convolution"
    NGRAM = "N-gram memory"


class Recurrent(_Store, frozen=True):
    """A state of fixed size per sequence, and the last inputs of the convolution before it."""

    mixer: Mixer
    state_elements: Annotated[int, Meta(ge=0, le=2**32)] = 0
    conv_channels: Width = 0
    conv_kernel: Positive = 1
    groups: Width = 0  # Mamba 2: B and C projections, which are copied when GPUs outnumber them
    channels_per_group: Width = 0

    part = Part.STATE

    @property
    def label(self) -> str:
        return self.mixer.value


Store = KeyValue | Cross | Latent | Index | Compressed | Recurrent
