"""A command as people paste it, split into words and then into flags."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from kvgui.domain.base import InputError
from kvgui.readers.files import well_formed

MAX_COMMAND_CHARACTERS = 65_536
MAX_FILE_CHARACTERS = 2**20  # with its comments
_TIDYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\r\r?\n|\r", "\n"),
        (r"\ufeff|(?m:^[ \t]*+(?:#|```|::|@?(?i:rem) ).*\n?)", ""),
        (r"[\\^`](?:[ \t]++#.*\n?|[ \t]*+\n)", " "),  # continuations in sh, cmd and PowerShell
        (r"(?<=\s)[\u2013\u2014]-?(?=[a-z])", "--"),  # as blogs typeset a flag
        (r"(?im)(^|;)[ \t]*+\$(?:env:)?(\w++)[ \t]*+=[ \t]*+@?", r"\1\2="),  # PowerShell's assignment
        (r"(?i)\$env:", "$"),
    )
]
# Two single quotes inside single quotes are PowerShell's apostrophe. In sh they would do nothing.
_QUOTED = r"""'(?:[^']|'')*+'|"(?:\\.|[^"\\])*+\""""
_ESCAPE = r"""\\(?:["'$]| (?![-\s]))"""  # any other backslash belongs to a Windows path
_OUTPUT = r"\$\([^()\n]{0,200}+\)"  # of another command, which is never run
_ARRAY = re.compile(rf"(\w{{1,100}}+)(\+?)=\(((?:{_QUOTED}|[^()'\"])*+)\)")
_TOKEN = re.compile(rf"""#.*|[;|&\n]|{_ARRAY.pattern}|(?:{_QUOTED}|{_ESCAPE}|{_OUTPUT}|[^\s'";|&])++|['"]""")
_VARIABLE = re.compile(
    r"\$\{(?P<braced>\w+)(?:\[[@*]\]|:?\?[^{}$]*"
    r"|:?[-=](?P<default>(?:[^{}$]|\$\w|\$\{[^{}$]*+\})*+))?\}"
    r"|\$(?P<bare>\w+)|%(?P<cmd>[A-Za-z_]\w*)%"
)
_PIECE = re.compile(rf"{_QUOTED}|{_ESCAPE}|{_VARIABLE.pattern}")
_WHOLE_ARRAY = re.compile(r'"?(?:\$\{(\w+)\[[@*]\]\}|[@$](\w+))"?')
_UNRESOLVED = re.compile(r"\$[\w{(@*]|%[A-Za-z_]\w*%|%\*|\{\{")
_MAX_VARIABLE_CHARACTERS = 8192
_MAX_NESTED_DEFAULTS = 3
ASSIGNMENT = re.compile(r"(?s)([A-Za-z_]\w*)=(.*)")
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


def is_unresolved(word: str) -> bool:
    """Whether it still holds a variable, or a template's blank."""
    return bool(_UNRESOLVED.search(word))


def refuse_long(characters: int, limit: int = MAX_COMMAND_CHARACTERS) -> None:
    if characters > limit:
        raise InputError(f"The command is longer than the limit of {MAX_COMMAND_CHARACTERS:,} characters.")


def statements_in(text: str, variables: Mapping[str, str]) -> list[list[str]]:
    """A line that starts with a flag carries on the one before, whose continuation was lost."""
    refuse_long(len(text), MAX_FILE_CHARACTERS)
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    refuse_long(len(text))
    statements: list[list[str]] = [[]]
    scope, line_ended = _Scope(dict(variables)), False
    for token in _tokens(text):
        if token[0] in "#\n":
            line_ended = True
            continue
        if token in ";|&" or (line_ended and not _FLAG.match(token)):
            statements.append([])
        line_ended = False
        if array := _ARRAY.fullmatch(token):
            scope.set_array(array[1], array[3], appends=bool(array[2]))
        elif token not in ";|&":
            statements[-1] += scope.words(token)
    return [words for words in statements if words]


def _tokens(text: str) -> Iterator[str]:
    for found in _TOKEN.finditer(text):
        if found[0] in ("'", '"'):
            raise InputError("The command cannot be read: no closing quotation.")
        yield found[0]


class _Scope(Struct):
    """Only variables that the text itself sets are filled in, never the environment's."""

    variables: dict[str, str]
    arrays: dict[str, list[str]] = {}
    characters: int = 0  # variables can multiply the text

    def set_array(self, name: str, items: str, appends: bool) -> None:
        tokens = (token.removesuffix(",") for token in _tokens(items) if token[0] not in "#\n")
        words = [word for token in tokens if token for word in self.words(token)]
        self.arrays[name] = [*self.arrays.get(name, []), *words] if appends else words

    def words(self, token: str) -> list[str]:
        if (array := _WHOLE_ARRAY.fullmatch(token)) and (name := array[1] or array[2]) in self.arrays:
            self._count(" ".join(self.arrays[name]))
            return self.arrays[name]
        word = _PIECE.sub(lambda piece: self._unquoted(piece[0]), token)
        if _VARIABLE.fullmatch(token):
            return word.split()
        if found := re.fullmatch(r"(?s)(\w+)(\+?)=(.*)", word):
            earlier = self.variables.get(found[1], "") if found[2] else ""
            self.variables[found[1]] = (earlier + found[3])[:_MAX_VARIABLE_CHARACTERS]
        return [word]

    def _unquoted(self, piece: str) -> str:
        if piece[0] == "\\":
            return piece[1]
        if piece[0] == "'":
            return piece[1:-1].replace("''", "'")
        inner = re.sub(r'\\(["\\])', r"\1", piece[1:-1]) if piece[0] == '"' else piece
        for _ in range(_MAX_NESTED_DEFAULTS):
            inner = _VARIABLE.sub(self._value, inner)
        return inner

    def _value(self, found: re.Match[str]) -> str:
        value = self.variables.get(found["braced"] or found["bare"] or found["cmd"])
        if not value and found["default"] is not None:
            value = found["default"]
        return found[0] if value is None else self._count(value)

    def _count(self, text: str) -> str:
        self.characters += len(text) + 1
        refuse_long(self.characters)
        return text


def flags_in(words: list[str]) -> Iterator[Flag]:
    """Each flag with the words after it. Words before the first are the values of a flag named ""."""
    name, values = "", list[str]()
    for word in map(well_formed, words):
        if _ENDS_COMMAND.fullmatch(word):
            break
        # A random key may start with a dash, and the names of unknown flags are saved.
        is_key = name.endswith(("-key", "-token")) and not values and re.fullmatch(r"-[^-].{7,}", word)
        if is_key or not _FLAG.match(word):
            values.append(word)
            continue
        yield Flag(name, tuple(values))
        name, equals, value = word.partition("=")
        name, values = name.replace("_", "-"), [value] if equals else []
    yield Flag(name, tuple(values))
