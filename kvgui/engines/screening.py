"""Flags as they may be remembered. An unknown one's name is saved and shown, so it must hold no key."""

import re
from collections.abc import Callable, Iterable, Iterator

from kvgui.readers.files import without_credentials
from kvgui.recipes.words import Flag

UNNAMED = "--unreadable-flag"  # stands for a word that may be a flag or a key
_WORD = r"(?:[a-z]{1,16}[0-9]{0,3}[a-z]?|[0-9]{1,3})"
_NAME = re.compile(rf"--{_WORD}(?:-{_WORD}){{0,9}}|-[a-zA-Z][a-z0-9]{{0,5}}|-no-[a-z]{{1,6}}")
_DOTTED_KEYS = re.compile(rf"(?:\.{_WORD}(?:-{_WORD}){{0,9}})*\+?")
_SECRET = r"(?:api[-_]?keys?|(?:hf|auth|access)[-_]?token|secret|password)"
_TAKES_SECRET = re.compile(rf"(?i)--?(?:[a-z]{{1,12}}-){{0,3}}?{_SECRET}(?:-file$)?|-hft")
_SECRET_AFTER_VALUE = re.compile(rf"(?is)\s--?[\w-]{{0,40}}{_SECRET}.*")
_SECRET_IN_JSON = re.compile(rf'(?i)("(?:\w{{0,40}}{_SECRET}|token)"\s*:\s*)"(?:\\.|[^"\\])*"')


def screened(flags: Iterable[Flag], is_known: Callable[[str], bool]) -> Iterator[Flag]:
    """A name passes if the engine knows it, or if it is made of plain words and follows no key."""
    follows_key = False
    for flag in flags:
        name, dot, keys = flag.name.partition(".")
        values = tuple(map(_screened_value, flag.values))
        if secret := _TAKES_SECRET.match(flag.name):
            follows_key = True
            yield Flag(secret[0].lower())
        elif not name.startswith("-"):
            yield Flag(flag.name, values)
        elif is_known(name) or (_NAME.fullmatch(name) and not follows_key):
            follows_key = False
            yield Flag(flag.name, values) if _DOTTED_KEYS.fullmatch(dot + keys) else Flag(UNNAMED)
        else:
            yield Flag(UNNAMED)


def _screened_value(value: str) -> str:
    return _SECRET_IN_JSON.sub(r'\1""', _SECRET_AFTER_VALUE.sub("", without_credentials(value)))
