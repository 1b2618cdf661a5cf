"""The user's other flags, which move no memory. Only listed ones are kept, with values of their kind."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from kvgui.recipes.words import Flag, flags_in

SWITCH = re.compile("")
NUMBER = re.compile(r"-?[0-9]{1,9}(\.[0-9]{1,9})?")
WORD = re.compile(r"[a-z][a-z0-9_-]{0,23}")
NAMES = re.compile(r"\w[\w./:-]{0,99}", re.ASCII)  # the one kind of which a flag may take several
ADDRESS = re.compile(r"[0-9]{1,3}(\.[0-9]{1,3}){3}|::1?|localhost")
TEMPLATE = re.compile(r"[\w./][\w./-]{0,199}\.jinja2?", re.ASCII)
WITHHELD = re.compile("(?!)")  # only the name is kept, so that the command can say that it is missing


class Keepable(Struct, frozen=True):
    kinds: dict[str, re.Pattern[str]] = {}

    @classmethod
    def of(cls, names_by_kind: dict[re.Pattern[str], str]) -> "Keepable":
        return cls({name: kind for kind, names in names_by_kind.items() for name in names.split()})

    def text(self, flags: Iterable[Flag]) -> str:
        """As the setting `kept_flags` holds them."""
        return " ".join(word for flag in self._kept(flags) for word in (flag.name, *flag.values))

    def flags(self, text: str) -> list[Flag]:
        """The setting may have been typed or edited, so it is held against the list again."""
        return [flag for flag in self._kept(flags_in(text.split())) if self.kinds[flag.name] is not WITHHELD]

    def left_out(self, text: str) -> Iterator[str]:
        for flag in self._kept(flags_in(text.split())):
            if self.kinds[flag.name] is WITHHELD:
                yield f"{flag.name}, whose value is never kept"

    def _kept(self, flags: Iterable[Flag]) -> Iterable[Flag]:
        kept = {}
        for flag in flags:
            if not (kind := self.kinds.get(flag.name)):
                continue
            values = flag.values if kind is NAMES else flag.values[:1]
            if kind is WITHHELD or (kind is SWITCH and values in ((), ("true",), ("1",))):
                kept[flag.name] = Flag(flag.name)
            elif values and all(value and kind.fullmatch(value) for value in values):
                kept[flag.name] = Flag(flag.name, values)
        return kept.values()


def port_in(flags: Iterable[Flag], default: int) -> int:
    return next(
        (int(flag.value) for flag in flags if flag.name == "--port" and flag.value.isdigit()), default
    )
