"""A chart's data for a spreadsheet: the charted device’s exact figures, on a grid and at the workload."""

import csv
import io

from kvgui.domain.stores import Part
from kvgui.planning.compare import Column, common_extent
from kvgui.planning.limits import Axis
from kvgui.planning.sweep import device_at
from kvgui.reports import summary

STEPS = 64
_NAMES = ("Scenario", "Model", "Engine", "Hardware", "Device", "Context (tokens)", "Batch (sequences)")
_FORMULA_STARTS = ("=", "+", "-", "@")


def as_csv(columns: list[Column], axis: Axis) -> str:
    end = common_extent(columns, axis)
    step = max(1, end // STEPS)
    points = [
        (column.label, estimate, axis.moved(estimate.workload, value), device_at(estimate, axis, value))
        for column in columns
        if (estimate := column.estimate)
        for value in sorted({*range(step, end + 1, step), axis.value_of(estimate.workload)})
    ]
    held = {part for *_, device in points for part in device.bytes_by_part()}
    parts = [part for part in Part if part in held]
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*_NAMES, *(f"{name} (bytes)" for name in (*parts, "Total", "Budget")), "Verdict"])
    for label, estimate, workload, device in points:
        names = (label, estimate.model.name, summary.engine_name(estimate), estimate.scenario.hardware.label)
        writer.writerow(
            [
                *map(_text, (*names, summary.device_name(estimate, device))),
                *(workload.context, workload.batch),
                *(device.bytes_of({part}) for part in parts),
                *(device.used_bytes, device.budget_bytes, estimate.plan.usage(workload).verdict.value),
            ]
        )
    return text.getvalue()


def _text(name: str) -> str:
    """A spreadsheet must not take a name for a formula, even if it splits cells at semicolons."""
    pieces = summary.printable(name).split(";")
    return ";".join(
        f"'{piece}" if piece.lstrip(' "').startswith(_FORMULA_STARTS) else piece for piece in pieces
    )
