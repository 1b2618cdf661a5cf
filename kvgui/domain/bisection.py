"""The one search behind every limit."""

from bisect import bisect_left
from collections.abc import Callable


def largest(holds: Callable[[int], bool], ceiling: int) -> int:
    """The largest n up to `ceiling` for which `holds`, or 0; once false, it must stay false."""
    if holds(ceiling):
        return ceiling
    return bisect_left(range(1, ceiling), True, key=lambda n: not holds(n)) if holds(1) else 0


def largest_near(holds: Callable[[int], bool], ceiling: int, guess: int) -> int:
    """As `largest`, in two calls if the guess is right: it strides away from there, doubling its step."""
    low, high = 0, ceiling + 1  # it holds up to the one, and fails from the other
    probe, step = max(1, min(guess, ceiling)), 1
    while low < probe < high:
        if holds(probe):
            low, probe = probe, min(probe + step, ceiling)
        else:
            high, probe = probe, max(probe - step, 1)
        step *= 2
    return low + bisect_left(range(low + 1, high), True, key=lambda n: not holds(n))
