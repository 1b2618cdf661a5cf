"""For every card, the fewest GPUs that serve a scenario, with their speed and cost: worded and sorted."""

from collections.abc import Iterable, Iterator
from math import inf
from typing import Annotated, Self

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.hardware import CPU, Gpu
from kvgui.domain.inputs import declare, input_of
from kvgui.domain.scenario import Scenario
from kvgui.domain.speed import Speed
from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.engines.registry import tactics_for
from kvgui.engines.trial import Layout
from kvgui.planning.cost import Cost, cost_of
from kvgui.planning.gpu_finder import Finding, Precedents, find, layout_words
from kvgui.reports.cost import money
from kvgui.reports.speed import rate
from kvgui.storage.gpu_specs import Market, specs_of
from kvgui.storage.gpus import shortlist
from kvgui.storage.library import user_gpus

HEADINGS = (
    "Card",
    "Usable",
    "GPUs",
    "Headroom",
    "Tokens/s",
    "Price/h",
    "A month",
    "1M tokens",
    "Layout",
    "Verdict",
)
CARD, USABLE, COUNT, HEADROOM, SPEED, PRICE, MONTH, TOKENS_COST, LAYOUT, VERDICT = range(len(HEADINGS))
FIGURES = (USABLE, COUNT, HEADROOM, SPEED, PRICE, MONTH, TOKENS_COST)
NOTHING = "–"

LEAST_SPEED = input_of(
    "least_speed",
    Annotated[
        float,
        declare(
            "Least speed",
            "Tokens a second that each user must get; it may take more GPUs than memory does.",
            between=(0, 100_000),
            unset="Any speed",
        ),
    ]
    | None,
    None,
)


class GpuRow(Struct, frozen=True):
    gpu: Gpu
    cells: dict[int, str]  # by column
    figures: dict[int, float]
    scenario: Scenario | None = None  # None where no number will do
    obstacle: str = ""  # which says why
    layout: Layout | None = None
    safe_count: int | None = None
    verdict: Verdict = Verdict.DOES_NOT_FIT
    doubts: tuple[str, ...] = ()
    speed: Speed | None = None
    cost: Cost | None = None

    @property
    def market(self) -> Market | None:
        specs = specs_of(self.gpu)
        return specs.market if specs else None

    def matches(self, words: str, market: Market | None = None) -> bool:
        if market and self.market is not market:
            return False
        text = " ".join((self.gpu.name, self.cells.get(VERDICT, ""))).casefold()
        return all(word in text or word in text.replace(" ", "") for word in words.casefold().split())

    def priced(self, price: float | None) -> Self:
        if price is None or self.layout is None:
            return self
        cost = cost_of(price, self.layout.count, self.speed)
        figures = {PRICE: price, MONTH: cost.per_month}
        cells = {PRICE: money(price), MONTH: money(cost.per_month), TOKENS_COST: NOTHING}
        if cost.per_million_tokens is not None:
            figures[TOKENS_COST] = cost.per_million_tokens
            cells[TOKENS_COST] = ("≥ " if cost.is_floor else "") + money(cost.per_million_tokens)
        return replace(self, cells=self.cells | cells, figures=self.figures | figures, cost=cost)


def compared_gpus(scenario: Scenario) -> list[Gpu]:
    """The scenario's own may be a rarer or detected one, or one that came with the profile."""
    gpus = dict.fromkeys((*user_gpus(), *shortlist(), scenario.hardware.gpu))
    return [gpu for gpu in gpus if gpu.architecture != CPU]


def gpu_rows(
    scenario: Scenario, gpus: Iterable[Gpu], units: Units, least_speed: float | None = None
) -> Iterator[GpuRow]:
    """Largest first: those need the fewest GPUs, and what they cannot hold rules much out for the rest."""
    precedents: Precedents = {}
    for gpu in sorted(gpus, key=lambda gpu: -gpu.memory_bytes):
        yield _row(find(scenario, gpu, units, least_speed, precedents), scenario, units)


def ordered(rows: Iterable[GpuRow], column: int = COUNT, descending: bool = False) -> list[GpuRow]:
    """Rows with nothing in the column come last in either direction. Of equals, the faster comes first."""

    def usual_order(row: GpuRow) -> tuple[float, float, int]:
        return row.figures.get(COUNT, inf), -row.figures.get(SPEED, 0), row.gpu.memory_bytes

    def key(row: GpuRow) -> tuple[float, str]:
        return (row.figures[column], "") if column in FIGURES else (0, row.cells[column].casefold())

    having: list[GpuRow] = []
    lacking: list[GpuRow] = []
    for row in sorted(rows, key=usual_order):
        has_it = column in (row.figures if column in FIGURES else row.cells)
        (having if has_it else lacking).append(row)
    return [*sorted(having, key=key, reverse=descending), *lacking]


def _row(finding: Finding, asked: Scenario, units: Units) -> GpuRow:
    gpu = finding.gpu
    cells = {CARD: gpu.short_name, USABLE: units.size(gpu.memory_bytes)}
    figures: dict[int, float] = {USABLE: gpu.memory_bytes}
    if not finding.fewest:
        return GpuRow(gpu, cells | {COUNT: NOTHING, HEADROOM: NOTHING}, figures, obstacle=finding.obstacle)
    layout, trial = finding.fewest
    words, verdict, doubts = layout_words(layout, asked), trial.usage.verdict, tuple(trial.plan.unverified)
    if raised := tactics_for(asked).batch_limit_words(asked, trial.scenario):
        words += f", {raised}"
    mark = f"{verdict}; {finding.safe_count} are safe" if finding.safe_count else verdict.value
    if doubts:
        mark += ", unverified"
    free_bytes = trial.fullest.free_bytes
    cells |= {COUNT: str(layout.count), HEADROOM: units.size(free_bytes), SPEED: NOTHING}
    cells |= {LAYOUT: words, VERDICT: mark}
    figures |= {COUNT: layout.count, HEADROOM: free_bytes}
    if speed := trial.speed:
        cells[SPEED] = ("≤ " if speed.is_ceiling else "") + rate(speed.tokens_per_s)
        figures[SPEED] = speed.tokens_per_s
    return GpuRow(gpu, cells, figures, trial.scenario, "", layout, finding.safe_count, verdict, doubts, speed)
