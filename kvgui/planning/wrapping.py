"""Puts back together the lines that a terminal, a pager or a mail program has wrapped."""

import re
from collections.abc import Iterator
from itertools import pairwise

from kvgui.domain.base import InputError
from kvgui.engines.logs import squeezed

_WIDTHS = range(60, 301)
_MOST_PADDING = 20  # spaces in a row, which copying drops at the end of a line
_OPENING_CHARACTERS = 10
_DIGITS_AS_ZERO = str.maketrans("123456789", "000000000")
_RECORD = re.compile(r"\(\w+ pid=|(?:INFO|WARNING|ERROR|DEBUG)\b|[a-z]+_\w+: |time=[0-9]|level=[A-Z]")


def unwrapped(text: str, phrases: list[str], name: str) -> str:
    """The likeliest reading that leaves none of the phrases in pieces."""
    bare = squeezed(text)
    counts = {phrase: count for phrase in phrases if (count := bare.count(squeezed(phrase)))}
    for reading in _readings(text):
        if all(reading.count(phrase) >= count for phrase, count in counts.items()):
            return reading
    raise InputError(f"{name} has lines that are broken up; copy it again without wrapping.")


def _readings(text: str) -> Iterator[str]:
    """The longest line gives the width. A full line runs on, unless the next opens as the log's lines do."""
    lines = text.split("\n")
    width = max(map(len, lines))
    if width not in _WIDTHS:
        yield text
        return
    pairs = list(pairwise(["", *lines]))
    openings = {_opening(line) for before, line in pairs if not _is_full(before, line, width)}
    breaks = {
        index
        for index, line in enumerate(lines)
        if line and _opening(line) not in openings and not _RECORD.match(line)
    }
    # A terminal breaks at its last column, even within a word; other programs break between words.
    within_words = 2 * sum(len(lines[index - 1]) == width for index in breaks) > len(breaks)
    yield _joined(pairs, breaks, width, within_words)
    yield _joined(pairs, breaks, width, not within_words)


def _joined(pairs: list[tuple[str, str]], breaks: set[int], width: int, within_words: bool) -> str:
    pieces = []
    for index, (before, line) in enumerate(pairs):
        if index not in breaks:
            pieces.append("\n")
        elif within_words:
            pieces.append(" " * (width - len(before)))
        elif not before.endswith(" "):
            pieces.append(" ")
        pieces.append(line)
    return "".join(pieces[1:])


def _is_full(line: str, following: str, width: int) -> bool:
    next_word = following.partition(" ")[0]
    return bool(line) and len(line) + max(len(next_word), _MOST_PADDING) >= width


def _opening(line: str) -> str:
    return line[:_OPENING_CHARACTERS].translate(_DIGITS_AS_ZERO)
