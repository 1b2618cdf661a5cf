"""What all domain types have in common."""

from typing import TypeVar

import msgspec

T = TypeVar("T")


class InputError(Exception):
    """Input that cannot be used. The message is one sentence for the user that names the cause."""


class Frozen(msgspec.Struct, frozen=True, forbid_unknown_fields=True, cache_hash=True):
    """Immutable, hashable data, checked against its annotations whenever it is read from a file."""


def validated(value: T) -> T:
    """Check data built in code against its declared ranges; raises `msgspec.ValidationError`."""
    return msgspec.convert(msgspec.to_builtins(value), type(value))
