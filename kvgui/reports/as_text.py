"""An estimate for a terminal."""

from kvgui.domain.units import Units
from kvgui.engines.registry import command_for
from kvgui.planning.estimate import Estimate
from kvgui.reports import summary
from kvgui.reports.insights import insights
from kvgui.reports.quantizations import HEADINGS, Row, quantization_rows
from kvgui.reports.speed import speed_rows


def as_text(estimate: Estimate, units: Units) -> str:
    lines = [summary.subject(estimate), f"{summary.headline(estimate)}. {summary.reason(estimate, units)}"]
    lines += [f"Unverified: {doubt}" for doubt in estimate.unverified]
    lines += [f"Note: {remark}" for remark in estimate.remarks]
    if command := command_for(estimate.scenario):
        *before, last = summary.command_lines(command)
        if all(line.startswith("#") for line in before):
            lines += ["", *before, f"Command: {last}"]
        else:
            lines += ["", "Commands:", *(f"  {line}" for line in (*before, last))]
    if instructions := summary.instructions(estimate):
        lines.append(": ".join(instructions))
    lines += [f"Log: {line}" for line in estimate.plan.log_lines(estimate.workload) or ()]
    figures = summary.figure_rows(estimate, units)
    lines += ["", *_aligned(figures)]
    for device in estimate.usage.devices:
        terms = [
            (t.label, units.size(t.size_bytes), f"{t.working()}  [{summary.grade(estimate, t, units)}]")
            for t in device.terms
        ]
        verdict = f": {device.verdict.lower()}" if len(estimate.usage.devices) > 1 else ""
        total = ("Total", units.size(device.used_bytes), f"of {units.size(device.budget_bytes)}{verdict}")
        title = summary.device_title(estimate, device)
        lines += ["", title, *_aligned([*terms, total])]
    if steps := speed_rows(estimate):
        lines += ["", "Speed", *_aligned(steps)]
    if rows := quantization_rows(estimate.scenario, units):
        lines += ["", "Quantizations", *_quantizations(rows)]
    lines += ["", *(insight.sentence for insight in insights(estimate, units))]
    return "\n".join(map(summary.printable, lines))


def _quantizations(rows: list[Row]) -> list[str]:
    marked = [(HEADINGS, False), *((row.cells, row.current) for row in rows)]
    width = max(len(cells[0]) for cells, _ in marked)
    return [
        f"  {name:<{width}}  {size:>9}  {context:>15}  {speed:>17}  "
        f"{verdict}{'  (chosen)' if current else ''}"
        for (name, size, context, speed, verdict), current in marked
    ]


def _aligned(rows: list[tuple[str, str, str]]) -> list[str]:
    label_width, value_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    return [
        f"  {label:<{label_width}}  {value:>{value_width}}  {rest}".rstrip() for label, value, rest in rows
    ]
