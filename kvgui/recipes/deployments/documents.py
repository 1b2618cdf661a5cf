"""YAML or JSON as plain data, within limits. Tags are never acted on, and numbers stay text."""

from collections.abc import Iterator
from typing import Any

import yaml

from kvgui.domain.base import InputError
from kvgui.recipes.deployments.nodes import Node, listed, mapping

MAX_DEPTH = 64
MAX_VALUES = 100_000  # these two count an alias as all that it stands for
MAX_EXPANDED_CHARACTERS = 4_000_000
_CONSTANTS: dict[str, Node] = {"": None, "~": None, "null": None, "true": True, "false": False}


def documents_in(text: str) -> list[Node]:
    events = yaml.parse(text, Loader=yaml.CSafeLoader)
    builder = _Builder(events)
    try:
        return [builder.node(next(events)) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except yaml.MarkedYAMLError as error:
        # The parser's whole message may quote the line, and a line may hold a key.
        raise _refusal(error.problem_mark, error.problem) from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError("The YAML cannot be read: it holds a character that is not text.") from None


def _refusal(mark: Any, problem: str | None) -> InputError:
    return InputError(f"The YAML cannot be read at line {mark.line + 1}: {problem}.")


class _Builder:
    """Builds from the parser's events, so that a limit stops the work as soon as it is passed."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Node] = {}
        self._values = self._characters = 0

    def node(self, event: Any, depth: int = 0) -> Node:
        node: Node
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _refusal(event.start_mark, "an alias has no finished anchor before it")
            self._count_copy(node := self._anchors[event.anchor], depth)
            return node
        self._count(getattr(event, "value", ""), depth)
        if isinstance(event, yaml.ScalarEvent):
            node = event.value if event.style else _CONSTANTS.get(event.value.lower(), event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = self._children(depth)
        else:
            node = _merged(self._children(depth), event.start_mark)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, depth: int) -> list[Node]:
        children = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            children.append(self.node(event, depth + 1))
        return children

    def _count_copy(self, node: Node, depth: int) -> None:
        self._count(node if isinstance(node, str) else "", depth)
        if isinstance(node, dict | list):
            for child in [*node, *node.values()] if isinstance(node, dict) else node:
                self._count_copy(child, depth + 1)

    def _count(self, text: str, depth: int) -> None:
        self._values += 1
        self._characters += len(text)
        if depth > MAX_DEPTH:
            raise InputError(f"The YAML is nested deeper than the limit of {MAX_DEPTH} levels.")
        if self._values > MAX_VALUES or self._characters > MAX_EXPANDED_CHARACTERS:
            raise InputError(
                f"The YAML, with its aliases written out, is past the limit of {MAX_VALUES:,} values "
                f"or {MAX_EXPANDED_CHARACTERS:,} characters."
            )


def _merged(children: list[Node], mark: Any) -> dict[str, Node]:
    """A mapping's own keys win over those merged in with <<, and an earlier merge over a later one."""
    own: dict[str, Node] = {}
    inherited: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if isinstance(key, dict | list):
            raise _refusal(mark, "a key is not a name, as in a template that has not been rendered")
        if key != "<<":
            own[str(key)] = value
            continue
        for source in listed(value):
            for name, item in mapping(source).items():
                inherited.setdefault(name, item)
    return inherited | own
