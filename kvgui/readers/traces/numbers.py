"""Lengths written with a point or a comma. `374.000` is 374 or 374,000, and only its neighbours can tell."""

import re
from collections.abc import Sequence
from contextlib import suppress

from kvgui.domain.base import InputError
from kvgui.domain.units import parse_count

Cell = int | str  # a plain whole number, or text that has yet to be understood
_EITHER = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_DECIMAL = re.compile(r"[0-9]+([.,])[0-9]+")
_WHOLE = re.compile(r"([0-9]+)[.,]0+")
_GROUPED = re.compile(r"[0-9]{1,3}([.,])[0-9]{3}(\1[0-9]{3})+")
_EXPONENT = re.compile(r"[0-9]([.,][0-9]{1,20})?[eE]\+?0?[0-9]")


def ambiguous_mark(text: str) -> str | None:
    found = _EITHER.fullmatch(text)
    return found[1] if found else None


def groups_thousands(mark: str, column: Sequence[Cell], other: Sequence[Cell], delimiter: str) -> bool | None:
    """Whether the mark groups thousands in this column, or None if the file does not show."""
    for cells in (column, other):
        texts = {cell for cell in cells if isinstance(cell, str)}
        either = {text for text in texts if ambiguous_mark(text) == mark}
        decimal_marks = {
            found[1] for text in texts if not ambiguous_mark(text) and (found := _DECIMAL.fullmatch(text))
        }
        if mark in decimal_marks:
            return False
        if decimal_marks or any(not text.endswith("000") for text in either):  # a count has no fraction
            return True
        if any(found[1] == mark for found in map(_GROUPED.fullmatch, texts) if found):
            return True
    if delimiter == "," and mark == ",":
        return True
    # A format with three decimals gives them to every cell; grouping leaves small numbers bare.
    if all(isinstance(cell, str) for cell in column):
        return False if delimiter == "," or all(isinstance(cell, str) for cell in other) else None
    only_small_are_bare = all(cell < 1000 for cell in column if isinstance(cell, int))
    return True if delimiter != "," and only_small_are_bare else None


def count_in(text: str, grouped: bool) -> int | None:
    if ambiguous_mark(text) and grouped:
        return int(re.sub("[.,]", "", text))
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if _EXPONENT.fullmatch(text):
        value = round(float(text.replace(",", ".")), 2)
        return int(value) if value.is_integer() else None
    if not _DECIMAL.fullmatch(text):
        with suppress(InputError):
            return parse_count(text)
    return None
