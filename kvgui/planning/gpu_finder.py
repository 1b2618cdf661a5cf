"""The fewest GPUs of a kind that hold a scenario, and how the engine would spread it over them."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.hardware import CPU, Gpu
from kvgui.domain.inputs import MAX_BYTES
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import Units, ceil_div
from kvgui.engines.registry import tactics_for
from kvgui.engines.trial import Layout, Trial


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


def find(scenario: Scenario, gpu: Gpu, units: Units = Units.BINARY) -> Finding:
    scenario, _ = unfitted(scenario)
    search = Search(replace(scenario, hardware=scenario.hardware.with_gpu(gpu)))
    fewest = None
    for layout, trial in search.fitting():
        if trial.safe and fewest and fewest[0].count < layout.count:
            return Finding(gpu, fewest, layout.count)
        if trial.safe:
            return Finding(gpu, (layout, trial))
        fewest = fewest or (layout, trial)
    return Finding(gpu, fewest, obstacle="" if fewest else search.obstacle(units))


class Search:
    """Through the layouts for the scenario's own card, smallest first."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.tactics, hardware = scenario, tactics_for(scenario), scenario.hardware
        budget_bytes = hardware.cache_budget_bytes
        endless = replace(hardware.with_vram(MAX_BYTES), cache_budget_bytes=budget_bytes and MAX_BYTES)
        # What one endless card cannot run, no number of real ones can; what it holds bounds their number.
        self.endless = self._tuned(
            self.tactics.on_endless_card(replace(scenario, hardware=endless)), Layout()
        )
        self.least = ceil_div(self.endless.divisible_bytes, budget_bytes or hardware.card_bytes)
        self.most = 1 if stands_alone(hardware.gpu) else self.tactics.most_gpus
        self._last: Trial | None = None

    def fitting(self) -> Iterator[tuple[Layout, Trial]]:
        if not self.endless.usage.fits or self.least > self.most:
            return
        least_by_stage: dict[Layout, int] = {}
        for layout in self.layouts():
            if layout.count < self.least:
                continue
            if layout.stages > 1 and layout.tensor > 1:  # each stage replicates what a single one does
                if (stage := replace(layout, stages=1)) not in least_by_stage:
                    one = Trial(self.tactics.laid_out(self.scenario, stage))
                    least_by_stage[stage] = ceil_div(one.divisible_bytes, max(1, one.fullest.budget_bytes))
                if layout.count < least_by_stage[stage]:
                    continue
            self._last = self._tuned(self.scenario, layout)
            if self._last.held_by_gpus:
                yield layout, self._last

    def layouts(self) -> Iterator[Layout]:
        return self.tactics.layouts(self.scenario, self.endless.plan.model, self.most)

    def obstacle(self, units: Units) -> str:
        """Why `fitting` found nothing."""
        usage, last = self.endless.usage, self._last
        if not usage.fits:
            return usage.will_not_start or usage.held_back or "The host’s RAM is too small."
        if self.most == 1:
            needed = units.size(self.endless.fullest.used_bytes)
            return f"Needs {needed}, and this machine takes no second GPU."
        if last and (cache_bytes := last.fullest.bytes_of(CACHE_PARTS)) > last.fullest.budget_bytes:
            return f"Even with {last.scenario.hardware.count}, each holds {units.size(cache_bytes)} of cache."
        if last and (runtime_bytes := last.fullest.bytes_of({Part.RUNTIME})) > last.fullest.budget_bytes:
            return f"The runtime alone takes {units.size(runtime_bytes)} on a GPU."
        return f"No layout of up to {self.most} holds it."

    def _tuned(self, scenario: Scenario, layout: Layout) -> Trial:
        """With the limit on running requests adjusted, where that alone is the obstacle."""
        trial = Trial(self.tactics.laid_out(scenario, layout))
        if (
            not trial.usage.fits
            and trial.fullest.free_bytes >= 0
            and (other := self.tactics.for_batch(trial))
        ):
            return Trial(other)
        return trial
