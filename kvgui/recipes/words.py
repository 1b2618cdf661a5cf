"""A command as people paste it, split into words and then into flags."""

import re
from collections.abc import Iterator

from msgspec import Struct

from kvgui.domain.base import InputError
from kvgui.readers.files import well_formed

MAX_COMMAND_CHARACTERS = 65_536
_TIDYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\r\r?\n|\r", "\n"),
        (r"\ufeff|(?m:^[ \t]*(?:#|```).*\n?)", ""),
        (r"[\\^`](?:[ \t]+#.*\n?|[ \t]*\n)", " "),  # continuations in sh, cmd and PowerShell
        (r"(?<=\s)[\u2013\u2014]-?(?=[a-z])", "--"),  # as blogs typeset a flag
    )
]
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*+\""""
_ESCAPE = r"""\\(?:["'$]| (?![-\s]))"""  # any other backslash belongs to a Windows path
_TOKEN = re.compile(rf"""#.*|[;|&\n]|(?:{_QUOTED}|{_ESCAPE}|[^\s'";|&])++|['"]""")
_VARIABLE = re.compile(r"\$\{(\w+)(?::?-([^}$]*))?\}|\$(\w+)")
_PIECE = re.compile(rf"{_QUOTED}|{_ESCAPE}|{_VARIABLE.pattern}")
_SETS_UP = re.compile(
    r"(\$ |!|sudo |uv |python3? -m )?(pip3?|conda (?!run)\w+|venv|cd|git|source|docker pull) "
)
_YAML_ENTRY = re.compile(
    r"(?m)^( *)(?:- )?(image|entrypoint|command|args):(.*(?:\n\1(?: +-| {3}|- | +(?![\w-]+:)).*)*)"
)
_DOCKERFILE_LIST = re.compile(r"(?m)^(?:CMD|ENTRYPOINT) +(\[[^\[\]]*\])")
# NAME=value or NAME: value in a compose file or after ENV, and a pod's name and value.
_CONTAINER_VARIABLE = re.compile(
    r"""(?m)^(?:ENV +| *+(?:- ["']?)?(?:name: )?)"""
    r"""([A-Z][A-Z0-9]*_\w+)(?:=|: +|\n *+value: +)["']?([\w.,/-]+)"""
)
_MAX_VARIABLE_CHARACTERS = 1024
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
    _refuse_long(len(text))
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    statements = _statements(_from_container_file(text) or text)
    kept = (words for words in statements if words and not _SETS_UP.match(" ".join(words[:4]) + " "))
    return [word for words in kept for word in (*words, ";")]


def _refuse_long(characters: int) -> None:
    if characters > MAX_COMMAND_CHARACTERS:
        raise InputError(f"The command is longer than the limit of {MAX_COMMAND_CHARACTERS:,} characters.")


def _from_container_file(text: str) -> str:
    """The variables, the image and its arguments, from a compose file, a pod or a Dockerfile."""
    entries = {key: value for _, key, value in _YAML_ENTRY.findall(text)}
    values = [entries[key] for key in ("image", "entrypoint", "command", "args") if key in entries]
    if not (command := " ".join(map(_listed, values or _DOCKERFILE_LIST.findall(text)))):
        return ""
    return "".join(f"{name}={value} " for name, value in _CONTAINER_VARIABLE.findall(text)) + command


def _listed(value: str) -> str:
    value = re.sub(r"(?m) #.*|^ *- |\A *[>|][-+]?", "", value).strip()
    if value.startswith("["):
        return " ".join(re.findall(rf"{_QUOTED}|[^\s,\[\]]+", value))
    return (value[1:-1] if re.fullmatch(_QUOTED, value) else value).replace("\n", " ")


def _statements(text: str) -> list[list[str]]:
    """A line that starts with a flag carries on the one before, whose continuation was lost."""
    statements: list[list[str]] = [[]]
    variables: dict[str, str] = {}
    line_ended, characters = False, 0
    for token in _TOKEN.findall(text):
        if token in ("'", '"'):
            raise InputError("The command cannot be read: no closing quotation.")
        if token[0] in "#\n":
            line_ended = True
            continue
        if token in ";|&" or (line_ended and not _FLAG.match(token)):
            statements.append([])
        line_ended = False
        if token not in ";|&":
            word = _PIECE.sub(lambda piece: _unquoted(piece[0], variables), token)
            _refuse_long(characters := characters + len(word))  # variables can multiply the text
            statements[-1].append(word)
            if assignment := re.fullmatch(r"(\w+)=(.*)", word):
                variables[assignment[1]] = assignment[2][:_MAX_VARIABLE_CHARACTERS]
    return statements


def _unquoted(piece: str, variables: dict[str, str]) -> str:
    """Only variables that the text itself sets are filled in, never the environment's."""
    if piece[0] == "\\":
        return piece[1]
    if piece[0] == "'":
        return piece[1:-1]
    inner = re.sub(r'\\(["\\])', r"\1", piece[1:-1]) if piece[0] == '"' else piece
    return _VARIABLE.sub(lambda found: variables.get(found[1] or found[3]) or found[2] or found[0], inner)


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
