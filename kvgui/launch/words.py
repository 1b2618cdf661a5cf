"""A command as people paste it, split into words and then into flags."""

import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

from kvgui.domain.base import InputError

MAX_COMMAND_CHARACTERS = 65_536
_CONTINUATION = re.compile(r"[\\^`][ \t]*\r?\n")  # in sh, cmd and PowerShell
_FLAG = re.compile(r"--?[a-zA-Z]")
_ENDS_COMMAND = re.compile(r"[|;&]+|[0-9]?>.*")


class Flag(Struct, frozen=True):
    name: str
    values: tuple[str, ...] = ()

    @property
    def value(self) -> str:
        if not self.values:
            raise InputError("it needs a value.")
        return self.values[0]


def split_words(text: str) -> list[str]:
    if len(text) > MAX_COMMAND_CHARACTERS:
        raise InputError(f"The command is longer than the limit of {MAX_COMMAND_CHARACTERS:,} characters.")
    try:
        return shlex.split(_CONTINUATION.sub(" ", re.sub(r"(?m)^\s*#.*$", "", text.lstrip("\ufeff"))))
    except ValueError as error:
        raise InputError(f"The command cannot be read: {str(error).lower()}.") from error


def flags_in(words: list[str]) -> Iterator[Flag]:
    """Each flag with the words after it. Words before the first are the values of a flag named ""."""
    name, values = "", list[str]()
    for word in words:
        if _ENDS_COMMAND.fullmatch(word):
            break
        if not _FLAG.match(word):
            values.append(word)
            continue
        yield Flag(name, tuple(values))
        name, equals, value = word.partition("=")
        name, values = name.replace("_", "-"), [value] if equals else []
    yield Flag(name, tuple(values))
