"""The table of llama.cpp's common quantizations, for the window and the terminal."""

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.planning.estimate import Estimate
from kvgui.planning.local import Quantized, by_quantization

HEADINGS = ("Type", "File size", "Longest context", "This workload")


class Row(Struct, frozen=True):
    cells: tuple[str, str, str, str]
    verdict: Verdict
    weight_precision: str  # the one that chooses this row
    current: bool


def has_quantizations(scenario: Scenario) -> bool:
    return scenario.engine == "llama.cpp" and scenario.model.parameters > 0


def quantization_rows(scenario: Scenario, units: Units) -> list[Row]:
    """Largest first. An open GGUF file stands for its own type, with its exact figures."""
    if not has_quantizations(scenario):
        return []
    found = {one.name: (one, one.name) for one in by_quantization(scenario)}
    if scenario.model.quantization.startswith("GGUF "):
        name = scenario.model.quantization.removeprefix("GGUF ")
        file = Estimate(replace(scenario, weight_precision=PUBLISHED, weights_bytes=None))
        found[name] = (
            Quantized(name, file.model.weights_bytes, file.max_context, file.usage.verdict),
            PUBLISHED,
        )
    return [
        Row(
            (
                one.name + " (this file)" * (precision == PUBLISHED),
                units.size(one.weights_bytes),
                f"{one.max_context:,}" if one.max_context else "none",
                one.verdict.value,
            ),
            one.verdict,
            precision,
            scenario.weights_bytes is None and scenario.weight_precision == precision,
        )
        for one, precision in sorted(found.values(), key=lambda pair: -pair[0].weights_bytes)
    ]
