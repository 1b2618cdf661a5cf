"""How each engine allocates what a model stores."""

from functools import lru_cache

from msgspec.structs import replace

from kvgui.domain.scenario import EngineName, Scenario
from kvgui.domain.workload import Workload
from kvgui.engines.base import Plan
from kvgui.engines.formula import FormulaPlan

ENGINES: dict[EngineName, type[Plan]] = {"formula": FormulaPlan}


def plan_for(scenario: Scenario) -> Plan:
    """The plan that all scenarios share which differ only in workload."""
    return _cached_plan(replace(scenario, workload=Workload()))


@lru_cache(maxsize=64)
def _cached_plan(scenario: Scenario) -> Plan:
    return ENGINES[scenario.engine](scenario)
