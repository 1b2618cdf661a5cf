"""Rows that have two lengths and yet are no requests: a sheet's totals, and rows that are commented out."""

import re
from collections.abc import Sequence

from kvgui.domain.traffic import Omission
from kvgui.readers.traces.numbers import Cell
from kvgui.readers.traces.table import Table

SUMMARY_LABEL = re.compile(r"(?i)\s*((grand |sub)?totals?|sum|average|mean)\s*:?\s*$")
_COMMENTED_OUT = re.compile(r"(#|//)\s*[0-9]")
_TEXT_COLUMN = re.compile(r"(?i)(prompt|input|text|message|content|question|query)s?\s*$")
_MAX_CLOSING_ROWS = 4  # total, mean, least and most
_FEWEST_FOR_A_BARE_TOTAL = 3  # two requests may well add up to a third


def remove_other_rows(table: Table, first_column: str, labels: dict[int, str]) -> None:
    """`labels` has the first cell of each row in which it does not begin with a digit, by the row's index."""
    known: dict[int, Omission] = {}
    for index, label in labels.items():
        if SUMMARY_LABEL.match(label):
            known[index] = Omission.SUMMARY
        elif _COMMENTED_OUT.match(label):
            known[index] = Omission.COMMENT
    body_rows = len(table.lines) - _MAX_CLOSING_ROWS
    has_numbers = len(labels) < len(table.lines)
    has_text = any(index < body_rows for index in labels.keys() - known.keys()) or not has_numbers
    has_text = has_text or bool(_TEXT_COLUMN.search(first_column))
    if has_text:  # in a column of prompts, "Sum" and "# 1" are prompts
        known = _subtotals(table, [index for index in known if known[index] is Omission.SUMMARY])
    apart = {
        table.lines[index] for index, label in labels.items() if not has_text or SUMMARY_LABEL.match(label)
    }
    table.remove(known)
    table.remove(_closing_rows(table, apart))


def _columns(table: Table) -> list[list[float]]:
    return [
        [
            _decimal(cell) if count is None else count
            for cell, count in zip(cells, table.counts(cells, other), strict=True)
        ]
        for cells, other in ((table.prompts, table.responses), (table.responses, table.prompts))
    ]


def _decimal(cell: Cell) -> float:
    """A mean has a fraction. What is no number equals nothing."""
    try:
        return float(str(cell).replace(",", "."))
    except ValueError:
        return float("nan")


def _subtotals(table: Table, named: list[int]) -> dict[int, Omission]:
    """Of the rows named as totals, those that add up the rows since the last of them."""
    found, start = {}, 0
    columns = _columns(table) if named else []
    running = [0.0, 0.0]
    for index in named:
        running = [total + sum(column[start:index]) for total, column in zip(running, columns, strict=True)]
        start = index
        if running == [column[index] for column in columns] and index < len(table.lines) - 1:
            found[index], running, start = Omission.SUMMARY, [0.0, 0.0], index + 1
    return found


def _closing_rows(table: Table, apart: set[int]) -> dict[int, Omission]:
    """The last rows, if they sum up the others. `apart` has the lines whose label sets them apart."""
    columns = _columns(table)
    rows = len(table.lines)
    for body in range(max(1, rows - _MAX_CLOSING_ROWS), rows):
        if all(
            all(_sums_up(column[index], column[:body], table.lines[index] in apart) for column in columns)
            for index in range(body, rows)
        ):
            return dict.fromkeys(range(body, rows), Omission.SUMMARY)
    return {}


def _sums_up(value: float, body: Sequence[float], labelled: bool) -> bool:
    total = sum(body)
    if not labelled or len(body) == 1:
        return value == total and len(body) >= _FEWEST_FOR_A_BARE_TOTAL and value > 0
    return value in (total, min(body), max(body)) or abs(value - total / len(body)) <= 0.5
