"""Scenarios side by side, for the Compare page and the exports. Differences are from the first column."""

import re
from functools import lru_cache

from msgspec import Struct

from kvgui.domain.units import Units, significant
from kvgui.domain.usage import Verdict
from kvgui.planning.compare import Column
from kvgui.planning.estimate import Estimate
from kvgui.reports import summary
from kvgui.reports.inputs import given_inputs, stated_inputs

VERDICT, BLANK = "Verdict", "–"
MARKS = "Bold differs from the first column, which is the current scenario"
_WORD = re.compile(r"\w+(?:[.,]\d+)*")


class Value(Struct, frozen=True):
    text: str = BLANK
    exact: object = None  # two values that are written alike may still differ
    detail: str = ""
    verdict: Verdict | None = None
    scales: bool = False  # its ratio to the first column's is worth a glance


class Cell(Struct, frozen=True):
    text: str
    differs: bool  # from the first column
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
        """What sets one column apart, less what its name already says."""
        name = _words(self.columns[index].label)
        cells = {label: row[index].text for label, row in self.inputs.items()}
        unsaid = {label: text for label, text in cells.items() if text != BLANK and _words(text) not in name}
        return ", ".join(f"{label}: {text}" for label, text in unsaid.items())


def compare(columns: list[Column], units: Units) -> Comparison:
    given, asked, answered = zip(*(_described(column, units) for column in columns), strict=True)
    chosen = {label for labels in given for label in labels}  # settings that nobody touched say nothing
    inputs = {label: cells for label, cells in _rows(asked).items() if label in chosen}
    shared = {label: cells[0].text for label, cells in inputs.items() if not any(c.differs for c in cells)}
    differing = {label: cells for label, cells in inputs.items() if label not in shared}
    return Comparison(columns, differing, _rows(answered), shared)


def _words(text: str) -> str:
    """Spaced so that only whole words match: a batch of 1 is not said by “Llama 3.1”."""
    return f" {' '.join(_WORD.findall(text.lower()))} "


def _rows(columns: tuple[dict[str, Value], ...]) -> dict[str, list[Cell]]:
    labels, missing = dict.fromkeys(label for column in columns for label in column), Value()
    rows = {label: [column.get(label, missing) for column in columns] for label in labels}
    return {
        label: [_cell(value, row[0]) for value in row]
        for label, row in rows.items()
        if any(value.text != BLANK for value in row)
    }


def _cell(value: Value, first: Value) -> Cell:
    text, differs = value.text, (value.text, value.exact) != (first.text, first.exact)
    if value.scales and isinstance(value.exact, int) and isinstance(first.exact, int) and first.exact:
        ratio = significant(value.exact / first.exact)
        if ratio not in ("0", "1"):
            text += f" ({ratio}×)"
    return Cell(text, differs, value.detail, value.verdict)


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
    def size(size_bytes: int, where: str, scales: bool = False) -> Value:
        text = units.size(size_bytes).replace("-", "−")
        return Value(text, size_bytes, f"{size_bytes:,} bytes {where}", scales=scales)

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
        "KV cache": size(estimate.kv_bytes, "in all", scales=True),
        "Recurrent state": size(estimate.state_bytes, "in all") if estimate.state_bytes else Value(),
        sequences.label: Value(sequences.value, estimate.max_sequences, sequences.detail),
        context.label: Value(context.value, estimate.max_context, context.detail),
        speed.label: Value(speed.value, estimate.speed and estimate.speed.tokens_per_s, speed.detail),
        "Memory used": size(device.used_bytes, where),
        "Budget": size(device.budget_bytes, where),
    }
