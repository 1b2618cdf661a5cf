"""The lines of a comparison's chart: what is drawn, over which range, and its points."""

from functools import lru_cache

from msgspec import Struct

from kvgui.domain.stores import CACHE_PARTS
from kvgui.planning.compare import Column
from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis
from kvgui.planning.sweep import device_at, extent, sweep

FEW_CURVES = 5
_LEAST_END = 8
_EVEN_STEPS = 32
_LOG_DOUBLINGS = 10  # so that a chart which ends at 1M tokens begins at 1k

Line = dict[int, int]  # bytes by context or batch, rising


class View(Struct, frozen=True):
    axis: Axis = Axis.CONTEXT
    cache_alone: bool = False  # on all devices together; otherwise all that the fullest device holds
    logarithmic: bool = False


def chart_range(columns: list[Column], view: View) -> tuple[int, int]:
    estimates = [column.estimate for column in columns if column.estimate]
    workloads = [view.axis.value_of(estimate.workload) for estimate in estimates]
    ends = sorted(extent(estimate, view.axis) for estimate in estimates)
    if view.cache_alone:  # no budget to run into, so the lines end at the sizes that were asked for
        end = max(_LEAST_END, *workloads)
    elif len(ends) <= FEW_CURVES:
        end = ends[-1]
    else:  # the few that reach furthest would crowd the others into a corner
        end = next((end for end in ends[len(ends) // 2 :] if end >= max(workloads)), ends[-1])
    if not view.logarithmic:
        return 1, end
    return max(1, min(_power_of_two(end) >> _LOG_DOUBLINGS, *workloads)), end


def line(estimate: Estimate, view: View, start: int, end: int) -> Line:
    if not (view.cache_alone or view.logarithmic):
        return _memory_line(estimate, view.axis, end)
    reach = _power_of_two(end)  # the steps stay put while the workload is edited, and so stay cached
    if view.logarithmic:
        steps = [round(2 ** (half / 2)) for half in range(2 * reach.bit_length())]
    else:
        steps = list(range(0, reach, max(1, reach // _EVEN_STEPS)))
    values = {start, end, view.axis.value_of(estimate.workload), *steps}
    return {value: bytes_at(estimate, view, value) for value in sorted(values) if start <= value <= end}


@lru_cache(maxsize=2048)
def bytes_at(estimate: Estimate, view: View, value: int) -> int:
    if view.cache_alone:
        return estimate.plan.usage(view.axis.moved(estimate.workload, value)).total_bytes(CACHE_PARTS)
    return device_at(estimate, view.axis, value).used_bytes


@lru_cache(maxsize=256)
def _memory_line(estimate: Estimate, axis: Axis, end: int) -> Line:
    curve = sweep(estimate, axis, end)
    parts = curve.bytes_by_part.values()
    return {value: sum(sizes[place] for sizes in parts) for place, value in enumerate(curve.values)}


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
