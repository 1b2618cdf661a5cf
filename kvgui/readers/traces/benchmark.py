"""The result of `vllm bench serve --save-detailed`, as vllm/benchmarks/serve.py writes it."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from kvgui.domain.base import InputError
from kvgui.domain.traffic import MAX_REQUESTS, Omission
from kvgui.readers.traces.lines import Line
from kvgui.readers.traces.table import Table
from kvgui.storage.json_text import MAX_JSON_BYTES

_KEY = re.compile(r'"(input_lens|total_input_tokens)"\s*:')
_HEAD_CHARACTERS = 2**16  # the totals come before the lists
_NOT_FINITE = re.compile(r"(NaN|-?Infinity)(?=\s*[,\]}])")  # Python writes them, and JSON has none
_Lengths = Annotated[list[int], msgspec.Meta(max_length=MAX_REQUESTS)]


class _Run(msgspec.Struct):
    input_lens: _Lengths | None = None
    output_lens: _Lengths | None = None


def is_benchmark(first_line: str) -> bool:
    """A lone brace begins a result that was indented afterwards."""
    start = first_line.strip()
    return start == "{" or (start.startswith("{") and bool(_KEY.search(start)))


def is_benchmark_file(path: Path) -> bool:
    """Tells a result from a model's config, which ends in .json too."""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return bool(_KEY.search(file.read(_HEAD_CHARACTERS)))
    except OSError:  # whichever reader comes next says why
        return False


def read_benchmark(table: Table, lines: Iterator[Line]) -> None:
    """`--append-result` puts several runs in a file, and they follow each other here too."""
    table.place = "request"
    number = 0
    for run in _runs(lines, table.file):
        if run.input_lens is None or run.output_lens is None:
            raise InputError(
                f"{table.file} has no input_lens and output_lens; run vllm bench serve with --save-result "
                "--save-detailed, or write JSON Lines with one request to a line."
            )
        if len(run.input_lens) != len(run.output_lens):
            raise InputError(f"{table.file}: input_lens and output_lens differ in length.")
        for prompt, response in zip(run.input_lens, run.output_lens, strict=True):
            number += 1
            if response == 0:  # how the benchmark records a failure, with or without a message
                table.leave_out(Omission.FAILED, number)
            else:
                table.add(number, prompt, response)


def _runs(lines: Iterator[Line], file: str) -> list[_Run]:
    text = io.StringIO()
    for _, line in lines:
        text.write(line)
        if text.tell() > MAX_JSON_BYTES:
            raise InputError(
                f"{file} is larger than the limit of {MAX_JSON_BYTES // 2**20} MiB for a benchmark."
            )
    try:
        return msgspec.json.Decoder(_Run).decode_lines(_NOT_FINITE.sub("null", text.getvalue()))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{file} cannot be read as a benchmark’s result: {error}.") from error
