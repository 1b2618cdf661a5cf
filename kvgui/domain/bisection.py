"""The one search behind every limit."""

from bisect import bisect_left
from collections.abc import Callable


def largest(holds: Callable[[int], bool], ceiling: int) -> int:
    """The largest n up to `ceiling` for which `holds`, or 0; once false, it must stay false."""
    if holds(ceiling):
        return ceiling
    return bisect_left(range(1, ceiling), True, key=lambda n: not holds(n)) if holds(1) else 0
