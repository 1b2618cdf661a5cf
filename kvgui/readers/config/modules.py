"""The names that checkpoints give a tensor, and the lists of them that quantization configs hold."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import translate
from functools import cached_property

from kvgui.readers.config.keys import is_unsized_module, module_spellings
from kvgui.readers.config.values import Config

_PREFIXES = re.compile(r"^(?:(?:model|language_model|backbone|transformer|thinker)\.)+")
_USUAL_PREFIXES = ("", "model.", "model.language_model.", "language_model.model.", "backbone.")
_NUMBER = re.compile(r"(?<=\.)\d+")
_STACK = "layers."
_MAX_PATTERNS = 1024
# A repeated group, many open repeats, or a run of them, can take exponential time to match.
_RISKY_PATTERN = re.compile(r"\)[*+{]|(?:[*+{][^*+{]*){9}|(?:(?:\\?[^*+?]|\[[^]]{1,40}\])[*+?]\??){4}")


def spellings(name: str, own: Mapping[str, str]) -> list[str]:
    """`own` has the family's names for runs of a dotted name, with spaces between alternatives."""
    names = {f".{name}."}
    for run, others in (*own.items(), *module_spellings().items()):
        names = {spelled.replace(f".{run}.", f".{other}.") for spelled in names for other in others.split()}
    return sorted(spelled.strip(".") for spelled in names)


class Names:
    """Every name of one tensor, in the forms that each kind of entry is held against."""

    def __init__(self, names: list[str]) -> None:
        self._names = names

    @cached_property
    def runs(self) -> dict[str, bool]:
        """Each run of dotted parts, and whether it ends a name."""
        runs: dict[str, bool] = {}
        for name in self._names:
            parts = name.split(".")
            # layers.0 is the decoder's, and not a part of mtp.layers.0.
            starts = [start for start, part in enumerate(parts) if not start or f"{part}." != _STACK]
            for start in starts:
                for end in range(start + 1, len(parts) + 1):
                    run = ".".join(parts[start:end])
                    runs[run] = runs.get(run, False) or end == len(parts)
        return runs

    @cached_property
    def lines(self) -> str:
        return "".join(f"\n{name}" for name in self._names)

    @cached_property
    def in_full(self) -> list[str]:
        return [prefix + name for name in self._names for prefix in _USUAL_PREFIXES]


class Modules:
    """A list of module names, globs and `re:` patterns. It remembers which of them matched a tensor.

    A name covers all that lies inside its module, unless `whole_names` is set.
    """

    def __init__(
        self, config: Config, key: str, entries: Iterable[object], whole_names: bool = False
    ) -> None:
        self._whole_names = whole_names
        self.entries = [str(entry) for entry in entries]
        self.matched: set[str] = set()
        self._names: dict[str, str] = {}  # these three lead from what is matched to the entry
        self._fragments: dict[str, str] = {}
        patterns: dict[str, str] = {}
        for entry in self.entries:
            name = _PREFIXES.sub("", entry)
            if entry.startswith("re:"):
                if _RISKY_PATTERN.search(entry):
                    config.refuse(key, f"has a pattern that is too intricate to match, {entry!r:.60}")
                patterns[entry.removeprefix("re:")] = entry
            elif "*" in name.strip("*"):
                patterns[translate(f"*{name}*")] = entry
            elif "*" in name:
                line_start = "\n" if name.startswith(_STACK) else ""
                self._fragments[line_start + name.strip("*")] = entry
            else:
                self._names[name.strip(".").removesuffix(".weight")] = entry
        if len(patterns) + len(self._fragments) > _MAX_PATTERNS:
            config.refuse(key, f"has more patterns than the limit of {_MAX_PATTERNS:,}")
        try:
            self._patterns = {re.compile(pattern): entry for pattern, entry in patterns.items()}
        except (re.error, RecursionError, OverflowError):
            config.refuse(key, "has a pattern that is not a regular expression")

    def closeness(self, names: Names) -> int:
        """0 if no entry covers the tensor and 1 if a pattern does; a name gives more, the longer it is."""
        patterns = [entry for fragment, entry in self._fragments.items() if fragment in names.lines]
        patterns += [entry for regex, entry in self._patterns.items() if any(map(regex.match, names.in_full))]
        runs = self._names.keys() & names.runs.keys() if self._names else set()
        self.matched.update(patterns, (self._names[run] for run in runs))
        covering = (run for run in runs if names.runs[run] or not self._whole_names)
        return max((1 + len(run) for run in covering), default=1 if patterns else 0)


def unmatched(lists: list[Modules]) -> list[str]:
    """One entry of each kind that names no tensor. Entries that differ only in their numbers are one kind."""
    seen = {_kind(entry) for modules in lists for entry in modules.matched}
    kinds = {_kind(entry): entry for modules in lists for entry in modules.entries}
    return [entry for kind, entry in kinds.items() if kind not in seen and not is_unsized_module(entry)]


def _kind(entry: str) -> str:
    return _NUMBER.sub("0", _PREFIXES.sub("", entry))
