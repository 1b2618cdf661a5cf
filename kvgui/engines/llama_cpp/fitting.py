"""How much of a model the GPUs can take."""

from collections.abc import Callable

from kvgui.domain.bisection import largest_near
from kvgui.domain.scenario import Scenario
from kvgui.domain.usage import Verdict
from kvgui.engines.llama_cpp.placement import slot_count
from kvgui.engines.registry import plan_for, with_settings


def with_most_layers(scenario: Scenario) -> Scenario | None:
    """As many layers on the GPUs as fit; None if no number does."""
    slots = slot_count(scenario.model)
    layers = _most_held(lambda count: with_settings(scenario, n_gpu_layers=count), slots)
    return _if_fitting(with_settings(scenario, n_gpu_layers=None if layers == slots else layers))


def with_fewest_cpu_experts(scenario: Scenario) -> Scenario | None:
    """Every layer on the GPUs, and as few layers' experts in the host's RAM as that takes."""
    layers, offloaded = len(scenario.model.layers), with_settings(scenario, n_gpu_layers=None)
    kept = _most_held(lambda count: with_settings(offloaded, n_cpu_moe=layers - count), layers)
    return _if_fitting(with_settings(offloaded, n_cpu_moe=layers - kept))


def _most_held(keeping: Callable[[int], Scenario], most: int) -> int:
    """Layers are nearly alike, so the search starts where a line through its two ends meets the budget."""
    if _cards_hold(keeping(most)):
        return most
    if not _cards_hold(keeping(1)):
        return 0
    least_bytes, most_bytes = _shortfall_bytes(keeping(1)), _shortfall_bytes(keeping(most))
    guess = 1 + (most - 1) * -least_bytes // max(1, most_bytes - least_bytes)
    return largest_near(lambda count: _cards_hold(keeping(count)), most, guess)


def _shortfall_bytes(scenario: Scenario) -> int:
    return max(card.shortfall_bytes for card in plan_for(scenario).usage(scenario.workload).cards)


def _cards_hold(scenario: Scenario) -> bool:
    """Even at the top of the estimate's range: running out while loading costs more than one layer does."""
    return all(card.verdict is Verdict.FITS for card in plan_for(scenario).usage(scenario.workload).cards)


def _if_fitting(scenario: Scenario) -> Scenario | None:
    return scenario if _cards_hold(scenario) and plan_for(scenario).usage(scenario.workload).fits else None
