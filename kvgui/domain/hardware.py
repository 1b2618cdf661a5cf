"""The cards that a workload has to fit on, and the computer that holds them."""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Self

from msgspec import Meta
from msgspec.structs import replace

from kvgui.domain.base import Frozen, InputError
from kvgui.domain.inputs import MAX_BYTES, Quantity, declare
from kvgui.domain.model import Name
from kvgui.domain.units import GIB, MIB

MAX_GPUS = 1024
MAX_CARD_GROUPS = 8
CPU = "cpu"  # the architecture of the stand-in for a missing GPU
ASSUMED_HOST_BYTES = 32 * GIB
MAX_BANDWIDTH_GB_S = 100_000
# Transfers a second, times 8 bytes, times the channels.
RAM_KINDS_GB_S = {
    "DDR4, one channel": 25.6,  # DDR4-3200
    "DDR4, two channels": 51.2,
    "DDR4, four channels": 102.4,
    "DDR4, eight channels": 204.8,
    "DDR5, one channel": 44.8,  # DDR5-5600
    "DDR5, two channels": 89.6,
    "DDR5, four channels": 179.2,
    "DDR5, eight channels": 307.2,  # DDR5-4800, as in servers
    "DDR5, twelve channels": 460.8,
}
ASSUMED_RAM_KIND = "DDR5, two channels"

Memory = Annotated[
    int,
    declare(
        "VRAM",
        "Memory that a program can really use on each card; it is less than the box says.",
        between=(MIB, MAX_BYTES),
        quantity=Quantity.BYTES,
    ),
]
Bandwidth = Annotated[
    float,
    declare(
        "Bandwidth",
        "The nominal bandwidth of the card’s memory, in GB/s.",
        between=(1, MAX_BANDWIDTH_GB_S),
        unset="unknown",
    ),
]


class Gpu(Frozen, frozen=True, omit_defaults=True):
    name: Name
    memory_bytes: Memory  # what the compute runtime reports
    architecture: Name = ""  # "sm90", "gfx942", "apple" or "xe"; empty where unknown
    unified_ram_bytes: Memory | None = None  # all the RAM, where the GPU shares it with the host
    derived: bool = False  # `memory_bytes` follows from a rule, not from a reading
    bandwidth_gb_s: Bandwidth | None = None  # None: the catalogue's figure for this name, if it has one

    @property
    def short_name(self) -> str:
        return self.name.removeprefix("NVIDIA ").removeprefix("GeForce ")


class Cards(Frozen, frozen=True):
    """Some cards that are alike."""

    gpu: Gpu
    count: Annotated[int, declare("GPUs", "Cards that share the model.", between=(1, MAX_GPUS))] = 1
    vram_bytes: Memory | None = None  # None: the catalogue's figure

    @property
    def card_bytes(self) -> int:
        return self.vram_bytes or self.gpu.memory_bytes

    @property
    def label(self) -> str:
        return self.gpu.short_name if self.count == 1 else f"{self.count} × {self.gpu.short_name}"


def grouped(gpus: Sequence[Gpu]) -> list[Cards]:
    """In their order, which decides the layers that each gets."""
    return [Cards(gpu, len(list(alike))) for gpu, alike in groupby(gpus)]


class Host(Frozen, frozen=True):
    ram_bytes: (
        Annotated[
            int,
            declare(
                "Host RAM",
                "The computer’s own memory, for whatever is not on a GPU.",
                between=(MIB, MAX_BYTES),
                quantity=Quantity.BYTES,
                unset="32 GiB assumed",
            ),
        ]
        | None
    ) = None
    bandwidth_gb_s: (
        Annotated[
            float,
            declare(
                "RAM speed",
                f"The RAM’s nominal bandwidth in GB/s; that of {ASSUMED_RAM_KIND} unless given.",
                between=(1, MAX_BANDWIDTH_GB_S),
            ),
        ]
        | None
    ) = None


class Hardware(Frozen, frozen=True):
    """Where cards are unlike, `gpu` and `card_bytes` are those of the smallest."""

    cards: Annotated[tuple[Cards, ...], Meta(min_length=1, max_length=MAX_CARD_GROUPS)]
    host: Host = Host()
    cache_budget_bytes: (
        Annotated[
            int,
            declare(
                "Cache budget",
                "Memory on each card for the cache alone; weights and runtime are then left out.",
                between=(1, MAX_BYTES),
                quantity=Quantity.BYTES,
            ),
        ]
        | None
    ) = None

    def __post_init__(self) -> None:
        if len(self.cards) > 1 and self.count > MAX_GPUS:
            raise ValueError(f"there are more cards than the limit of {MAX_GPUS:,}")

    @classmethod
    def of(cls, gpu: Gpu, count: int = 1, ram_bytes: int | None = None) -> Self:
        return cls((Cards(gpu, count),), Host(ram_bytes))

    @property
    def smallest(self) -> Cards:
        return self.cards[0] if len(self.cards) == 1 else min(self.cards, key=lambda cards: cards.card_bytes)

    @property
    def gpu(self) -> Gpu:
        return self.smallest.gpu

    @property
    def card_bytes(self) -> int:
        return self.smallest.card_bytes

    @property
    def count(self) -> int:
        return sum([cards.count for cards in self.cards])

    @property
    def is_mixed(self) -> bool:
        return len(self.cards) > 1 and len({(cards.gpu, cards.card_bytes) for cards in self.cards}) > 1

    @property
    def each_card(self) -> list[Cards]:
        """For each GPU in order, the group that it belongs to."""
        return [cards for cards in self.cards for _ in range(cards.count)]

    @property
    def host_bytes(self) -> int:
        return self.gpu.unified_ram_bytes or self.host.ram_bytes or ASSUMED_HOST_BYTES

    @property
    def host_bandwidth_gb_s(self) -> float:
        """Of RAM that is apart from the GPU's; unified memory has the bandwidth of its chip."""
        return self.host.bandwidth_gb_s or RAM_KINDS_GB_S[ASSUMED_RAM_KIND]

    @property
    def label(self) -> str:
        return " + ".join(cards.label for cards in self.cards)

    def with_cards(self, cards: Sequence[Cards]) -> Self:
        if len(cards) > MAX_CARD_GROUPS:
            raise InputError(f"A machine may have up to {MAX_CARD_GROUPS} kinds of card.")
        if sum(group.count for group in cards) > MAX_GPUS:
            raise InputError(f"A machine may have up to {MAX_GPUS:,} cards.")
        if len(cards) > 1 and (shared := [group.gpu for group in cards if group.gpu.unified_ram_bytes]):
            raise InputError(f"{shared[0].short_name} uses the computer’s RAM, and takes no card beside it.")
        return replace(self, cards=tuple(cards))

    def with_gpu(self, gpu: Gpu) -> Self:
        """As many cards as before, all of this kind and at its own size."""
        return replace(self, cards=(Cards(gpu, self.count),))

    def with_count(self, count: int) -> Self:
        return self if count == self.count else replace(self, cards=(replace(self.smallest, count=count),))

    def with_host_bandwidth(self, bandwidth_gb_s: float | None) -> Self:
        return replace(self, host=replace(self.host, bandwidth_gb_s=bandwidth_gb_s))

    def with_vram(self, vram_bytes: int | None) -> Self:
        return replace(self, cards=tuple(replace(cards, vram_bytes=vram_bytes) for cards in self.cards))
