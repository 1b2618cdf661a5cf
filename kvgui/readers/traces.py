"""Request traces: CSV or JSON Lines with a prompt length and a response length in each row."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

from kvgui.domain.base import InputError
from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.traffic import MAX_REQUESTS, Trace
from kvgui.domain.units import parse_count
from kvgui.readers.files import MAX_LINE_CHARACTERS, Progress, as_name, read_lines, refuse_long_row, unwatched

MAX_TRACE_BYTES = 512 * 2**20
_MAX_TITLE_ROWS = 30
_MAX_HEADER_CHARACTERS = 2**15
_DELIMITERS = ",;\t|"
_LENGTH = r"(tokens?|toks?|len|length|size|count|tokencount|tokenlen(gth)?)"
_COLUMNS = {
    "prompt": re.compile(rf"(num|n)?(prompt|input|context|prefill|request){_LENGTH}?|isl|tokensin"),
    "response": re.compile(
        rf"(num|n)?(response|output|generated|generation|completion|decode){_LENGTH}?|osl|tokensout"
    ),
}
_SUMMARY = re.compile(r"(?i)\s*((grand |sub)?totals?|sum|average|mean)\s*:?\s*$")  # a spreadsheet’s last row
_EXPONENT = re.compile(r"[0-9][.,][0-9]{1,15}[eE]\+?0?[0-9]")
Line = tuple[int, str]  # its number and its text
Row = tuple[int, Any, Any]  # its line, and what it has for the prompt and the response


def read_trace(path: Path, progress: Progress = unwatched) -> Trace:
    prompts: list[int] = []
    responses: list[int] = []
    with closing(read_lines(path, MAX_TRACE_BYTES, progress)) as lines:
        for line, prompt, response in _rows(enumerate(lines, 1), path.name):
            if len(prompts) == MAX_REQUESTS:
                raise InputError(f"{path.name} has more requests than the limit of {MAX_REQUESTS:,}.")
            prompts.append(_tokens(prompt, path.name, line, "prompt"))
            responses.append(_tokens(response, path.name, line, "response"))
    if not prompts:
        raise InputError(f"{path.name} has no requests.")
    return Trace(as_name(path.name), tuple(prompts), tuple(responses))


def _rows(lines: Iterator[Line], file: str) -> Iterator[Row]:
    top = list(islice(dropwhile(lambda line: line[1].isspace(), lines), _MAX_TITLE_ROWS))
    if not top:
        raise InputError(f"{file} is empty.")
    first = next((text.lstrip() for _, text in top if _has_content(text)), "")
    if first.startswith("["):
        raise InputError(f"{file} is one JSON array; write it as JSON Lines, one request to a line.")
    return _json_rows(chain(top, lines), file) if first.startswith("{") else _csv_rows(top, lines, file)


def _has_content(line: str) -> bool:
    return not (line.isspace() or line.startswith(("#", "//", "```")))


def _matching(names: Iterable[str], column: str) -> list[str]:
    """A name that says it is a length wins over a bare `prompt`, which may be the text."""
    plain = {name: re.sub(r".*usage[._]|\(.*\)|[^a-z]", "", name[:80].lower()) for name in names}
    found = [name for name, key in plain.items() if _COLUMNS[column].fullmatch(key)]
    return [name for name in found if re.search(f"{_LENGTH}|[io]sl", plain[name])] or found


def _columns(names: list[str], file: str) -> tuple[str, str]:
    found = {column: _matching(names, column) for column in _COLUMNS}
    for column, matches in found.items():
        if len(matches) > 1 or (matches and names.count(matches[0]) > 1):
            listed = " and ".join(repr(name) for name in names if name in matches)
            raise InputError(f"{file}: {listed[:200]} could each be the {column} length; keep one of them.")
        if not matches:
            listed = ", ".join(names)[:200]
            raise InputError(
                f"{file} has no column of {column} lengths, such as {column}_tokens: {listed!r}."
            )
    return found["prompt"][0], found["response"][0]


def _csv_rows(top: list[Line], rest: Iterator[Line], file: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)  # a cell may hold a whole prompt
    try:
        index, delimiter, names = _header([text for _, text in top])
        prompt, response = map(names.index, _columns(names, file))
        for number, row in _csv_records(chain(top[index + 1 :], rest), delimiter, file):
            if any(map(str.strip, row)) and row != names and not _SUMMARY.match(row[0]):
                row += [""] * (len(names) - len(row))
                if any(row[len(names) :]):
                    raise InputError(f"{file}, line {number}: it has more cells than the header.")
                yield number, row[prompt], row[response]
    except csv.Error as error:
        raise InputError(f"{file} cannot be read as CSV: {error}.") from error


def _csv_records(lines: Iterator[Line], delimiter: str, file: str) -> Iterator[tuple[int, list[str]]]:
    """A quoted cell may run over several lines, and inside it no line is blank or a comment."""
    start = characters = 0

    def feed() -> Iterator[str]:
        nonlocal start, characters
        for number, text in lines:
            if characters or _has_content(text):
                start, characters = start if characters else number, characters + len(text)
                refuse_long_row(characters, file, start)
                yield text

    for row in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True):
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
        named = sum(bool(_matching(names, column)) for column in _COLUMNS)
        return named, _has_content(lines[index]), len(names) > 1

    return max(candidates, key=likeness)


def _json_rows(lines: Iterator[Line], file: str) -> Iterator[Row]:
    records = _json_records(lines, file)
    first = next(records)
    prompt, response = _columns(list(first[1]), file)
    for number, record in chain([first], records):
        yield number, record.get(prompt), record.get(response)


def _json_records(lines: Iterator[Line], file: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in lines:
        if _has_content(line):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(f"{file}, line {number}: it is not one JSON object.")
            if isinstance(usage := record.get("usage"), dict):  # as an OpenAI-style server answers
                record |= {f"usage.{name}": value for name, value in usage.items()}
            yield number, record


def _tokens(value: Any, file: str, line: int, column: str) -> int:
    """A request that produced nothing still took one step, and an empty prompt still has its start token."""
    text = "[…]" if isinstance(value, list | dict) else str(value).strip()
    if _EXPONENT.fullmatch(text):
        text = f"{float(text.replace(',', '.')):.2f}"
    try:
        tokens = int(text) if text.isascii() and text.isdigit() and len(text) < 10 else parse_count(text)
    except InputError:
        tokens = -1
    if not 0 <= tokens <= MAX_TOKENS:
        shown = "missing" if value is None or not text else f"{text[:30]!r}, not a number of tokens"
        raise InputError(f"{file}, line {line}: the {column} length is {shown}.")
    return max(tokens, 1)
