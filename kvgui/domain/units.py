"""Sizes and counts: how they are written, and how people type them."""

import re
from enum import StrEnum

from kvgui.domain.base import InputError

MIB, GIB, TIB = 2**20, 2**30, 2**40

_NUMBER_AND_SUFFIX = re.compile(r"([0-9.,]{1,40})([a-z]*)")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}(\1[0-9]{3})*")
_SPACED_THOUSANDS = re.compile(r"(?<=[0-9])[\s_'’](?=[0-9]{3}(?![0-9]))|\s+(?=[a-z])")
_COUNT_SUFFIXES = {"": 1, "k": 2**10, "m": 2**20}


class Units(StrEnum):
    BINARY = "GiB"
    DECIMAL = "GB"

    @property
    def ladder(self) -> dict[str, int]:
        """Each unit's name and its size in bytes, smallest first."""
        base, infix = (1024, "i") if self is Units.BINARY else (1000, "")
        return {"B": 1} | {f"{prefix}{infix}B": base**power for power, prefix in enumerate("KMGTP", 1)}

    def unit_for(self, size_bytes: int) -> tuple[str, int]:
        """The largest unit of which `size_bytes` holds at least one."""
        return [unit for unit in _LADDERS[self] if unit[1] <= max(1, abs(size_bytes))][-1]

    def size(self, size_bytes: int, digits: int = 3) -> str:
        """For example `2.15 GB` or `320 KiB`."""
        name, scale = self.unit_for(size_bytes)
        return f"{significant(size_bytes / scale, digits)} {name}"


_LADDERS = {units: list(units.ladder.items()) for units in Units}
_SIZE_SUFFIXES = {name.lower(): scale for ladder in _LADDERS.values() for name, scale in ladder}


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def significant(value: float, digits: int = 3) -> str:
    """`value` without trailing zeros or an exponent; whole digits are never rounded away."""
    text = f"{value:,.{max(0, digits - len(str(int(abs(value)))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def counted(count: int, noun: str) -> str:
    """For example `1 layer` or `4,096 tokens`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def parse_count(text: str, decimal_point: str = ".") -> int:
    """Read `4096`, `4,096`, `4.096`, `4 096`, `128k` or `1.5M`; k is 1,024."""
    number, suffix = _split(text, "a whole number such as 4096 or 128k")
    if not suffix and _THOUSANDS.fullmatch(number):  # a count has no decimals, so any separator groups
        return int(re.sub("[.,]", "", number))
    numerator, denominator = _ratio(number, decimal_point)
    if suffix not in _COUNT_SUFFIXES or numerator * _COUNT_SUFFIXES[suffix] % denominator:
        raise InputError(f"{text!r} is not a whole number such as 4096 or 128k.")
    return numerator * _COUNT_SUFFIXES[suffix] // denominator


def parse_size(text: str, bare_unit: Units | None = None, decimal_point: str = ".") -> int:
    """Read `24 GiB`, `7,5GB` or `512 MiB` as bytes; a bare number is in `bare_unit`."""
    number, suffix = _split(text, "a size such as 24GiB")
    scale = _SIZE_SUFFIXES.get(suffix or (bare_unit or "").lower())
    if scale is None:
        raise InputError(f"{text!r} needs a unit such as B, MiB, GB or GiB.")
    numerator, denominator = _ratio(number, decimal_point)
    return numerator * scale // denominator


def parse_decimal(text: str, decimal_point: str = ".") -> float:
    """Read `0.92` or `0,92`."""
    number, suffix = _split(text, "a number")
    if suffix:
        raise InputError(f"{text!r} is not a number.")
    numerator, denominator = _ratio(number, decimal_point)
    return numerator / denominator


def _split(text: str, wanted: str) -> tuple[str, str]:
    found = _NUMBER_AND_SUFFIX.fullmatch(_SPACED_THOUSANDS.sub("", text.strip().lower()))
    if not found:
        raise InputError(f"{text[:40]!r} is not {wanted}.")
    return found[1], found[2]


def _ratio(number: str, decimal_point: str) -> tuple[int, int]:
    """The exact value. Only `1.234` and `1,234` can mean two things, and there the locale decides."""
    grouped = _THOUSANDS.fullmatch(number)
    if grouped and (grouped[2] or grouped[1] != decimal_point):
        return int(number.replace(grouped[1], "")), 1
    parts = re.fullmatch(r"(.*?)(?:([.,])([0-9]*))?", number)
    assert parts
    whole, point, decimals = parts[1], parts[2], parts[3] or ""
    if (grouped := _THOUSANDS.fullmatch(whole)) and grouped[1] != point:
        whole = whole.replace(grouped[1], "")
    if not (whole + decimals).isdigit():
        raise InputError(f"{number!r} has its separators in the wrong places.")
    return int(whole + decimals), 10 ** len(decimals)
