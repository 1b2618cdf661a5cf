"""${NAME:-default} and its relatives, as compose files and Dockerfiles write them."""

import re
from collections.abc import Mapping

from kvgui.domain.base import InputError

MAX_FILLED_CHARACTERS = 4_000_000
MAX_NESTED_DEFAULTS = 16
_TOKEN = re.compile(r"\$\$|\$\{(?P<braced>\w+)(?P<operator>:?[-+?]|(?=\}))|\$(?P<bare>[A-Za-z_]\w*)|[{}]")


class Budget:
    """Variables can multiply a text, so all that one file fills in is counted together."""

    def __init__(self) -> None:
        self._characters = 0

    def spent(self, text: str) -> str:
        self._characters += len(text) + 1
        if self._characters > MAX_FILLED_CHARACTERS:
            raise InputError(
                f"The file's variables expand past the limit of {MAX_FILLED_CHARACTERS:,} characters."
            )
        return text


def unknown(name: str) -> str:
    """The value of a variable that is set outside the file. An engine marks it if it needs it."""
    return f"${{{name}}}"


def filled(text: str, known: Mapping[str, str], budget: Budget, dollars: str = "$") -> str:
    """`dollars` is what $$ becomes. A variable with neither a value nor a default stays as a reference."""
    pieces: list[str] = []
    opened: list[tuple[re.Match[str], int]] = []  # each open brace, and the piece that it is
    position = 0
    for token in _TOKEN.finditer(text):
        pieces.append(text[position : token.start()])
        position = token.end()
        if token["braced"] or (token[0] == "{" and opened):
            opened.append((token, len(pieces)))
            pieces.append(token[0])
            if len(opened) > MAX_NESTED_DEFAULTS:
                raise InputError(f"Variables are nested deeper than the limit of {MAX_NESTED_DEFAULTS}.")
        elif token[0] == "}" and opened:
            opening, start = opened.pop()
            pieces[start:] = [budget.spent(_value(opening, "".join(pieces[start + 1 :]), known))]
        elif token["bare"]:
            pieces.append(budget.spent(known.get(token["bare"], token[0])))
        else:
            pieces.append(dollars if token[0] == "$$" else token[0])
    return "".join(pieces) + text[position:]


def _value(opening: re.Match[str], inner: str, known: Mapping[str, str]) -> str:
    name, operator = opening["braced"], opening["operator"]
    if not name:
        return f"{{{inner}}}"
    is_set = bool(known.get(name)) if operator.startswith(":") else name in known
    if operator.endswith("-"):
        return known[name] if is_set else inner
    if operator.endswith("+"):
        return inner if is_set else ""
    return known.get(name, unknown(name))
