"""A chart's data for a spreadsheet: exact figures, on a grid and at the workload."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.workload import Workload
from kvgui.planning.compare import CURRENT, Column
from kvgui.planning.compare_lines import View, chart_range, line
from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis
from kvgui.planning.sweep import device_at, speed_sweep
from kvgui.reports import summary

STEPS = 64
_NAMES = ("Scenario", "Model", "Engine", "Hardware")
_WORKLOAD = ("Context (tokens)", "Batch (sequences)")
_FORMULA_STARTS = ("=", "+", "-", "@")


class _Row(NamedTuple):
    label: str
    estimate: Estimate
    workload: Workload
    device: str
    sizes: dict[Part, int]
    budget_bytes: int = 0


def memory_csv(columns: list[Column], view: View, parts: frozenset[Part] = frozenset(Part)) -> str:
    """The fullest device of each scenario. With only some `parts`, there is no budget to set them against."""
    rows = []
    for label, estimate, value in _points(columns, view):
        device = device_at(estimate, view.axis, value)
        sizes = {part: device.bytes_of({part}) for part in parts}
        workload = view.axis.moved(estimate.workload, value)
        rows.append(
            _Row(label, estimate, workload, summary.device_name(estimate, device), sizes, device.budget_bytes)
        )
    return _sizes_table(rows, with_budget=Part.WEIGHTS in parts)


def cache_csv(columns: list[Column], view: View) -> str:
    """Each scenario's cache on all its devices together."""
    rows = []
    for label, estimate, value in _points(columns, view):
        workload = view.axis.moved(estimate.workload, value)
        usage = estimate.plan.usage(workload)
        sizes = {part: usage.total_bytes({part}) for part in CACHE_PARTS}
        rows.append(_Row(label, estimate, workload, "All", sizes))
    return _sizes_table(rows, with_budget=False)


def speed_csv(estimate: Estimate, axis: Axis) -> str:
    rates = (f"{name} (tokens/s)" for name in ("One user", "Low", "High", "All users"))
    lines: list[Sequence[object]] = [(*_NAMES, *_WORKLOAD, *rates, "Basis", "Verdict")]
    for value, speed in speed_sweep(estimate, axis).items():
        workload = axis.moved(estimate.workload, value)
        figures = (speed.tokens_per_s, speed.low, speed.high, speed.total_tokens_per_s)
        lines.append(
            [
                *_names(CURRENT, estimate),
                *(workload.context, workload.batch),
                *(round(figure, 2) for figure in figures),
                "Bandwidth ceiling" if speed.is_ceiling else "Estimate",
                estimate.plan.usage(workload).verdict.value,
            ]
        )
    return _written(lines)


def _points(columns: list[Column], view: View) -> list[tuple[str, Estimate, int]]:
    start, end = chart_range(columns, view)
    step = max(1, end // STEPS)

    def values(estimate: Estimate) -> Iterable[int]:
        if view.logarithmic:
            return line(estimate, view, start, end)
        return sorted({*range(step, end + 1, step), end, view.axis.value_of(estimate.workload)})

    return [
        (column.label, column.estimate, value)
        for column in columns
        if column.estimate
        for value in values(column.estimate)
    ]


def _sizes_table(rows: list[_Row], with_budget: bool) -> str:
    parts = [part for part in Part if any(row.sizes.get(part) for row in rows)]
    sizes = [*parts, "Total", "Budget"] if with_budget else [*parts, "Total"]
    lines: list[Sequence[object]] = [
        (*_NAMES, "Device", *_WORKLOAD, *(f"{name} (bytes)" for name in sizes), "Verdict")
    ]
    for row in rows:
        estimate, workload = row.estimate, row.workload
        cells: list[object] = [*_names(row.label, estimate), _text(row.device)]
        cells += [workload.context, workload.batch, *(row.sizes[part] for part in parts)]
        cells.append(sum(row.sizes.values()))
        if with_budget:
            cells.append(row.budget_bytes)
        lines.append([*cells, estimate.plan.usage(workload).verdict.value])
    return _written(lines)


def _names(label: str, estimate: Estimate) -> list[str]:
    names = (label, estimate.model.name, summary.engine_name(estimate), estimate.scenario.hardware.label)
    return [_text(name) for name in names]


def _written(lines: list[Sequence[object]]) -> str:
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(lines)
    return text.getvalue()


def _text(name: str) -> str:
    """A spreadsheet must not take a name for a formula, even if it splits cells at semicolons."""
    pieces = summary.printable(name).split(";")
    return ";".join(
        f"'{piece}" if piece.lstrip(' "').startswith(_FORMULA_STARTS) else piece for piece in pieces
    )
