"""An estimate for a colleague."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from kvgui import __version__
from kvgui.domain.units import Units
from kvgui.domain.usage import Device
from kvgui.engines.registry import command_for
from kvgui.planning.compare import Column
from kvgui.planning.estimate import Estimate
from kvgui.reports import summary
from kvgui.reports.comparison import MARKS, compare
from kvgui.reports.inputs import given_inputs
from kvgui.reports.insights import insights
from kvgui.reports.overview import overview
from kvgui.reports.replay import Finding
from kvgui.reports.speed import speed_rows
from kvgui.reports.trace import rows_taken

# An underscore inside a word, as in q8_0, means nothing and is left readable.
_MARKUP = re.compile(r"[\\`*\[\]|~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+]")


def as_markdown(
    estimate: Estimate, units: Units, columns: Sequence[Column] = (), traffic: Finding | None = None
) -> str:
    """`columns` add a comparison, and `traffic` what a replay found."""
    figures = summary.figure_rows(estimate, units)
    steps = speed_rows(estimate)
    notes = [*estimate.remarks, *(insight.sentence for insight in insights(estimate, units))]
    doubts = list(dict.fromkeys([*estimate.unverified, *(traffic.doubts if traffic else ())]))
    sections = {
        "Unverified": [_bullets(doubts)],
        "Inputs": [_table(("Input", "Value"), "ll", _texts(given_inputs(estimate.scenario, units).items()))],
        "Key figures": [_table(("Figure", "Value", "Note"), "lrl", _texts(figures))],
        "Traffic": _traffic(traffic, units) if traffic else [],
        "Comparison": _comparison(list(columns), units) if len(columns) > 1 else [],
        "Breakdown": [
            block for device in estimate.usage.devices for block in _terms(estimate, device, units)
        ],
        "Speed": [_table(("Term", "Value", "Arithmetic"), "lrl", _texts(steps))] if steps else [],
        "Launch": [_launch(estimate)],
        "Assumptions and notes": [_bullets(notes)],
    }
    blocks = [
        f"## {_text(summary.subject(estimate))}",
        "\n".join(
            f"- **{_text(lead)}** {_text(rest)}" for lead, rest in overview(estimate, units, traffic, doubts)
        ),
    ]
    for title, content in sections.items():
        if any(content):
            blocks += [f"### {title}", *content]
    return "\n\n".join([*blocks, f"Worked out by kvgui {__version__}."]) + "\n"


def _terms(estimate: Estimate, device: Device, units: Units) -> list[str]:
    rows = [
        (term.label, units.size(term.size_bytes), term.working(), summary.grade(estimate, term, units))
        for term in device.terms
    ]
    budget = summary.budget_words(estimate, device, units)
    rows.append(("Total", units.size(device.used_bytes), budget, ""))
    title = summary.device_title(estimate, device)
    return [_table((_text(title), "Size", "Arithmetic", "Grade"), "lrll", _texts(rows))]


def _traffic(finding: Finding, units: Units) -> list[str]:
    source = f"{finding.premise}. {rows_taken(finding.trace) if finding.trace else ''}"
    return [_text(source), _table(("Replay at saturation", "Value"), "lr", _texts(finding.rows(units)))]


def _comparison(columns: list[Column], units: Units) -> list[str]:
    comparison = compare(columns, units)
    rows = [
        [_text(label), *(f"**{_text(c.text)}**" if c.differs else _text(c.text) for c in cells)]
        for label, cells in comparison.rows.items()
    ]
    table = _table(("", *(_text(column.label) for column in columns)), "l" + "r" * len(columns), rows)
    shared = f" The same in all: {comparison.shared_words}." if comparison.shared else ""
    problems = [f"{column.label} is invalid: {column.problem}" for column in columns if column.problem]
    return [table, *map(_text, [f"{MARKS}.{shared}", *problems])]


def _launch(estimate: Estimate) -> str:
    parts = []
    if command := command_for(estimate.scenario):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
        parts.append("\n".join([f"{fence}sh", *summary.command_lines(command), fence]))
    if instructions := summary.instructions(estimate):
        parts.append(_text(": ".join(instructions)))
    return "\n\n".join(parts)


def _table(headings: Sequence[str], sides: str, rows: Iterable[Sequence[str]]) -> str:
    rule = ["---:" if side == "r" else "---" for side in sides]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, rule, *rows))


def _bullets(items: list[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _texts(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    return [[_text(cell) for cell in row] for row in rows]


def _text(words: str) -> str:
    """One line that renders as it is written."""
    return escape(_MARKUP.sub(r"\\\g<0>", summary.printable(words).strip()), quote=False)
