"""The most sequences and the longest context that fit, found by asking the plan."""

from bisect import bisect_left
from collections.abc import Callable
from enum import StrEnum

from kvgui.domain.workload import Workload
from kvgui.engines.base import Plan


class Axis(StrEnum):
    """The two ways in which a workload grows."""

    CONTEXT = "Context"
    BATCH = "Batch"

    def value_of(self, workload: Workload) -> int:
        return workload.context if self is Axis.CONTEXT else workload.batch

    def moved(self, workload: Workload, value: int) -> Workload:
        return workload.with_context(value) if self is Axis.CONTEXT else workload.with_batch(value)

    def ceiling(self, plan: Plan) -> int:
        return plan.context_limit if self is Axis.CONTEXT else plan.sequence_limit


def largest(holds: Callable[[int], bool], ceiling: int) -> int:
    """The largest n up to `ceiling` for which `holds`, or 0; once false, it must stay false."""
    if holds(ceiling):
        return ceiling
    return bisect_left(range(1, ceiling), True, key=lambda n: not holds(n)) if holds(1) else 0


def limit(plan: Plan, workload: Workload, axis: Axis) -> int:
    """The furthest that `workload` can go along `axis` and still fit."""
    return largest(lambda value: plan.usage(axis.moved(workload, value)).fits, axis.ceiling(plan))
