"""Round numbers for the chart's axes."""

from kvgui.domain.units import Units, significant
from kvgui.planning.limits import Axis

_K_TOKENS, _M_TOKENS = 2**10, 2**20
_STEPS = [digit * 10.0**power for power in range(-3, 16) for digit in (1, 2, 5)]


def size_ticks(top_bytes: int, units: Units, most: int) -> dict[float, str]:
    """Bytes and their labels, all in one unit, with at most `most` steps."""
    name, scale = units.unit_for(top_bytes // 2)
    top = top_bytes / scale
    step = round_step(top, most)
    sizes = [index * step for index in range(int(top / step) + 1)]
    return {size * scale: f"{significant(size, 4)} {name}" if size else "0" for size in sizes}


def percent_ticks(top: int, whole: int, most: int) -> dict[float, str]:
    """Heights up to `top` and their labels, where `whole` is 100%."""
    percent = 100 * top / whole
    step = round_step(percent, most)
    return {n * step * whole / 100: f"{significant(n * step)}%" for n in range(int(percent / step) + 1)}


def decimal_ticks(end: int, most: int) -> dict[int, str]:
    """Whole multiples of 1, 2 or 5 times a power of ten, from 0 up to `end`."""
    return {value: f"{value:,}" for value in range(0, end + 1, max(1, int(round_step(end, most))))}


def count_ticks(axis: Axis, end: int, most: int) -> dict[int, str]:
    """Multiples of a power of two, up to `end`."""
    step = 1
    while step * most < end:
        step *= 2
    return {value: count_label(axis, value) for value in (1, *range(step, end + 1, step))}


def round_step(top: float, most: int) -> float:
    return next(step for step in _STEPS if top / step <= most)


def count_label(axis: Axis, value: int) -> str:
    if axis is Axis.CONTEXT:
        if value >= _M_TOKENS and value % (_M_TOKENS // 4) == 0:  # quarters are short: 1.25M
            return f"{value / _M_TOKENS:,g}M"
        if value % _K_TOKENS == 0:
            return f"{value // _K_TOKENS:,}k"
    return f"{value:,}"
