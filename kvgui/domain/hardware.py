"""The cards that a workload has to fit on."""

from typing import Annotated

from kvgui.domain.base import Frozen
from kvgui.domain.inputs import MAX_BYTES, Quantity, declare
from kvgui.domain.model import Name
from kvgui.domain.units import GIB, MIB

MAX_GPUS = 1024
ASSUMED_HOST_BYTES = 32 * GIB

Memory = Annotated[
    int,
    declare(
        "VRAM",
        "Memory that a program can really use on each card; it is less than the box says.",
        between=(MIB, MAX_BYTES),
        quantity=Quantity.BYTES,
    ),
]


class Gpu(Frozen, frozen=True, omit_defaults=True):
    name: Name
    memory_bytes: Memory  # what the compute runtime reports
    architecture: Name = ""  # "sm90", "gfx942", "apple" or "xe"; empty where unknown
    unified_ram_bytes: Memory | None = None  # all the RAM, where the GPU shares it with the host
    derived: bool = False  # `memory_bytes` follows from a rule, not from a reading

    @property
    def short_name(self) -> str:
        return self.name.removeprefix("NVIDIA ").removeprefix("GeForce ")


class Hardware(Frozen, frozen=True):
    gpu: Gpu
    count: Annotated[int, declare("GPUs", "Cards that share the model.", between=(1, MAX_GPUS))] = 1
    vram_bytes: Memory | None = None  # None: the catalogue's figure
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

    host_ram_bytes: (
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

    @property
    def host_bytes(self) -> int:
        return self.gpu.unified_ram_bytes or self.host_ram_bytes or ASSUMED_HOST_BYTES

    @property
    def card_bytes(self) -> int:
        return self.vram_bytes or self.gpu.memory_bytes

    @property
    def label(self) -> str:
        return self.gpu.short_name if self.count == 1 else f"{self.count} × {self.gpu.short_name}"
