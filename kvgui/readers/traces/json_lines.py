"""A trace as JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

from kvgui.domain.base import InputError
from kvgui.domain.traffic import Omission
from kvgui.readers.traces.columns import length_columns
from kvgui.readers.traces.lines import MAX_LINE_CHARACTERS, Line, has_content, long_row
from kvgui.readers.traces.table import Table


def read_json_lines(table: Table, lines: Iterator[Line]) -> None:
    columns = None
    for number, line in lines:
        if not has_content(line):
            if not line.isspace():
                table.leave_out(Omission.COMMENT, number)
            continue
        record = _record(line, table.file, number)
        if record.get("error"):
            table.leave_out(Omission.FAILED, number)
            continue
        prompt, response = columns = columns or length_columns(list(record), table.file)
        table.add(number, record.get(prompt), record.get(response))


def _record(line: str, file: str, number: int) -> dict[str, Any]:
    if len(line) > MAX_LINE_CHARACTERS:
        raise long_row(file, number)
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(f"{file}, line {number}: it is not one JSON object.")
    if isinstance(usage := record.get("usage"), dict):  # as an OpenAI-style server answers
        record |= {f"usage.{name}": value for name, value in usage.items()}
    return record
