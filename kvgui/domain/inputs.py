"""Each input is declared once, on its field; forms, validation and launch commands read that."""

from enum import Enum, auto
from functools import cache
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from kvgui.domain.base import InputError
from kvgui.domain.units import Units, parse_count, parse_decimal, parse_size

MAX_TOKENS = 2**27
MAX_SEQUENCES = 2**20
MAX_BYTES = 2**50
MAX_PRICE = 1_000_000


class Quantity(Enum):
    PLAIN = auto()
    TOKENS = auto()  # steps by doubling
    BYTES = auto()


def declare(
    label: str,
    help: str,
    *flags: str,
    between: tuple[float, float] | None = None,
    quantity: Quantity = Quantity.PLAIN,
    unset: str = "",
) -> msgspec.Meta:
    """Annotate a field. `flags` are the engine's own spellings; `unset` says what None means."""
    low, high = between or (None, None)
    extra = {"flags": flags, "quantity": quantity, "unset": unset}
    return msgspec.Meta(title=label, description=help, ge=low, le=high, extra=extra)


class Input(msgspec.Struct, frozen=True):
    name: str
    label: str
    help: str
    type: type
    choices: tuple[Any, ...]
    minimum: Any
    maximum: Any
    default: Any
    optional: bool
    flags: tuple[str, ...]
    quantity: Quantity
    unset: str

    def parse(self, text: str, bare_unit: Units | None = None, decimal_point: str = ".") -> Any:
        """The value that `text` spells, or an `InputError` that says what is allowed."""
        if self.choices:
            # Of two that differ only in case, the first is meant.
            spelled = {str(choice).lower(): choice for choice in reversed(self.choices)}
            if text.lower() not in spelled:
                raise InputError(f"{text!r} is not one of {', '.join(map(str, self.choices))}.")
            return spelled[text.lower()]
        if self.type is str:
            return text
        if self.minimum < 0 and text.strip().replace("−", "-") == str(self.minimum):
            return self.minimum  # an engine's word for "off"
        if text.lstrip().startswith("-"):
            raise InputError(f"{text!r} is negative; the least allowed is {self.show(self.minimum)}.")
        if self.quantity is Quantity.BYTES:
            return self.checked(parse_size(text, bare_unit, decimal_point))
        return self.checked((parse_count if self.type is int else parse_decimal)(text, decimal_point))

    def checked(self, value: float) -> float:
        if not self.minimum <= value <= self.maximum:
            limits = f"{self.show(self.minimum)} to {self.show(self.maximum)}"
            raise InputError(f"{self.show(value)} is outside the allowed range, {limits}.")
        return value

    def show(self, value: Any) -> str:
        return Units.BINARY.size(value) if self.quantity is Quantity.BYTES else f"{value:,}"


@cache
def inputs(owner: type[msgspec.Struct]) -> dict[str, Input]:
    """The declared fields of `owner`, by name."""
    fields = msgspec.structs.fields(owner)
    return {
        field.name: input_of(field.name, field.type, field.default)
        for field in fields
        if _declared(field.type)
    }


def input_of(name: str, annotation: Any, default: Any) -> Input:
    declared, *others = _members(annotation)
    base, meta = get_args(declared)
    choices = get_args(base) if get_origin(base) is Literal else ()
    kind = type(choices[0]) if choices else base
    optional = NoneType in others
    return Input(
        name, meta.title, meta.description, kind, choices, meta.ge, meta.le, default, optional, **meta.extra
    )


def _members(annotation: Any) -> tuple[Any, ...]:
    return (annotation,) if get_origin(annotation) is Annotated else get_args(annotation)


def _declared(annotation: Any) -> bool:
    first = next(iter(_members(annotation)), None)
    return get_origin(first) is Annotated and get_args(first)[1].title is not None
