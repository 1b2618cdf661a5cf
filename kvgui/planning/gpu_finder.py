"""The fewest GPUs of a kind that hold a scenario, and how the engine would spread it over them."""

from bisect import bisect_left
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.hardware import CPU, Gpu
from kvgui.domain.inputs import MAX_BYTES
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import Units, ceil_div
from kvgui.domain.usage import Verdict
from kvgui.engines.registry import tactics_for
from kvgui.engines.trial import Layout, Trial

# What was tried on other cards. Those that hold the same bytes when endless are of one kind.
Precedents = dict[tuple[int, ...], dict[Layout, Trial]]


class Finding(Struct, frozen=True):
    gpu: Gpu
    fewest: tuple[Layout, Trial] | None = None
    safe_count: int | None = None  # where the fewest are tight
    obstacle: str = ""  # where no number will do


def stands_alone(gpu: Gpu) -> bool:
    return bool(gpu.unified_ram_bytes) or gpu.architecture == CPU or "laptop" in gpu.name.casefold()


def layout_words(layout: Layout, scenario: Scenario) -> str:
    if layout.count == 1:
        return "One GPU"
    return tactics_for(scenario).layout_name(layout) or f"Split by {'layer' if layout.stages > 1 else 'head'}"


def unfitted(scenario: Scenario) -> tuple[Scenario, list[str]]:
    """The scenario on one bare card, and the names of what had been fitted to a particular machine."""
    tactics = tactics_for(scenario)
    bare, found = tactics.unfitted(scenario)
    return tactics.laid_out(bare, Layout()), [name for name, given in found.items() if given]


def moved(scenario: Scenario, gpu: Gpu) -> Scenario:
    bare, _ = unfitted(scenario)
    return replace(bare, hardware=bare.hardware.with_gpu(gpu))


def tuned(scenario: Scenario, layout: Layout) -> Trial:
    """Laid out, with the limit on running requests adjusted where that alone is the obstacle."""
    return _with_batch_limit(Trial(tactics_for(scenario).laid_out(scenario, layout)))


def _with_batch_limit(trial: Trial) -> Trial:
    if trial.usage.fits or trial.fullest.free_bytes < 0:
        return trial
    other = tactics_for(trial.scenario).for_batch(trial)
    return Trial(other) if other else trial


def find(
    scenario: Scenario,
    gpu: Gpu,
    units: Units = Units.BINARY,
    least_speed: float | None = None,
    precedents: Precedents | None = None,
) -> Finding:
    """`least_speed` is in tokens a second for each user. Cards of one scenario may share `precedents`."""
    search = Search(moved(scenario, gpu), precedents)
    finding = _fewest(search, units)
    if least_speed and finding.fewest and not _reaches(finding.fewest[1], least_speed):
        return _fast_enough(search, finding.fewest, least_speed)
    return finding


def _fewest(search: "Search", units: Units) -> Finding:
    gpu, fewest = search.scenario.hardware.gpu, None
    for layout, trial in search.fitting():
        if trial.safe and fewest and fewest[0].count < layout.count:
            return Finding(gpu, fewest, layout.count)
        if trial.safe:
            return Finding(gpu, (layout, trial))
        fewest = fewest or (layout, trial)
        search.wants_safe = True
    return Finding(gpu, fewest, obstacle="" if fewest else search.obstacle(units))


def _reaches(trial: Trial, least_speed: float) -> bool:
    """An unknown speed rules nothing out."""
    return trial.speed is None or trial.speed.tokens_per_s >= least_speed


def _fast_enough(search: "Search", fewest: tuple[Layout, Trial], least_speed: float) -> Finding:
    """Wider layouts read less on each GPU, and replicas serve fewer users each."""
    scenario, tactics = search.scenario, search.tactics
    trials = {fewest[0]: fewest[1]}

    def will_do(layout: Layout) -> bool:
        if layout not in trials:
            trials[layout] = tuned(scenario, layout)
        return trials[layout].held_by_gpus and _reaches(trials[layout], least_speed)

    best: Layout | None = None
    for base in search.layouts():
        if base.replicas > 1 or base.stages > fewest[0].stages:  # further stages only take turns
            continue
        most_gpus = best.count - 1 if best else search.most
        all_times = range(2, min(scenario.workload.batch, most_gpus // base.count) + 1)
        if search.endless.plan.model.experts > 1:  # replicas may share them out, which must come out even
            steps = [tactics.replicated(base, times) for times in all_times if times.bit_count() == 1]
        else:
            steps = [tactics.replicated(base, times) for times in all_times]
        layouts = [step for step in (base, *steps) if step and fewest[0].count <= step.count <= most_gpus]
        if layouts and will_do(layouts[-1]):
            best = layouts[bisect_left(layouts, True, key=will_do)]
    if best:
        return Finding(scenario.hardware.gpu, (best, trials[best]))
    fastest = max(trial.speed.tokens_per_s for trial in trials.values() if trial.held_by_gpus and trial.speed)
    return Finding(scenario.hardware.gpu, obstacle=f"Too slow: {fastest:,.1f} tokens a second at best.")


class Search:
    """Through the layouts for the scenario's own card, smallest first."""

    def __init__(self, scenario: Scenario, precedents: Precedents | None = None) -> None:
        self.scenario, self.tactics, hardware = scenario, tactics_for(scenario), scenario.hardware
        budget_bytes = hardware.cache_budget_bytes
        endless = replace(hardware.with_vram(MAX_BYTES), cache_budget_bytes=budget_bytes and MAX_BYTES)
        # What one endless card cannot run, no number of real ones can; what it holds bounds their number.
        self.endless = tuned(self.tactics.on_endless_card(replace(scenario, hardware=endless)), Layout())
        self._room_bytes = budget_bytes or hardware.card_bytes
        self.least = ceil_div(self.endless.divisible_bytes, self._room_bytes)
        self.most = 1 if stands_alone(hardware.gpu) else self.tactics.most_gpus
        self.wants_safe = False  # once set, layouts that are sure to be tight may be passed over
        self._last: Trial | None = None
        self._tried: dict[Layout, Trial] = {}
        if precedents is not None and self.tactics.smaller_cards_need_no_less:
            kind = tuple(term.size_bytes for term in self.endless.fullest.terms)
            self._tried = precedents.setdefault(kind, {})

    def fitting(self) -> Iterator[tuple[Layout, Trial]]:
        if not self.endless.usage.fits or self.least > self.most:
            return
        for layout in self.layouts():
            if layout.count < self._least_for(layout):
                continue
            if (known := self._precedent(layout)) and self._rules_out(known):
                self._last = known
                continue
            self._last = _with_batch_limit(self._try(layout))
            if self._last.held_by_gpus:
                yield layout, self._last

    def layouts(self) -> Iterator[Layout]:
        return self.tactics.layouts(self.scenario, self.endless.plan.model, self.most)

    def offers(self, layout: Layout) -> bool:
        times = layout.replicas * layout.copies
        return layout.count <= self.most and any(
            layout in (base, self.tactics.replicated(base, times)) for base in self.layouts()
        )

    def obstacle(self, units: Units) -> str:
        """Why `fitting` found nothing."""
        usage, last = self.endless.usage, self._last
        if not usage.fits:
            return usage.will_not_start or usage.held_back or "The host’s RAM is too small."
        if self.most == 1:
            needed = units.size(self.endless.fullest.used_bytes)
            return f"Needs {needed}, and this machine takes no second GPU."
        if last:
            room_bytes = min(last.fullest.budget_bytes, self._room_bytes)
            if (cache_bytes := last.fullest.bytes_of(CACHE_PARTS)) > room_bytes:
                count = last.scenario.hardware.count
                return f"Even with {count} GPUs, each holds {units.size(cache_bytes)} of cache."
            if (runtime_bytes := last.fullest.bytes_of({Part.RUNTIME})) > room_bytes:
                return f"The runtime alone takes {units.size(runtime_bytes)} on a GPU."
        if self.least > self.most:
            return f"No layout of up to {self.most} GPUs holds it."
        layouts = list(self.layouts())
        widest = max((layout for layout in layouts if layout.replicas == 1), key=lambda layout: layout.count)
        if 2 * widest.count <= self.most and (refusals := self._refusals_beyond(widest)):
            return f"Too large for {widest.count}, and no wider split starts. {refusals}"
        return f"No layout of up to {layouts[-1].count} GPUs holds it."

    def _refusals_beyond(self, widest: Layout) -> str:
        """On endless cards, where memory cannot be the cause."""
        wider = replace(widest, stages=2 * widest.stages), replace(widest, tensor=2 * widest.tensor)
        refusals = [tuned(self.endless.scenario, layout).usage.will_not_start for layout in wider]
        return " ".join(dict.fromkeys(filter(None, refusals))) if all(refusals) else ""

    def _least_for(self, layout: Layout) -> int:
        """Each stage replicates what a single one does."""
        if layout.count < self.least or layout.stages == 1 or layout.tensor == 1:
            return self.least
        stage = replace(layout, stages=1)
        one = self._precedent(stage) or self._try(stage)
        return ceil_div(one.divisible_bytes, max(1, min(one.fullest.budget_bytes, self._room_bytes)))

    def _try(self, layout: Layout) -> Trial:
        self._tried[layout] = Trial(self.tactics.laid_out(self.scenario, layout))
        return self._tried[layout]

    def _precedent(self, layout: Layout) -> Trial | None:
        """The same layout on a card of this kind that is at least as large."""
        known = self._tried.get(layout)
        is_large_enough = known and known.scenario.hardware.card_bytes >= self.scenario.hardware.card_bytes
        return known if is_large_enough else None

    def _rules_out(self, known: Trial) -> bool:
        if known.scenario.hardware.cache_budget_bytes:
            return False
        if any(card.used_bytes > self._room_bytes for card in known.usage.cards):
            return True
        could_be_tuned = not known.usage.fits or known.usage.may_not_start
        if not self.wants_safe or could_be_tuned:
            return False
        cards = (replace(card, budget_bytes=self._room_bytes) for card in known.usage.cards)
        return any(card.verdict is not Verdict.FITS for card in cards)
