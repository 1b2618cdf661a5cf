"""What an engine answers: terms per device, each with its bytes, its arithmetic and its grade."""

from collections.abc import Callable, Container
from enum import StrEnum

from msgspec import Struct

from kvgui.domain.model import Grade
from kvgui.domain.stores import Part

GPU, HOST = "GPU", "host"


class Verdict(StrEnum):
    FITS = "Fits"
    TIGHT = "Tight"  # the estimate's range straddles the budget
    DOES_NOT_FIT = "Does not fit"
    WILL_NOT_START = "Will not start"


class Term(Struct, frozen=True):
    part: Part
    label: str
    size_bytes: int
    working: Callable[[], str]  # formatted only when someone looks
    grade: Grade = Grade.EXACT
    below_bytes: int = 0  # how far an estimate may be off, downwards and upwards
    above_bytes: int = 0
    key: str = ""  # for an engine to find its own term again; the label is only for show


class Device(Struct, frozen=True):
    """One card or the host, or several neighbouring cards that are loaded alike."""

    kind: str
    budget_bytes: int
    terms: list[Term]
    first: int = 0
    count: int = 1
    holds_host: bool = False  # a GPU that shares the RAM, and so has the host's terms too
    card_name: str = ""  # only among unlike cards
    spills: bool = False  # the engine moves to RAM whatever turns out not to fit here

    @property
    def name(self) -> str:
        if self.kind == HOST:
            return "Host RAM"
        return f"GPU {self.first}" if self.count == 1 else f"GPUs {self.first}–{self.first + self.count - 1}"

    @property
    def used_bytes(self) -> int:
        return sum([term.size_bytes for term in self.terms])

    @property
    def free_bytes(self) -> int:
        return self.budget_bytes - self.used_bytes

    @property
    def shortfall_bytes(self) -> int:
        """What it lacks at the top of the estimate's range; negative where there is room."""
        return sum([term.above_bytes for term in self.terms]) - self.free_bytes

    @property
    def verdict(self) -> Verdict:
        above_bytes = 0 if self.spills else sum(term.above_bytes for term in self.terms)
        if above_bytes <= self.free_bytes:
            return Verdict.FITS
        close = sum(term.below_bytes for term in self.terms) >= -self.free_bytes
        return Verdict.TIGHT if close else Verdict.DOES_NOT_FIT

    def bytes_of(self, parts: Container[Part]) -> int:
        return sum([term.size_bytes for term in self.terms if term.part in parts])

    def bytes_by_part(self) -> dict[Part, int]:
        """The parts that this device has, in stacking order."""
        sizes = dict.fromkeys(Part, 0)
        for term in self.terms:
            sizes[term.part] += term.size_bytes
        return {part: size for part, size in sizes.items() if size}


class StartInDoubt(Struct, frozen=True):
    """The estimate's range straddles what the engine needs in order to start."""

    obstacle: str
    is_likely: bool  # it stands in the way at the middle of the range


class Usage(Struct, frozen=True):
    devices: list[Device]
    will_not_start: str | None = None
    held_back: str | None = None  # a setting, not memory, keeps the workload from running at once
    may_not_start: StartInDoubt | None = None
    in_ram: str = ""  # what is left in the host's RAM, such as "21 layers’ experts"; empty if nothing
    split: str = ""  # the same in the engine's own terms, such as "ollama ps will show 35%/65% CPU/GPU"

    @property
    def fits(self) -> bool:
        if self.will_not_start or self.held_back or (self.may_not_start and self.may_not_start.is_likely):
            return False
        return all(device.free_bytes >= 0 for device in self.devices)

    @property
    def verdict(self) -> Verdict:
        if self.will_not_start:
            return Verdict.WILL_NOT_START
        if self.held_back:
            return Verdict.DOES_NOT_FIT
        at_best = Verdict.TIGHT if self.may_not_start else Verdict.FITS
        return max((at_best, *(device.verdict for device in self.devices)), key=list(Verdict).index)

    @property
    def tightest(self) -> Device:
        """The device that decides the verdict: a card, unless the host is what overflows."""
        deciding = [device for device in self.devices if device.kind == GPU or device.free_bytes < 0]
        return min(deciding, key=lambda device: device.free_bytes)

    @property
    def cards(self) -> list[Device]:
        return [device for device in self.devices if device.kind == GPU]

    @property
    def fullest_card(self) -> Device:
        return min(self.cards, key=lambda card: card.free_bytes)

    def total_bytes(self, parts: Container[Part]) -> int:
        """Over all devices, replicas included."""
        return sum([device.bytes_of(parts) * device.count for device in self.devices])


class Fact(Struct, frozen=True):
    """A figure particular to one engine, such as a line of its start-up log."""

    key: str
    label: str
    value: int | float
    help: str = ""
    is_share: bool = False  # of a whole; any other fraction is a multiple

    @property
    def is_size(self) -> bool:
        return self.key.endswith("_bytes")
