"""The releases of vLLM that kvgui follows, and the one in which each rule came in."""

from enum import Enum, auto
from functools import cache

from kvgui.engines.protocol import release_number

RELEASES = tuple(f"0.{minor}" for minor in range(11, 37))


class Rule(Enum):
    UTILIZATION_92 = auto()
    GRAPHS_IN_BUDGET = auto()
    SAMPLER_DOES_NOT_SORT = auto()
    COMPILER_PEAKS = auto()
    LARGE_NVLINK_BUFFERS = auto()
    SIZED_AFTER_WARM_UP = auto()
    ASYNC_BY_DEFAULT = auto()
    LENGTH_CAN_BE_FITTED = auto()
    LONGROPE_STARTS_SHORT = auto()
    YARN_KEEPS_LIMIT = auto()
    LOG_COUNTS_REQUESTS = auto()
    ONE_LOG_LINE = auto()
    STATES_LIMIT_REQUESTS = auto()
    NULL_BLOCK_IS_KEPT = auto()


SINCE = {
    Rule.LONGROPE_STARTS_SHORT: "0.12",
    Rule.LARGE_NVLINK_BUFFERS: "0.12",  # logs show only that it is after 0.11 and by 0.19
    Rule.ASYNC_BY_DEFAULT: "0.14",
    Rule.LENGTH_CAN_BE_FITTED: "0.14",
    Rule.SAMPLER_DOES_NOT_SORT: "0.17",
    Rule.COMPILER_PEAKS: "0.17",  # first seen in a log of this release
    Rule.UTILIZATION_92: "0.20",
    Rule.GRAPHS_IN_BUDGET: "0.20",
    Rule.LOG_COUNTS_REQUESTS: "0.20",
    Rule.STATES_LIMIT_REQUESTS: "0.20",
    Rule.ONE_LOG_LINE: "0.28",
    Rule.NULL_BLOCK_IS_KEPT: "0.29",
    Rule.YARN_KEEPS_LIMIT: "0.30",
    Rule.SIZED_AFTER_WARM_UP: "0.34",
}


@cache
def rules_of(release: str) -> frozenset[Rule]:
    """Of a release that is followed."""
    return frozenset(
        rule for rule, since in SINCE.items() if release_number(since) <= release_number(release)
    )


def default_utilization(rules: frozenset[Rule]) -> float:
    return 1.0 if Rule.SIZED_AFTER_WARM_UP in rules else 0.92 if Rule.UTILIZATION_92 in rules else 0.9
