"""What a scenario asks, as labelled values."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from kvgui.domain.inputs import Input, Quantity, inputs
from kvgui.domain.precision import AUTO
from kvgui.domain.quantization import WEIGHT_PRECISIONS
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.engines.registry import engine_of


class Stated(Struct, frozen=True):
    label: str
    text: str  # empty where the input is not in use
    exact: object = None  # two values that are written alike may still differ
    is_default: bool = False  # a setting that nobody touched


def stated_inputs(scenario: Scenario, units: Units) -> list[Stated]:
    return [*_general(scenario, units), *_settings(scenario, units)]


def given_inputs(scenario: Scenario, units: Units) -> dict[str, str]:
    """Enough to enter the scenario again."""
    return {one.label: one.text for one in stated_inputs(scenario, units) if one.text and not one.is_default}


def _general(scenario: Scenario, units: Units) -> list[Stated]:
    def size(label: str, size_bytes: int | None) -> Stated:
        return Stated(label, "" if size_bytes is None else units.size(size_bytes, 4))

    engine, hardware, workload = engine_of(scenario), scenario.hardware, scenario.workload
    caches = {AUTO: "Automatic"} | engine.cache_precisions
    mix = ", ".join(f"{group.count:,} × {group.tokens:,}" for group in workload.lengths)
    return [
        Stated("Model", scenario.model.name, scenario.model),
        Stated("Engine", f"{engine.label} {engine.settings(scenario).release}".strip()),
        Stated("GPU", hardware.label),
        Stated("Context", f"{workload.context:,}", workload.context),
        Stated("Batch", f"{workload.batch:,}", workload.batch),
        Stated("Lengths", mix if len(workload.lengths) > 1 else ""),
        Stated("Response", f"{workload.response_tokens:,}" if workload.response_tokens else ""),
        Stated("Shared prefix", f"{workload.prefix_tokens:,}" if workload.prefix_tokens else ""),
        Stated("Cache precision", caches.get(scenario.cache_precision, scenario.cache_precision)),
        Stated("Weight precision", WEIGHT_PRECISIONS[scenario.weight_precision]),
        size("Weights size", scenario.weights_bytes),
        size("VRAM", hardware.smallest.vram_bytes),
        size("Cache budget", hardware.cache_budget_bytes),
        size("Host RAM", hardware.host.ram_bytes),
        Stated("Draft model", scenario.draft.name if scenario.draft else "", scenario.draft),
        Stated(
            "Adapters", f"{adapters.count} of rank {adapters.rank}" if (adapters := scenario.adapters) else ""
        ),
        Stated("Measurements", "from a log" if engine.measurements(scenario) else "", scenario.measured),
    ]


def _settings(scenario: Scenario, units: Units) -> Iterator[Stated]:
    engine = engine_of(scenario)
    settings = engine.settings(scenario)
    for name, spec in inputs(engine.settings_type).items():
        value = getattr(settings, name)
        yield Stated(spec.label, _spelled(spec, value, units), is_default=value == spec.default)


def _spelled(spec: Input, value: Any, units: Units) -> str:
    if value is None:
        return spec.unset
    if isinstance(value, bool):
        return "on" if value else "off"
    if spec.quantity is Quantity.BYTES:
        return units.size(value, 4)
    return f"{value:,}" if isinstance(value, int) else str(value)
