"""The few smallest changes that make a scenario fit. The engine has passed each of them."""

from collections.abc import Iterator
from itertools import combinations, islice

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.scenario import Scenario
from kvgui.domain.speed import Speed
from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.engines.registry import tactics_for
from kvgui.engines.trial import Change, Remedy, Trial
from kvgui.planning.remedies import batch, cache_precision, context, gpus, weight_precision
from kvgui.readers.files import Progress, unwatched

MOST_ADVICE = 3
_FIRST_STEPS = 8


class Advice(Struct, frozen=True):
    changes: tuple[Change, ...]  # each made on top of the one before
    verdict: Verdict
    saved_bytes: int  # on the fullest GPU
    free_bytes: int
    speed: Speed | None = None  # afterwards

    @property
    def scenario(self) -> Scenario:
        return self.changes[-1].scenario

    @property
    def title(self) -> str:
        first, *rest = (change.title for change in self.changes)
        return " and ".join([first, *map(_in_mid_sentence, rest)])

    @property
    def rank(self) -> tuple[bool, float]:
        return self.verdict is not Verdict.FITS, sum(change.pain for change in self.changes)

    def gain(self, units: Units) -> str:
        per_gpu = " per GPU" if self.scenario.hardware.count > 1 else ""
        free = f"{units.size(self.free_bytes)} free"
        if self.verdict is Verdict.TIGHT:
            free = "still tight"
        if self.saved_bytes > 0:
            return f"Saves {units.size(self.saved_bytes)}{per_gpu}; {free}"
        return f"Runs, {free}" if self.verdict is Verdict.TIGHT else f"Leaves {free}{per_gpu}"

    @property
    def cost(self) -> str:
        costs = list(dict.fromkeys(change.cost for change in self.changes if change.cost))
        if all(change.bits for change in self.changes):  # both cost accuracy, and the worse loss is told
            costs = [min(self.changes, key=lambda change: change.bits or 0).cost]
        if self.speed is None and any(change.slows for change in self.changes):
            costs.append("speed")
        return f"Costs {' and '.join(costs)}" if costs else ""


def _in_mid_sentence(title: str) -> str:
    """`Context of 512` loses its capital; `FP8 cache` keeps its own."""
    return title[0].lower() + title[1:] if title[1].islower() else title


def advise(scenario: Scenario, progress: Progress = unwatched) -> list[Advice]:
    """Best first; nothing if it fits already, or if no two changes are enough."""
    now = Trial(scenario)
    if now.safe:
        return []
    tactics = tactics_for(scenario)
    stepped = (*tactics.tunings, cache_precision, weight_precision, context, batch)
    singles = {remedy: _mildest(now, now, remedy) for remedy in (*stepped, gpus, *tactics.searches)}
    found = list(filter(None, singles.values()))
    if sum(advice.verdict is Verdict.FITS for advice in found) < MOST_ADVICE:
        too_weak = [
            remedy for remedy, advice in singles.items() if not advice or advice.verdict is not Verdict.FITS
        ]
        found += _pairs(now, too_weak, stepped, progress)
    distinct: dict[Scenario, Advice] = {}
    for advice in sorted(found, key=lambda advice: advice.rank):
        if not any(_adds_nothing(advice, better) for better in distinct.values()):
            distinct.setdefault(advice.scenario, advice)
    best = list(distinct.values())[:MOST_ADVICE]
    return [replace(advice, speed=Trial(advice.scenario).speed) for advice in best]


def _adds_nothing(advice: Advice, better: Advice) -> bool:
    """It makes the other's changes and more, for the same verdict."""
    made, enough = ({change.title for change in each.changes} for each in (advice, better))
    return enough < made and advice.verdict is better.verdict


def _pairs(
    now: Trial, remedies: list[Remedy], stepped: tuple[Remedy, ...], progress: Progress
) -> Iterator[Advice]:
    """For each two remedies, their least painful steps that are enough together. A search comes second."""
    firsts = {
        remedy: [(change, Trial(change.scenario)) for change in islice(remedy(now), _FIRST_STEPS)]
        for remedy in remedies
        if remedy in stepped
    }
    pairs = list(combinations(remedies, 2))
    for done, (first, second) in enumerate(pairs):
        progress(done / len(pairs))
        steps = firsts.get(first, [])
        found = (_mildest(now, trial, second, change) for change, trial in steps)
        best = min(filter(None, found), key=lambda advice: advice.rank, default=None)
        if best and first in tactics_for(now.scenario).tunings and second in (context, batch):
            best = _retuned(now, first, best.changes[-1])
        if best:
            yield best


def _retuned(now: Trial, tuning: Remedy, cut: Change) -> Advice | None:
    """A setting that is sized for the workload must follow the cut in it, not come before."""
    smaller = replace(now.scenario, workload=cut.scenario.workload)
    return _mildest(now, Trial(smaller), tuning, replace(cut, scenario=smaller))


def _mildest(now: Trial, start: Trial, remedy: Remedy, *made: Change) -> Advice | None:
    """The first step that fits safely; failing that, the first that fits at all where nothing did."""
    tight = None
    for change in remedy(start):
        trial = Trial(change.scenario)
        if not trial.usage.fits or set(trial.plan.unverified) - set(now.plan.unverified):
            continue
        saved_bytes = now.fullest.used_bytes - trial.fullest.used_bytes
        advice = Advice((*made, change), trial.usage.verdict, saved_bytes, trial.fullest.free_bytes)
        if trial.safe:
            return advice
        if now.usage.verdict is not Verdict.TIGHT and not start.usage.fits:
            tight = tight or advice
    return tight
