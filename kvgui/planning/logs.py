"""Start-up logs, as terminals, containers and shells leave them."""

import re
from pathlib import Path
from typing import Any

from kvgui.domain.base import InputError
from kvgui.engines.logs import Log, LogReader
from kvgui.engines.registry import ENGINES
from kvgui.planning.wrapping import unwrapped
from kvgui.readers.files import read_text, well_formed

MAX_LOG_BYTES = 32 * 2**20
_COLOURS = re.compile(r"(?:\x1b|\^\[|#033|\\u001b)\[[0-9;?]{0,30}[A-Za-z]")


def log_readers() -> dict[str, LogReader[Any]]:
    """By engine."""
    return {name: reader for name, engine in ENGINES.items() if (reader := engine.log_reader())}


def engines_with_logs() -> str:
    *others, last = (ENGINES[name].label for name in log_readers())
    return f"{', '.join(others)} or {last}"


def is_log(text: str) -> bool:
    marks = [mark for reader in log_readers().values() for mark in reader.marks]
    return any(mark in text for mark in marks)


def read_log(path: Path) -> Log:
    return parse_log(read_text(path, MAX_LOG_BYTES), path.name)


def parse_log(text: str, name: str = "The text") -> Log:
    if len(text) > MAX_LOG_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_LOG_BYTES // 2**20} MiB.")
    text = _COLOURS.sub("", well_formed(text)).replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\xa0", " ")  # as copied from a web page
    if text.startswith('{"log":'):  # Docker's own file
        text = text.replace('\\"', '"')
    text = unwrapped(text, [phrase for reader in log_readers().values() for phrase in reader.phrases], name)
    for reader in log_readers().values():
        if any(mark in text for mark in reader.marks):
            log: Log | None = reader.parse(text)
            if log is None:
                raise InputError(f"{name} has no memory figures: {reader.wanted}.")
            return log
    raise InputError(f"{name} is not a start-up log of {engines_with_logs()}.")
