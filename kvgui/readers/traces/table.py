"""The rows of a trace, gathered before they are judged, so that a whole column can decide."""

from typing import Any

from kvgui.domain.base import InputError
from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.traffic import MAX_REQUESTS, LeftOut, Omission, Trace
from kvgui.readers.files import as_name, well_formed
from kvgui.readers.traces.numbers import Cell, ambiguous_mark, count_in, groups_thousands

_MAX_CELL_CHARACTERS = 30
_MAX_SUMMARY_ROWS = 1000  # which may come on top of the most requests


class Table:
    def __init__(self, file: str) -> None:
        self.file = file
        self.delimiter = ","
        self.place = "line"  # what `lines` counts
        self.lines: list[int] = []
        self.prompts: list[Cell] = []
        self.responses: list[Cell] = []
        self._left_out: dict[Omission, tuple[int, int]] = {}

    def add(self, line: int, prompt: Any, response: Any) -> None:
        self.lines.append(line)
        self.prompts.append(self._cell(prompt, line, "prompt"))
        self.responses.append(self._cell(response, line, "response"))
        if len(self.lines) > MAX_REQUESTS + _MAX_SUMMARY_ROWS:
            raise self._too_many()

    def leave_out(self, reason: Omission, line: int) -> None:
        rows, first = self._left_out.get(reason, (0, line))
        self._left_out[reason] = rows + 1, min(first, line)

    def remove(self, reasons: dict[int, Omission]) -> None:
        """Leave out the rows at these indexes."""
        for index, reason in reasons.items():
            self.leave_out(reason, self.lines[index])
        if reasons:
            kept = [index for index in range(len(self.lines)) if index not in reasons]
            self.lines = [self.lines[index] for index in kept]
            self.prompts = [self.prompts[index] for index in kept]
            self.responses = [self.responses[index] for index in kept]

    def trace(self) -> Trace:
        if not self.lines:
            failed = ": all of them failed" if Omission.FAILED in self._left_out else ""
            raise InputError(f"{self.file} has no requests{failed}.")
        if len(self.lines) > MAX_REQUESTS:
            raise self._too_many()
        prompts = self._lengths(self.prompts, self.responses, "prompt")
        responses = self._lengths(self.responses, self.prompts, "response")
        left_out = tuple(
            LeftOut(reason, rows, first if self.place == "line" else None)
            for reason, (rows, first) in self._left_out.items()
        )
        return Trace(as_name(self.file), prompts, responses, left_out)

    def counts(self, cells: list[Cell], other: list[Cell]) -> list[int | None]:
        """The column's numbers, with None for a cell that holds none or could hold two."""
        texts = {cell for cell in cells if isinstance(cell, str)}
        marks = {mark for text in texts if (mark := ambiguous_mark(text))}
        grouping = {mark: groups_thousands(mark, cells, other, self.delimiter) for mark in marks}
        known = {}
        for text in texts:
            grouped = grouping.get(ambiguous_mark(text) or "", False)
            known[text] = None if grouped is None else count_in(text, grouped)
        return [known[cell] if isinstance(cell, str) else cell for cell in cells]

    def _lengths(self, cells: list[Cell], other: list[Cell], column: str) -> tuple[int, ...]:
        lengths = []
        for line, cell, count in zip(self.lines, cells, self.counts(cells, other), strict=True):
            if count is None and ambiguous_mark(text := str(cell)) and text.endswith("000"):
                cause = f"{text!r}, which may be {text[:-4]} or {text[:-4]}000; write it without a separator"
                raise self._fault(line, column, cause)
            if count is None or not 0 <= count <= MAX_TOKENS:
                raise self._fault(line, column, f"{str(cell)!r}, not a number of tokens")
            # A request that produced nothing still took one step, and an empty prompt has its start token.
            lengths.append(count or 1)
        return tuple(lengths)

    def _cell(self, value: Any, line: int, column: str) -> Cell:
        if type(value) is int:
            return value
        text = value if type(value) is str else "[…]" if isinstance(value, list | dict) else str(value)
        if text.isdecimal() and len(text) <= _MAX_CELL_CHARACTERS:
            return int(text)
        text = text.strip()
        if value is None or not text:
            raise self._fault(line, column, "missing")
        is_fraction = isinstance(value, float) and not value.is_integer()
        if is_fraction or len(text) > _MAX_CELL_CHARACTERS:
            raise self._fault(line, column, f"{text[:_MAX_CELL_CHARACTERS]!r}, not a number of tokens")
        return int(text) if text.isdecimal() else well_formed(text)

    def _fault(self, line: int, column: str, cause: str) -> InputError:
        return InputError(f"{self.file}, {self.place} {line}: the {column} length is {cause}.")

    def _too_many(self) -> InputError:
        return InputError(f"{self.file} has more requests than the limit of {MAX_REQUESTS:,}.")
