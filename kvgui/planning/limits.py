"""The most sequences and the longest context that fit, found by asking the plan."""

from enum import StrEnum

from kvgui.domain.bisection import largest
from kvgui.domain.workload import Workload
from kvgui.engines.plan import Plan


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


def limit(plan: Plan, workload: Workload, axis: Axis) -> int:
    """The furthest that `workload` can go along `axis` and still fit."""
    return largest(lambda value: plan.usage(axis.moved(workload, value)).fits, axis.ceiling(plan))
