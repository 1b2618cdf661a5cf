"""Scenarios side by side, for the Compare tab and the exports. Differences are from the first column."""

from functools import lru_cache

from msgspec import Struct

from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.planning.compare import Column
from kvgui.planning.estimate import Estimate
from kvgui.reports import summary
from kvgui.reports.inputs import given_inputs, stated_inputs

VERDICT, BLANK = "Verdict", "–"
MARKS = "▲ more, ▼ less, ≠ other than Current"


class Value(Struct, frozen=True):
    text: str = BLANK
    exact: object = None  # two values that are written alike may still differ
    detail: str = ""
    verdict: Verdict | None = None


class Cell(Struct, frozen=True):
    text: str
    mark: str  # empty where the value is the first column's
    detail: str = ""
    verdict: Verdict | None = None


class Comparison(Struct, frozen=True):
    columns: list[Column]
    inputs: dict[str, list[Cell]]  # only those that differ
    results: dict[str, list[Cell]]
    shared: dict[str, str]  # the inputs that all have in common

    @property
    def rows(self) -> dict[str, list[Cell]]:
        return self.inputs | self.results

    @property
    def shared_words(self) -> str:
        return " · ".join(f"{label}: {text}" for label, text in self.shared.items())

    def description(self, index: int) -> str:
        """What sets one column apart."""
        cells = {label: row[index].text for label, row in self.inputs.items()}
        return " · ".join(f"{label}: {text}" for label, text in cells.items() if text != BLANK)


def compare(columns: list[Column], units: Units) -> Comparison:
    given, asked, answered = zip(*(_described(column, units) for column in columns), strict=True)
    chosen = {label for labels in given for label in labels}  # settings that nobody touched say nothing
    inputs = {label: cells for label, cells in _rows(asked).items() if label in chosen}
    shared = {label: cells[0].text for label, cells in inputs.items() if not any(c.mark for c in cells)}
    differing = {label: cells for label, cells in inputs.items() if label not in shared}
    return Comparison(columns, differing, _rows(answered), shared)


def _rows(columns: tuple[dict[str, Value], ...]) -> dict[str, list[Cell]]:
    labels, missing = dict.fromkeys(label for column in columns for label in column), Value()
    rows = {label: [column.get(label, missing) for column in columns] for label in labels}
    return {
        label: [Cell(v.text, _mark(v, row[0]), v.detail, v.verdict) for v in row]
        for label, row in rows.items()
        if any(value.text != BLANK for value in row)
    }


def _mark(value: Value, first: Value) -> str:
    if (
        isinstance(value.exact, int | float)
        and isinstance(first.exact, int | float)
        and value.exact != first.exact
    ):
        return "▲" if value.exact > first.exact else "▼"
    return "≠" if (value.text, value.exact) != (first.text, first.exact) else ""


@lru_cache(maxsize=64)
def _described(column: Column, units: Units) -> tuple[set[str], dict[str, Value], dict[str, Value]]:
    scenario = column.scenario
    asked = {
        one.label: Value(one.text, one.exact) if one.text else Value()
        for one in stated_inputs(scenario, units)
    }
    invalid = {VERDICT: Value("Invalid", None, column.problem, Verdict.WILL_NOT_START)}
    answered = _results(column.estimate, units) if column.estimate else invalid
    return set(given_inputs(scenario, units)), asked, answered


def _results(estimate: Estimate, units: Units) -> dict[str, Value]:
    def size(size_bytes: int, where: str) -> Value:
        return Value(units.size(size_bytes).replace("-", "−"), size_bytes, f"{size_bytes:,} bytes {where}")

    device, (_, sequences, context, speed) = estimate.usage.tightest, summary.key_figures(estimate, units)
    where = f"on {summary.device_name(estimate, device)}"
    doubts = "\n".join(estimate.unverified)
    return {
        VERDICT: Value(
            summary.brief_verdict(estimate.usage),
            None,
            summary.reason(estimate, units),
            estimate.usage.verdict,
        ),
        "Doubts": Value("Unverified", None, doubts) if doubts else Value(),
        "Headroom": size(device.free_bytes, where),
        "KV cache": size(estimate.kv_bytes, "in all"),
        sequences.label: Value(sequences.value, estimate.max_sequences, sequences.detail),
        context.label: Value(context.value, estimate.max_context, context.detail),
        speed.label: Value(speed.value, estimate.speed and estimate.speed.tokens_per_s, speed.detail),
        "Memory used": size(device.used_bytes, where),
        "Budget": size(device.budget_bytes, where),
    }
