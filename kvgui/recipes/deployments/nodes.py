"""Reading parsed YAML, in which any field may be missing or of the wrong kind."""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from typing import TypeAlias

from kvgui.domain.base import InputError

Node: TypeAlias = "str | bool | list[Node] | dict[str, Node] | None"
Fields: TypeAlias = dict[str, Node]

MAX_COMMAND_CHARACTERS = 65_536
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")


def mapping(node: Node) -> Fields:
    return node if isinstance(node, dict) else {}


def listed(node: Node) -> list[Node]:
    if node is None:
        return []
    return node if isinstance(node, list) else [node]


def at(node: Node, *path: str) -> Node:
    for key in path:
        node = mapping(node).get(key)
    return node


def text_of(node: Node) -> str:
    """A value as a command line takes it: JSON, unless it is text already."""
    if node is None:
        return ""
    return node if isinstance(node, str) else json.dumps(_with_numbers(node))


def _with_numbers(node: Node) -> object:
    if isinstance(node, dict):
        return {key: _with_numbers(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_with_numbers(value) for value in node]
    return json.loads(node) if isinstance(node, str) and _JSON_NUMBER.fullmatch(node) else node


def words_of(node: Node, field: str) -> tuple[str, ...]:
    items = listed(node)
    if any(isinstance(item, dict | list) for item in items):
        raise InputError(f"An item of {field} is a mapping or a list, not text: put it in quotes.")
    return tuple(map(text_of, items))


def split(command: str, field: str) -> tuple[str, ...]:
    """Into words, by a shell's quoting but with none of its other syntax."""
    if len(command) > MAX_COMMAND_CHARACTERS:
        raise InputError(f"The limit of {MAX_COMMAND_CHARACTERS:,} characters is passed by {field}.")
    # People keep a shell's continuations, which YAML has folded into a backslash and a space.
    command = re.sub(r"(?<=\s)\\(?=\s|$)", "", command)
    command = re.sub(r"('[^']*')|\\(?=[\w.])", lambda part: part[1] or "\\\\", command)  # Windows paths
    try:
        return tuple(shlex.split(command))
    except ValueError:
        raise InputError(f"A quotation or an escape is not closed in {field}.") from None


def count_of(node: Node) -> int | None:
    text = text_of(node)
    return int(text) if re.fullmatch(r"[0-9]{1,6}", text) else None


def found(node: Node, wanted: Callable[[Fields], bool], key: str = "") -> Iterator[tuple[str, Fields]]:
    """The outermost mappings that are wanted, each with the key that it stands under."""
    if isinstance(node, list):
        for item in node:
            yield from found(item, wanted, key)
    elif isinstance(node, dict):
        if wanted(node):
            yield key, node
            return
        for name, value in node.items():
            yield from found(value, wanted, name)
