"""Request traces: CSV, JSON Lines or a benchmark's result, with two lengths for each request."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, dropwhile, islice
from pathlib import Path

from kvgui.domain.base import InputError
from kvgui.domain.traffic import Trace
from kvgui.readers.files import Progress, unwatched
from kvgui.readers.traces.benchmark import is_benchmark, read_benchmark
from kvgui.readers.traces.delimited import read_delimited
from kvgui.readers.traces.json_lines import read_json_lines
from kvgui.readers.traces.lines import Line, has_content, read_lines
from kvgui.readers.traces.table import Table

MAX_TRACE_BYTES = 512 * 2**20
_MAX_TITLE_ROWS = 30


def read_trace(path: Path, progress: Progress = unwatched) -> Trace:
    table = Table(path.name)
    with closing(read_lines(path, MAX_TRACE_BYTES, progress)) as lines:
        _fill(table, lines)
    return table.trace()


def _fill(table: Table, lines: Iterator[Line]) -> None:
    first = next(dropwhile(lambda line: line[1].isspace(), lines), None)
    if not first:
        raise InputError(f"{table.file} is empty.")
    if is_benchmark(first[1]):
        return read_benchmark(table, chain([first], lines))
    top = [first, *islice(lines, _MAX_TITLE_ROWS - 1)]
    start = next((text.lstrip() for _, text in top if has_content(text)), "")
    if start.startswith("["):
        raise InputError(f"{table.file} is one JSON array; write it as JSON Lines, one request to a line.")
    if start.startswith("{"):
        return read_json_lines(table, chain(top, lines))
    return read_delimited(table, top, lines)
