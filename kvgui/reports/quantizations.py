"""The table of an engine's common quantizations, for the window and the terminal."""

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import Part
from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.domain.weights import Role
from kvgui.engines.registry import engine_of, tactics_for
from kvgui.planning.estimate import Estimate
from kvgui.reports.speed import speed_words
from kvgui.reports.summary import brief_verdict

HEADINGS = ("Type", "File size", "Longest context", "Speed", "This workload")


class Row(Struct, frozen=True):
    cells: tuple[str, str, str, str, str]
    verdict: Verdict
    weights_bytes: int
    scenario: Scenario  # what choosing this row gives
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
    asked = [replace(scenario, weight_precision=name, weights_bytes=None) for name in names]
    rows = [_row(names[each.weight_precision], each, each == scenario, units) for each in asked]
    return sorted(rows, key=lambda row: -row.weights_bytes)


def _may_fit_offloaded(estimate: Estimate) -> bool:
    """Offloading moves weights, and drops at most a second copy of the embeddings."""
    usage = estimate.usage
    least_bytes = usage.total_bytes({Part.WEIGHTS}) - estimate.model.bytes_by_role.get(Role.EMBEDDING, 0)
    return not usage.fits and least_bytes <= sum(each.budget_bytes * each.count for each in usage.devices)


def _row(name: str, asked: Scenario, is_current: bool, units: Units) -> Row:
    estimate = Estimate(asked)
    if _may_fit_offloaded(estimate) and (offloaded := tactics_for(asked).offloaded(asked)):
        estimate = Estimate(offloaded)
    weights_bytes, context = estimate.model.weights_bytes, estimate.max_context
    cells = (
        name,
        units.size(weights_bytes),
        f"{context:,}" if context else "none",
        speed_words(estimate.speed if estimate.usage.fits else None),
        brief_verdict(estimate.usage),
    )
    return Row(cells, estimate.usage.verdict, weights_bytes, estimate.scenario, is_current)
