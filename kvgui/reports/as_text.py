"""An estimate for a terminal."""

from kvgui.domain.units import Units
from kvgui.launch.commands import command_for
from kvgui.planning.estimate import Estimate
from kvgui.reports import summary


def as_text(estimate: Estimate, units: Units) -> str:
    lines = [summary.subject(estimate), f"{summary.headline(estimate)}. {summary.reason(estimate, units)}"]
    lines += [f"Unverified: {doubt}" for doubt in estimate.unverified]
    lines += [f"Note: {remark}" for remark in estimate.remarks]
    if command := command_for(estimate.scenario):
        lines += ["", f"Command: {command}"]
    lines += [f"Log: {line}" for line in estimate.plan.log_lines(estimate.workload)]
    figures = [(figure.label, figure.value, figure.detail) for figure in summary.key_figures(estimate, units)]
    figures += [(fact.label, summary.fact_value(fact, units), fact.help) for fact in estimate.facts]
    lines += ["", *_aligned(figures)]
    for device in estimate.usage.devices:
        terms = [
            (term.label, units.size(term.size_bytes), f"{term.working()}  [{summary.grade(term, units)}]")
            for term in device.terms
        ]
        total = ("Total", units.size(device.used_bytes), f"of {units.size(device.budget_bytes)}")
        lines += ["", device.name + (", each" if device.count > 1 else ""), *_aligned([*terms, total])]
    lines += ["", *(insight.sentence for insight in summary.insights(estimate, units))]
    # Names come from other people's files, and must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _aligned(rows: list[tuple[str, str, str]]) -> list[str]:
    label_width, value_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    return [
        f"  {label:<{label_width}}  {value:>{value_width}}  {rest}".rstrip() for label, value, rest in rows
    ]
