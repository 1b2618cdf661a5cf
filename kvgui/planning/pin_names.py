"""Names for scenarios that nobody has named: as few words as tell each from the others."""

from collections.abc import Sequence

from kvgui.domain.precision import AUTO
from kvgui.domain.quantization import PUBLISHED, WEIGHT_PRECISIONS
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import counted
from kvgui.engines.registry import engine_of


def telling_name(scenario: Scenario, others: Sequence[Scenario], tie_breaker: str) -> str:
    """`tie_breaker` is added where another scenario differs only in its finer settings."""
    rivals = [_traits(other) for other in others if other != scenario]
    words = []
    for place, trait in enumerate(_traits(scenario)):
        alike = [rival for rival in rivals if rival[place] == trait]
        if len(alike) < len(rivals):
            words.append(trait)
        rivals = alike
    if rivals:
        words.append(tie_breaker)
    return ", ".join(words) or scenario.model.name


def cache_name(scenario: Scenario) -> str:
    precision = scenario.cache_precision
    if precision == AUTO:
        return "Default cache"
    return f"{engine_of(scenario).cache_precisions.get(precision, precision)} cache"


def _traits(scenario: Scenario) -> tuple[str, ...]:
    """The most telling first."""
    weights = scenario.weight_precision
    return (
        scenario.model.name,
        engine_of(scenario).label,
        scenario.hardware.label,
        cache_name(scenario),
        "Published weights" if weights == PUBLISHED else f"{WEIGHT_PRECISIONS[weights]} weights",
        counted(scenario.workload.context, "token"),
        counted(scenario.workload.batch, "sequence"),
    )
