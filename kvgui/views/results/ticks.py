"""Round numbers for the chart's axes."""

from kvgui.domain.units import Units, significant
from kvgui.planning.limits import Axis

_STEPS = [digit * 10.0**power for power in range(-3, 16) for digit in (1, 2, 5)]


def size_ticks(top_bytes: int, units: Units, most: int) -> dict[float, str]:
    """Bytes and their labels, all in one unit, with at most `most` steps."""
    name, scale = units.unit_for(top_bytes // 2)
    top = top_bytes / scale
    step = next(step for step in _STEPS if top / step <= most)
    sizes = [index * step for index in range(int(top / step) + 1)]
    return {size * scale: f"{significant(size, 4)} {name}" if size else "0" for size in sizes}


def percent_ticks(top: int, whole: int, most: int) -> dict[float, str]:
    """Heights up to `top` and their labels, where `whole` is 100%."""
    percent = 100 * top / whole
    step = next(step for step in _STEPS if percent / step <= most)
    return {n * step * whole / 100: f"{significant(n * step)}%" for n in range(int(percent / step) + 1)}


def count_ticks(axis: Axis, end: int, most: int) -> dict[int, str]:
    """Multiples of a power of two, up to `end`."""
    step = 1 << ((end - 1) // most).bit_length()
    return {value: _label(axis, value) for value in (1, *range(step, end + 1, step))}


def _label(axis: Axis, value: int) -> str:
    if axis is Axis.CONTEXT:
        for suffix, scale in (("M", 2**20), ("k", 2**10)):
            if value % scale == 0:
                return f"{value // scale:,}{suffix}"
    return f"{value:,}"
