"""How a typed input is written in the user's locale, read back and stepped."""

from typing import Any

from PySide6.QtCore import QLocale

from kvgui.domain.base import InputError
from kvgui.domain.inputs import Input, Quantity
from kvgui.domain.units import Units

SIZE_DIGITS = 4


def spell(spec: Input, value: Any, units: Units, locale: QLocale) -> str:
    if value is None or spec.type is str:
        return value or ""
    text = units.size(value, SIZE_DIGITS) if spec.quantity is Quantity.BYTES else f"{value:,}"
    group = locale.groupSeparator()
    readable = group.isspace() or group in ".,'’"
    return text.translate({ord("."): _decimal_point(locale), ord(","): group if readable else ""})


def read(spec: Input, text: str, units: Units, locale: QLocale) -> Any:
    if text := text.strip():
        return spec.parse(text, units, _decimal_point(locale))
    if spec.optional:
        return None
    if spec.type is str:
        return ""
    raise InputError(f"{spec.label} needs a value.")


def stepped(spec: Input, value: Any, steps: int, units: Units) -> Any:
    """Tokens double, sizes move to the next whole GiB or GB, fractions by a hundredth and the rest by one."""
    is_fraction = spec.type is float and spec.maximum <= 1
    if spec.quantity is Quantity.BYTES:
        unit_bytes = units.ladder[units]
        whole = (value or 0) // unit_bytes if steps > 0 else -(-value // unit_bytes)
        moved = (whole + steps) * unit_bytes
    elif value is None:
        moved = spec.maximum if is_fraction else spec.minimum  # nobody wants 1% of a card
    elif spec.quantity is Quantity.TOKENS:
        moved = max(value << steps, 1) if steps > 0 else value >> -steps
    else:
        moved = round(value + steps / 100, 10) if is_fraction else value + steps
    return spec.type(min(max(moved, spec.minimum), spec.maximum))


def _decimal_point(locale: QLocale) -> str:
    return "," if locale.decimalPoint() == "," else "."
