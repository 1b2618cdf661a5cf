"""What a scenario asks, as labelled values."""

from typing import Any

from kvgui.domain.inputs import Input, Quantity, inputs
from kvgui.domain.precision import AUTO
from kvgui.domain.quantization import WEIGHT_PRECISIONS
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.engines import ENGINES


def general_inputs(scenario: Scenario, units: Units) -> dict[str, str]:
    """An input that was left alone is empty."""
    engine, hardware, workload = ENGINES[scenario.engine], scenario.hardware, scenario.workload
    caches = {AUTO: "Automatic"} | engine.cache_precisions
    mix = ", ".join(f"{group.count:,} × {group.tokens:,}" for group in workload.lengths)
    sizes = {
        "Weights size": scenario.weights_bytes,
        "VRAM": hardware.vram_bytes,
        "Cache budget": hardware.cache_budget_bytes,
        "Host RAM": hardware.host_ram_bytes,
    }
    return {
        "Model": scenario.model.name,
        "Engine": engine.label,
        "GPU": hardware.label,
        "Context": f"{workload.context:,}",
        "Batch": f"{workload.batch:,}",
        "Lengths": mix * (len(workload.lengths) > 1),
        "Cache precision": caches.get(scenario.cache_precision, scenario.cache_precision),
        "Weight precision": WEIGHT_PRECISIONS[scenario.weight_precision],
        **{label: "" if size is None else units.size(size, 4) for label, size in sizes.items()},
        "Measurements": "from a log" * bool(scenario.measurements),
    }


def engine_settings(scenario: Scenario, units: Units, changed_only: bool = False) -> dict[str, str]:
    settings = getattr(scenario, ENGINES[scenario.engine].settings_field)
    owner: type = type(settings)
    return {
        spec.label: _spelled(spec, getattr(settings, name), units)
        for name, spec in inputs(owner).items()
        if not changed_only or getattr(settings, name) != spec.default
    }


def given_inputs(scenario: Scenario, units: Units) -> dict[str, str]:
    """Enough to enter the scenario again."""
    found = general_inputs(scenario, units) | engine_settings(scenario, units, changed_only=True)
    return {label: text for label, text in found.items() if text}


def _spelled(spec: Input, value: Any, units: Units) -> str:
    if value is None:
        return spec.unset
    if isinstance(value, bool):
        return "on" if value else "off"
    if spec.quantity is Quantity.BYTES:
        return units.size(value, 4)
    return f"{value:,}" if isinstance(value, int) else str(value)
