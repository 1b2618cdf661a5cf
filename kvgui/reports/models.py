"""The table of the models that a machine can run, for the window and the terminal."""

from kvgui.domain.hardware import ASSUMED_RAM_KIND, Hardware
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.units import Units
from kvgui.engines.trial import Trial
from kvgui.planning.model_finder import Found
from kvgui.reports.speed import rate

HEADINGS = ("Model", "Parameters", "Type", "Weights", "Tokens/s", "Context", "Verdict")
MODEL, PARAMETERS, TYPE, WEIGHTS, SPEED, CONTEXT, FIT = range(len(HEADINGS))
FIGURES = (PARAMETERS, WEIGHTS, SPEED, CONTEXT)
NO_JUDGEMENT = "kvgui does not judge quality: larger is not always better."


def cell(found: Found, column: int, units: Units, brief: bool = False) -> str:
    candidate, trial = found.candidate, found.trial
    if column == MODEL:
        return f"{candidate.title} · {candidate.kept_by}" if candidate.kept_by else candidate.title
    if column == PARAMETERS:
        billions = candidate.parameters / 1e9
        return f"{billions:,.0f} B" if billions >= 100 else f"{billions:.1f} B"
    if trial is None:
        return found.obstacle if column == FIT else ""
    if column == TYPE:
        return weight_type(trial)
    if column == WEIGHTS:
        return units.size(trial.plan.model.weights_bytes)
    if column == SPEED:
        return _speed(found)
    return f"{found.max_context:,}" if column == CONTEXT else _fit(trial, found.in_ram, brief)


def weight_type(trial: Trial) -> str:
    model, precision = trial.plan.model, trial.scenario.weight_precision
    if precision != PUBLISHED:
        return precision.upper()
    return model.gguf_type or model.quantization or model.precision.upper()


def _speed(found: Found) -> str:
    if (speed := found.speed) is None:
        return "–"
    if speed.is_ceiling:
        return f"≤ {rate(speed.tokens_per_s)}"
    return f"{rate(speed.low)}–{rate(speed.high)}"


def _fit(trial: Trial, in_ram: str, brief: bool) -> str:
    words = verdict = trial.usage.verdict.value
    if in_ram and brief:
        words = "Offloads" if trial.safe else verdict
    elif in_ram:
        words = f"{in_ram} in RAM" if trial.safe else f"{verdict}, {in_ram} in RAM"
    return f"{words}, unverified" if doubts(trial) else words


def doubts(trial: Trial) -> list[str]:
    return [*trial.plan.unverified, *trial.plan.doubts_on(trial.scenario.workload)]


def assumed_ram(hardware: Hardware, units: Units) -> list[str]:
    """What the rows that lie partly in RAM rest on, where the user has not said."""
    if hardware.gpu.unified_ram_bytes:
        return []
    lines = []
    if not hardware.host.ram_bytes:
        lines.append(f"Assumes {units.size(hardware.host_bytes)} of RAM; give yours with --host-ram.")
    if not hardware.host.bandwidth_gb_s:
        lines.append(f"Assumes that the RAM is {ASSUMED_RAM_KIND}; give its GB/s with --host-bandwidth.")
    return lines


def as_table(rows: list[Found], units: Units) -> list[str]:
    table = [HEADINGS, *(tuple(cell(row, column, units) for column in range(len(HEADINGS))) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  ".join(
            text.rjust(widths[column]) if column in FIGURES else text.ljust(widths[column])
            for column, text in enumerate(cells)
        ).rstrip()
        for cells in table
    ]
