"""Memory and speed against context or batch, for the chart."""

from msgspec import Struct

from kvgui.domain.speed import Speed
from kvgui.domain.stores import Part
from kvgui.domain.usage import Device
from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis

_FLAT_WITHIN = 0.002  # of the chart's height: about one pixel
_FINEST_STEPS = 256
_SPEED_STEPS = 16


class Sweep(Struct, frozen=True):
    """Straight lines between the points follow the engine to about a pixel."""

    axis: Axis
    values: list[int]
    bytes_by_part: dict[Part, list[int]]  # in stacking order
    budget_bytes: int


def device_at(estimate: Estimate, axis: Axis, value: int) -> Device:
    """The card or host that decides the verdict now, as it would be with `axis` at `value`."""
    devices = estimate.plan.usage(axis.moved(estimate.workload, value)).devices
    return devices[estimate.usage.devices.index(estimate.usage.tightest)]


def extent(estimate: Estimate, axis: Axis) -> int:
    """A power of two that shows the present value and, unless it is far away, the limit."""
    current, reach = axis.value_of(estimate.workload), estimate.limit(axis)
    if reach < axis.ceiling(estimate.plan):
        reach += reach // 8 + 1
    furthest = max(current + current // 8, min(reach, 64 * current), 8)
    return 1 << (furthest - 1).bit_length()


def sweep(estimate: Estimate, axis: Axis, end: int | None = None) -> Sweep:
    """Memory is nearly piecewise linear, so points are spent only where it bends."""
    end = end or extent(estimate, axis)
    devices = {value: device_at(estimate, axis, value) for value in (1, end)}
    tolerance_bytes = _FLAT_WITHIN * max(devices[end].used_bytes, devices[end].budget_bytes)
    spans = [(1, end)]
    while spans:
        low, high = spans.pop()
        if high - low <= max(1, end // _FINEST_STEPS):
            continue
        middle = (low + high) // 2
        devices[middle] = device_at(estimate, axis, middle)
        start, rise = devices[low].used_bytes, devices[high].used_bytes - devices[low].used_bytes
        if abs(devices[middle].used_bytes - start - rise * (middle - low) / (high - low)) > tolerance_bytes:
            spans += [(low, middle), (middle, high)]
    values = sorted(devices)
    sizes = [devices[value].bytes_by_part() for value in values]
    stacked = {part: [size.get(part, 0) for size in sizes] for part in sizes[-1]}
    return Sweep(axis, values, stacked, estimate.usage.tightest.budget_bytes)


def speed_sweep(estimate: Estimate, axis: Axis) -> dict[int, Speed]:
    """By rising value: even steps, the present value and the limit. Empty if there is no speed now."""
    if estimate.speed is None:
        return {}
    end, current = extent(estimate, axis), axis.value_of(estimate.workload)
    step = max(1, end // _SPEED_STEPS)
    values = {1, *range(step, end + 1, step), max(1, min(end, estimate.limit(axis)))}
    reachable = [value for value in values if value <= max(current, axis.ceiling(estimate.plan))]
    speeds = {value: estimate.plan.speed(axis.moved(estimate.workload, value)) for value in reachable}
    speeds[current] = estimate.speed
    return {value: speed for value in sorted(speeds) if (speed := speeds[value])}
