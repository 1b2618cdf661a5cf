"""A trace as CSV."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

from kvgui.domain.base import InputError
from kvgui.domain.traffic import Omission
from kvgui.readers.traces.columns import count_named, length_columns
from kvgui.readers.traces.lines import COMMENT_MARKS, MAX_LINE_CHARACTERS, Line, has_content, long_row
from kvgui.readers.traces.summaries import SUMMARY_LABEL, remove_other_rows
from kvgui.readers.traces.table import Table

_MAX_HEADER_CHARACTERS = 2**15
_MAX_LABEL_CHARACTERS = 24
_DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"\s*[0-9][0-9.,\seE+kK]*")


def read_delimited(table: Table, top: list[Line], rest: Iterator[Line]) -> None:
    csv.field_size_limit(MAX_LINE_CHARACTERS)  # a cell may hold a whole prompt
    try:
        index, table.delimiter, names = _header([text for _, text in top])
        for number, text in top[:index]:
            if text.replace(table.delimiter, "").strip():
                table.leave_out(Omission.TITLE, number)
        labels = _add_rows(table, names, chain(top[index + 1 :], rest))
    except csv.Error as error:
        raise InputError(f"{table.file} cannot be read as CSV: {error}.") from error
    remove_other_rows(table, names[0], labels)


def _add_rows(table: Table, names: list[str], lines: Iterator[Line]) -> dict[int, str]:
    """Returns the first cells that do not begin with a digit, by their row's index."""
    prompt, response = map(names.index, length_columns(names, table.file))
    labels = {}
    for number, row in _records(lines, table):
        if len(row) != len(names) or not (row[prompt].isdecimal() and row[response].isdecimal()):
            if not any(map(str.strip, row)):
                continue
            row += [""] * (len(names) - len(row))
            if reason := _omission(row, names, (prompt, response)):
                table.leave_out(reason, number)
                continue
            if any(row[len(names) :]):
                raise InputError(f"{table.file}, line {number}: it has more cells than the header.")
        if not row[0][:1].isdecimal():
            labels[len(table.lines)] = row[0][:_MAX_LABEL_CHARACTERS]
        table.add(number, row[prompt], row[response])
    return labels


def _omission(row: list[str], names: list[str], columns: tuple[int, int]) -> Omission | None:
    """Why a row without two plain lengths is no request. If nothing says so, it is read or refused."""
    if [row[0].lstrip("\ufeff"), *row[1:]] == names:
        return Omission.HEADER
    numbers = [bool(_NUMBER.fullmatch(row[column])) for column in columns]
    if SUMMARY_LABEL.match(row[0]) and not all(numbers):
        return Omission.SUMMARY
    if row[0].startswith(COMMENT_MARKS) and not any("\n" in cell for cell in row):
        has_lengths = any(numbers) or any(map(_NUMBER.fullmatch, row[len(names) :]))
        if 0 in columns or not has_lengths:
            return Omission.COMMENT
    return None


def _records(lines: Iterator[Line], table: Table) -> Iterator[tuple[int, list[str]]]:
    """Each with the line on which it begins: a quoted cell may run over several."""
    start = characters = 0

    def feed() -> Iterator[str]:
        nonlocal start, characters
        for number, text in lines:
            if not characters:
                start = number
            if (characters := characters + len(text)) > MAX_LINE_CHARACTERS:
                raise long_row(table.file, start)
            yield text

    for row in csv.reader(feed(), delimiter=table.delimiter, skipinitialspace=True):
        characters = 0
        yield start, row


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The line's index, its delimiter and its cells: the first, below any title, that names both columns."""
    candidates = (
        (index, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for index, line in enumerate(line[:_MAX_HEADER_CHARACTERS] for line in lines)
        for delimiter in _DELIMITERS
    )

    def likeness(candidate: tuple[int, str, list[str]]) -> tuple[int, bool, bool]:
        index, _, names = candidate
        return count_named(names), has_content(lines[index]), len(names) > 1

    return max(candidates, key=likeness)
