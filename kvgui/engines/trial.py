"""What a search for a scenario that fits deals in."""

from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec import Struct

from kvgui.domain.scenario import Scenario
from kvgui.domain.speed import Speed
from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.usage import Verdict
from kvgui.engines.registry import engine_of

_DIVISIBLE_PARTS = {Part.WEIGHTS, *CACHE_PARTS}


class Trial:
    """A scenario put to its engine. It passes `plan_for` by, whose small cache is for the user's edits."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.plan = engine_of(scenario).plan(scenario)
        self.usage = self.plan.usage(scenario.workload)
        self.fullest = self.usage.fullest_card

    @cached_property
    def speed(self) -> Speed | None:
        return self.plan.speed(self.scenario.workload)

    @property
    def safe(self) -> bool:
        """It fits even at the top of the estimate's range."""
        return self.usage.verdict is Verdict.FITS

    @property
    def held_by_gpus(self) -> bool:
        """It fits, and the engine has left nothing in the host's RAM for want of room."""
        return self.usage.fits and not self.usage.in_ram

    @property
    def divisible_bytes(self) -> int:
        """Weights and cache on all GPUs: spreading them further never makes the sum smaller."""
        return sum(card.bytes_of(_DIVISIBLE_PARTS) * card.count for card in self.usage.cards)


class Layout(Struct, frozen=True):
    tensor: int = 1  # GPUs that share each layer
    stages: int = 1  # groups of them, which take the layers in turn
    context: int = 1  # GPUs among the `tensor` that share each sequence's cache
    replicas: int = 1  # copies that serve their own requests, and share only the experts
    copies: int = 1  # of all that, which share nothing

    @property
    def count(self) -> int:
        return self.tensor * self.stages * self.replicas * self.copies


class Change(Struct, frozen=True):
    scenario: Scenario
    title: str
    cost: str  # besides speed, which the advice works out; may be empty
    pain: float  # a judgement, used only for ordering: 1 for 8 bits, 2 for half the context
    bits: float | None = None  # of each element afterwards, where the cost is accuracy
    slows: bool = False  # said in words where there is no figure for the speed


Remedy = Callable[[Trial], Iterator[Change]]  # one kind of change; its steps come mildest first
