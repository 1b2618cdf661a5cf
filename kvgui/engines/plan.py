"""A plan: made once from model, hardware and settings, then asked about workloads."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.bisection import largest
from kvgui.domain.gguf_mixes import MIXES, margins_percent
from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS
from kvgui.domain.measured import MeasuredCard
from kvgui.domain.model import PLAIN_PRECISIONS, Grade, Model
from kvgui.domain.precision import AUTO, FORMATS, Format
from kvgui.domain.quantization import requantized, resized
from kvgui.domain.scenario import Scenario
from kvgui.domain.speed import Speed
from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.usage import GPU, Device, Fact, Term, Usage
from kvgui.domain.weights import Role
from kvgui.domain.workload import Workload
from kvgui.engines.evidence import Evidence, Feature, family_feature, parameters_were_counted, release_feature
from kvgui.engines.prefix import Sharing
from kvgui.engines.protocol import Engine
from kvgui.engines.speed.constants import CEILING, fitted
from kvgui.engines.speed.route import Route, even_stop
from kvgui.engines.speed.timing import speed_of
from kvgui.engines.speed.work import Anatomy, Work, work_of

WEIGHTS_KEY = "weights"
_REMEMBERED_USAGES = 256
# How far estimated weights may be off, in percent.
_PLAIN_SLACK, _QUANTIZED_SLACK, _UNCOUNTED_SLACK = 1, 3, 15


def _weights_margins_percent(model: Model) -> tuple[int, int]:
    below = above = _QUANTIZED_SLACK if model.quantization else _PLAIN_SLACK
    if model.weights_grade is not Grade.ESTIMATED:
        return below, above
    if model.gguf_type in MIXES:
        below, above = margins_percent(model.gguf_type)
    if parameters_were_counted(model):
        return below, above
    return max(below, _UNCOUNTED_SLACK), max(above, _UNCOUNTED_SLACK)


class Plan(ABC):
    """Subclasses do everything that does not depend on the workload in `__init__`."""

    evidence: Evidence | None = None  # without any, every answer is marked
    cache: Format  # what the cache turned out to be in
    tensor_gpus = 1  # how many cards share each layer
    needs_equal_shares: ClassVar[bool] = True  # so that the smallest of unlike cards decides

    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        if scenario.cache_precision not in (AUTO, *engine.cache_precisions):
            raise InputError(
                f"{engine.label} has no cache precision {scenario.cache_precision!r}; "
                f"it takes {', '.join(engine.cache_precisions)}."
            )
        self.engine, self.scenario, self.hardware = engine, scenario, scenario.hardware
        self.release = engine.followed_release(scenario)
        self.model = self.loaded_model()
        self.measured = engine.measurements(scenario)
        self.doubts = [*self.model.doubts, *self._beyond_the_plan()]  # of this scenario in particular
        self.remarks: list[str] = []
        if changed := engine.changed_since_measured(scenario):
            self.remarks.append(f"The {changed} changed, so the log’s measurements are not used.")
        if (speed := scenario.measured_speed) and not scenario.speed_in_force:
            self.remarks.append(
                f"The speed measured for {speed.model} on {speed.cards} with {speed.engine} is not used."
            )
        if self.needs_equal_shares and self.hardware.is_mixed:
            self.remarks.append(
                f"{engine.label} gives every card an equal share, "
                f"so each counts as the smallest, the {self.hardware.gpu.short_name}."
            )
        self._usages: dict[Workload, Usage] = {}
        self.sequence_limit = MAX_SEQUENCES
        self.context_limit = self.model.max_context or MAX_TOKENS

    def _beyond_the_plan(self) -> Iterator[str]:
        """What the scenario asks for and the plan does not follow."""
        scenario, label = self.scenario, self.engine.label
        if (asked := self.engine.settings(scenario).release) != self.release:
            yield f"kvgui does not follow {label} {asked}; this is the answer for {self.release}."
        if scenario.draft and not self.engine.takes_draft:
            yield f"The draft model, {scenario.draft.name}, is not counted."
        if scenario.adapters and not self.engine.takes_adapters:
            yield "The room for LoRA adapters is not counted."

    def features(self) -> Iterator[Feature]:
        """What agreeing records have to cover. An engine adds those that its allocation depends on."""
        yield family_feature(self.model)
        yield release_feature(self.release)

    @cached_property
    def unverified(self) -> list[str]:
        """Every reason to doubt the answer. Not to be read before `doubts` is complete."""
        if self.evidence is None:
            return [*self.doubts, f"Nothing has been measured on {self.engine.label}."]
        return [*self.doubts, *self.evidence.gaps(self.model, self.features())]

    @property
    def rule_grade(self) -> Grade:
        """For a term beside the cache that follows one of the engine's rules: records alone make it exact."""
        return Grade.ESTIMATED if self.unverified else Grade.EXACT

    def loaded_precision(self, model: Model) -> str:
        """Of whatever is not quantized."""
        return model.precision

    def loaded_model(self) -> Model:
        model = requantized(self.scenario.model, self.scenario.weight_precision)
        precision = PLAIN_PRECISIONS[self.loaded_precision(model)]
        if not model.quantization and FORMATS[precision].bits != FORMATS[model.precision].bits:
            model = requantized(model, precision)
        model = model if precision == model.precision else replace(model, precision=precision)
        return model if self.scenario.weights_bytes is None else resized(model, self.scenario.weights_bytes)

    @abstractmethod
    def allocate(self, workload: Workload) -> Usage:
        """Every term on every device. Charts and limits call this often, so it must be quick."""

    def speed(self, workload: Workload) -> Speed | None:
        """None if the engine does not start, or nothing supports a figure."""
        if (found := self.decode_work(workload)) is None:
            return None
        back_end, work = found
        return speed_of(work, fitted().get(back_end, CEILING), self.scenario.speed_in_force)

    def decode_work(self, workload: Workload) -> tuple[str, Work] | None:
        """The back end, and its step for the users who fit; the others wait."""
        model = self.model
        if model.task != "generate" or not model.store_counts or not model.weights_bytes:
            return None
        usage, route = self.usage(workload), self.route(workload)
        if usage.will_not_start or route is None:
            return None
        if not usage.fits and workload.batch > 1:
            held = workload.halfway() if route.is_server else workload
            running = largest(lambda batch: self.usage(held.with_batch(batch)).fits, workload.batch)
            workload = workload.with_batch(max(1, running))
            route = self.route(workload) or route
        return route.back_end, work_of(model, self._anatomy, route, workload)

    def route(self, workload: Workload) -> Route | None:
        """Where a token's weights and cache lie. Only an engine that fits them to a workload looks at it."""
        return self.fixed_route

    @cached_property
    def fixed_route(self) -> Route | None:
        """Enough for the ceiling. An engine with measurements names its back end."""
        stop = even_stop(self.model, self.hardware, self.cache, self.tensor_gpus)
        return (
            Route(stops=(stop,), tensor_gpus=self.tensor_gpus) if stop and not self.scenario.draft else None
        )

    @cached_property
    def _anatomy(self) -> Anatomy:
        return Anatomy.of(self.model)

    @cached_property
    def sharing(self) -> Sharing:
        """What becomes of a prefix that the sequences have in common."""
        return Sharing(obstacle=f"kvgui follows no sharing for {self.engine.label}")

    def facts(self, workload: Workload) -> list[Fact]:
        return []

    def log_lines(self, workload: Workload) -> list[str] | None:
        """What the engine will print about its cache as it starts; None where that is not predicted."""
        return None

    def longest_under_refusal(self) -> int:
        """The context that the engine itself suggests when it does not start, if it does."""
        return 0

    def doubts_on(self, workload: Workload) -> list[str]:
        return []

    def remarks_on(self, workload: Workload, max_sequences: int) -> list[str]:
        return []

    def counts_as_cache(self, term: Term) -> bool:
        """Whether a budget for the cache alone has to cover `term`."""
        return term.part in CACHE_PARTS

    def usage(self, workload: Workload) -> Usage:
        """Remembered, because one edit's limits and chart ask much the same as the last one's."""
        if (usage := self._usages.get(workload)) is None:
            if len(self._usages) >= _REMEMBERED_USAGES:
                self._usages.clear()
            usage = self._usages[workload] = self._usage(workload)
        return usage

    def _usage(self, workload: Workload) -> Usage:
        usage = self.allocate(workload)
        if self.hardware.is_mixed:
            usage = replace(usage, devices=[named for each in usage.devices for named in self._by_card(each)])
        if (budget_bytes := self.hardware.cache_budget_bytes) is None:
            return usage
        cards = [
            replace(card, budget_bytes=budget_bytes, terms=[t for t in card.terms if self.counts_as_cache(t)])
            if card.kind == GPU
            else card
            for card in usage.devices
        ]
        return replace(usage, devices=cards)

    def _by_card(self, device: Device) -> Iterator[Device]:
        """Cards that are loaded alike, parted where their names differ."""
        if device.kind != GPU:
            yield device
            return
        start = 0
        for cards in self.hardware.cards:
            first, end = max(start, device.first), min(start + cards.count, device.first + device.count)
            if first < end:
                yield replace(device, first=first, count=end - first, card_name=cards.gpu.short_name)
            start += cards.count

    def measured_card(self, rank: int) -> MeasuredCard:
        return self.measured.card(rank) if self.measured else MeasuredCard()

    def weights_term(self, size_bytes: int, working: Callable[[], str], as_stored: bool = True) -> Term:
        """A file's exact sizes stay exact only where the engine is known to hold them `as_stored`."""
        model, grade = self.model, self.model.weights_grade
        if grade is Grade.EXACT and not as_stored:
            grade = Grade.ESTIMATED
        below, above = _weights_margins_percent(model) if grade is Grade.ESTIMATED else (0, 0)
        margins = size_bytes * below // 100, size_bytes * above // 100
        return Term(Part.WEIGHTS, "Weights", size_bytes, working, grade, *margins, WEIGHTS_KEY)

    def weights_working(self, without: Collection[Role] = ()) -> str:
        """The whole model's weights, less the roles that the engine does not load."""
        model = self.model
        size_bytes = model.bytes_without(without)
        if model.weights_grade is Grade.GIVEN:
            return f"{size_bytes:,} B of the size typed"
        counts = model.weight_counts.items()
        parameters = sum(weight.parameters * count for weight, count in counts if weight.role not in without)
        if not parameters:
            return "unknown for a bare shape: type their size"
        drafts = ", draft layers included," if parameters > model.parameters else ""
        kind = model.quantization or model.precision.upper()
        return f"{parameters:,} parameters{drafts} × {8 * size_bytes / parameters:.4g} bits ({kind}) ÷ 8"


class Overhead(Struct, frozen=True):
    """An estimated cost and the range that it was seen in."""

    typical_bytes: int
    low_bytes: int
    high_bytes: int

    def term(self, label: str, working: Callable[[], str], key: str = "") -> Term:
        margins = self.typical_bytes - self.low_bytes, self.high_bytes - self.typical_bytes
        return Term(Part.RUNTIME, label, self.typical_bytes, working, Grade.ESTIMATED, *margins, key)
