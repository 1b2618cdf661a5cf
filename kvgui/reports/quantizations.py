"""The table of an engine's common quantizations, for the window and the terminal."""

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.engines.registry import engine_of
from kvgui.planning.estimate import Estimate

HEADINGS = ("Type", "File size", "Longest context", "This workload")


class Row(Struct, frozen=True):
    cells: tuple[str, str, str, str]
    verdict: Verdict
    weight_precision: str  # the one that chooses this row
    current: bool


def has_quantizations(scenario: Scenario) -> bool:
    return bool(engine_of(scenario).file_types) and scenario.model.parameters > 0


def quantization_rows(scenario: Scenario, units: Units) -> list[Row]:
    """Largest first. An open GGUF file stands for its own type, with its exact figures."""
    if not has_quantizations(scenario):
        return []
    own_type = scenario.model.gguf_type
    names = {name: name for name in engine_of(scenario).file_types if name != own_type}
    if own_type:
        names[PUBLISHED] = f"{own_type} (this file)"
    estimates = [Estimate(replace(scenario, weight_precision=name, weights_bytes=None)) for name in names]
    estimates.sort(key=lambda estimate: -estimate.model.weights_bytes)
    return [_row(names[each.scenario.weight_precision], each, scenario, units) for each in estimates]


def _row(name: str, estimate: Estimate, current: Scenario, units: Units) -> Row:
    verdict, context = estimate.usage.verdict, f"{estimate.max_context:,}" if estimate.max_context else "none"
    cells = name, units.size(estimate.model.weights_bytes), context, verdict.value
    return Row(cells, verdict, estimate.scenario.weight_precision, estimate.scenario == current)
