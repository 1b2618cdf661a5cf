"""How each engine allocates what a model stores."""

from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from kvgui.domain.precision import AUTO, FORMATS
from kvgui.domain.scenario import EngineName, Scenario
from kvgui.domain.workload import Workload
from kvgui.engines.base import Plan
from kvgui.engines.formula import FormulaPlan
from kvgui.engines.llama_cpp.plan import LlamaCppPlan
from kvgui.engines.transformers import TransformersPlan
from kvgui.engines.vllm.plan import VllmPlan

ENGINES: dict[EngineName, type[Plan]] = {
    "formula": FormulaPlan,
    "transformers": TransformersPlan,
    "vllm": VllmPlan,
    "llama.cpp": LlamaCppPlan,
}


def plan_for(scenario: Scenario) -> Plan:
    """The plan that all scenarios share which differ only in workload."""
    return _cached_plan(replace(scenario, workload=Workload()))


@lru_cache(maxsize=64)
def _cached_plan(scenario: Scenario) -> Plan:
    return ENGINES[scenario.engine](scenario)


def with_settings(scenario: Scenario, **changes: Any) -> Scenario:
    """Changes to the settings of the scenario's own engine."""
    field = ENGINES[scenario.engine].settings_field
    return replace(scenario, **{field: replace(getattr(scenario, field), **changes)})


def switch_engine(scenario: Scenario, engine: EngineName) -> Scenario:
    """Keep the model and workload, and the nearest cache precision that the new engine has."""
    precision, offered = scenario.cache_precision, ENGINES[engine].cache_precisions
    if precision not in offered:
        bits = FORMATS[precision].bits if precision in FORMATS else 16
        near = (name for name in offered if name in FORMATS and abs(FORMATS[name].bits - bits) <= 0.5)
        precision = AUTO if bits == 16 else next(near, AUTO)
    return replace(scenario, engine=engine, cache_precision=precision)
