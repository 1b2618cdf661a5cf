"""The scenarios to set side by side: the pinned ones, or the current one varied in one respect."""

from collections.abc import Iterable
from functools import lru_cache
from string import ascii_uppercase

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.scenario import MAX_PINNED, Profile, Scenario
from kvgui.domain.usage import Verdict
from kvgui.engines.registry import ENGINES, switch_engine
from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis
from kvgui.planning.sweep import Sweep, extent, sweep

CURRENT = "Current"
FEW_CURVES = 5


class Column(Struct, frozen=True):
    label: str
    scenario: Scenario
    estimate: Estimate | None
    problem: str = ""  # why there is no estimate


def why_not_pin(profile: Profile, scenario: Scenario) -> str:
    if scenario in profile.pinned:
        return f"This scenario is already pinned as {ascii_uppercase[profile.pinned.index(scenario)]}."
    if len(profile.pinned) >= MAX_PINNED:
        return f"A profile holds {MAX_PINNED} pinned scenarios; unpin one first."
    return ""


def pin(profile: Profile, scenario: Scenario) -> Profile:
    if reason := why_not_pin(profile, scenario):
        raise InputError(reason)
    return replace(profile, pinned=(*profile.pinned, scenario))


def unpin(profile: Profile, scenario: Scenario) -> Profile:
    return replace(profile, pinned=tuple(other for other in profile.pinned if other != scenario))


def with_pins(current: Estimate, pinned: Iterable[Scenario]) -> list[Column]:
    return _beside(current, zip(ascii_uppercase, pinned, strict=False))


def across_engines(current: Estimate) -> list[Column]:
    others = [name for name in ENGINES if name != current.scenario.engine]
    return _beside(current, ((ENGINES[name].label, switch_engine(current.scenario, name)) for name in others))


def across_precisions(current: Estimate) -> list[Column]:
    """Those of the same size are shown once, and none that would stop a working engine from starting."""
    scenario, starts = current.scenario, not current.usage.will_not_start
    others = [name for name in current.plan.engine.cache_precisions if name != scenario.cache_precision]
    distinct: dict[tuple[int, Verdict], Column] = {}
    for column in _beside(current, ((name, replace(scenario, cache_precision=name)) for name in others)):
        if (estimate := column.estimate) and not (starts and estimate.usage.will_not_start):
            distinct.setdefault((estimate.kv_bytes, estimate.usage.verdict), column)
    return list(distinct.values())


def common_extent(columns: list[Column], axis: Axis) -> int:
    """Among many curves, the few that reach furthest would crowd the others into a corner."""
    estimates = [column.estimate for column in columns if column.estimate]
    ends = sorted(extent(estimate, axis) for estimate in estimates)
    if len(ends) <= FEW_CURVES:
        return ends[-1]
    furthest_workload = max(axis.value_of(estimate.workload) for estimate in estimates)
    return next((end for end in ends[len(ends) // 2 :] if end >= furthest_workload), ends[-1])


def curves(columns: list[Column], axis: Axis) -> list[Sweep | None]:
    """One for each column, all over the same range."""
    end = common_extent(columns, axis)
    return [_cached_sweep(column.estimate, axis, end) if column.estimate else None for column in columns]


def _beside(current: Estimate, others: Iterable[tuple[str, Scenario]]) -> list[Column]:
    return [Column(CURRENT, current.scenario, current), *(_column(*other) for other in others)]


@lru_cache(maxsize=64)
def _column(label: str, scenario: Scenario) -> Column:
    try:
        return Column(label, scenario, Estimate(scenario))
    except InputError as error:
        return Column(label, scenario, None, str(error))


_cached_sweep = lru_cache(maxsize=256)(sweep)
