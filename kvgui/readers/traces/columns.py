"""Which columns hold the lengths, by their names."""

import re
from collections.abc import Iterable

from kvgui.domain.base import InputError

_LENGTH = r"(tokens?|toks?|len|length|size|count|tokencount|tokenlen(gth)?)"
_COLUMNS = {
    "prompt": re.compile(rf"(num|n)?(prompt|input|context|prefill|request){_LENGTH}?|isl|tokensin"),
    "response": re.compile(
        rf"(num|n)?(response|output|generated|generation|completion|decode){_LENGTH}?|osl|tokensout"
    ),
}


def _matching(names: Iterable[str], column: str) -> list[str]:
    """A name that says it is a length wins over a bare `prompt`, which may be the text."""
    plain = {name: re.sub(r".*usage[._]|\(.*\)|[^a-z]", "", name[:80].lower()) for name in names}
    found = [name for name, key in plain.items() if _COLUMNS[column].fullmatch(key)]
    return [name for name in found if re.search(f"{_LENGTH}|[io]sl", plain[name])] or found


def length_columns(names: list[str], file: str) -> tuple[str, str]:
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


def count_named(names: list[str]) -> int:
    """How many of the two lengths have a column among these."""
    return sum(bool(_matching(names, column)) for column in _COLUMNS)
