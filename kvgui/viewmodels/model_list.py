"""The models to pick from, as the rows of a list: grouped, folded, and narrowed by typing."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.readers.names import model_named
from kvgui.storage import library, looked_up
from kvgui.storage.catalogue import Listing, listings
from kvgui.viewmodels.importing import Change
from kvgui.viewmodels.naming import with_model, with_name

SAVED, LOOKED_UP = "Saved", "Looked up"
LONGEST_NAME = 400
_WHOLE_NAME = re.compile(r"[/:@]|\.gguf$", re.IGNORECASE)  # a repository, URL, tag or file: no mere search


@dataclass(frozen=True, eq=False)
class Choice:
    title: str  # variants of a model share it
    change: Change
    series: str = ""
    repository: str = ""
    weights_bytes: int = 0
    is_typed: bool = False  # the title is a name that has yet to be resolved

    @property
    def fold(self) -> tuple[str, str]:
        return self.series, self.title

    @cached_property
    def names(self) -> tuple[str, ...]:
        repository = self.repository.casefold()
        return repository, repository.rpartition("/")[2]

    @cached_property
    def title_words(self) -> frozenset[str]:
        return frozenset(_words(self.title))

    @cached_property
    def words(self) -> frozenset[str]:
        return self.title_words | frozenset(_words(self.repository))

    @cached_property
    def spaced(self) -> str:
        return " ".join(self.words)

    @cached_property
    def run_together(self) -> str:
        return " ".join("".join(_words(text)) for text in (self.title, self.repository, self.series))


class Row(NamedTuple):
    text: str
    choice: Choice | None = None  # None for the heading of a series
    detail: str = ""
    variants: int = 0  # how many more are folded under it
    is_unfolded: bool = False
    is_variant: bool = False


def choices() -> list[Choice]:
    """The user's own come first. They are read anew, since another running copy may have added some."""
    saved = [_own(model, SAVED, "") for model in library.user_models()]
    kept = [_own(model, LOOKED_UP, model.source) for model in looked_up.all_kept()]
    return [*saved, *kept, *_catalogue()]


def browsed(everything: list[Choice], unfolded: Collection[tuple[str, str]]) -> list[Row]:
    rows, series = [], ""
    for variants in _folds(everything):
        if variants[0].series != series:
            rows.append(Row(series := variants[0].series))
        rows += _rows(variants, unfolded)
    return rows


def searched(everything: list[Choice], query: str, unfolded: Collection[tuple[str, str]]) -> list[Row]:
    """Those that contain every word, in any order; the very name ranks first, and then whole words."""
    text = query.strip()[:LONGEST_NAME]
    name, wanted = text.casefold(), frozenset(_words(text))

    def rank(choice: Choice) -> tuple[bool, bool, int, int, int]:
        parts = wanted - choice.words
        straddling = sum(part not in choice.spaced for part in parts)  # as 30 does in Qwen3 0.6B
        unasked = sum(word.isalpha() for word in choice.title_words - wanted)  # such as VL or Coder
        return name not in choice.names, wanted != choice.title_words, len(parts), straddling, unasked

    found = everything
    for word in wanted:
        found = [choice for choice in found if word in choice.run_together]
    found = sorted(found, key=rank)
    rows = [row for variants in _folds(found) for row in _rows(variants, unfolded)]
    as_typed = Row(text, Choice(text, partial(with_name, text), is_typed=True), "as named")
    if (meant := _meant_by(text)) and (
        meant.download or not found or found[0].repository != meant.repository
    ):
        return [as_typed._replace(detail=meant.repository or as_typed.detail), *rows]
    if found and name in found[0].names:
        return rows
    if _WHOLE_NAME.search(text):
        return [as_typed, *rows]
    return [*rows, as_typed] if len(text.split()) == 1 else rows


def _meant_by(text: str) -> Model | None:
    """What the command line takes a bare word such as llama3.2 for, unless it would only borrow a shape."""
    if len(text.split()) != 1 or _WHOLE_NAME.search(text):
        return None
    try:
        model = model_named(text).model
    except InputError:
        return None
    return model if model.download or (model.repository and not model.borrowed_from) else None


def _folds(among: Iterable[Choice]) -> Iterable[list[Choice]]:
    folds: dict[tuple[str, str], list[Choice]] = {}
    for choice in among:
        folds.setdefault(choice.fold, []).append(choice)
    return folds.values()


def _rows(variants: list[Choice], unfolded: Collection[tuple[str, str]]) -> list[Row]:
    first, *others = variants
    is_unfolded = bool(others) and first.fold in unfolded
    rows = [Row(first.title, first, first.repository, len(others), is_unfolded)]
    if is_unfolded:
        rows += [Row(other.repository or other.title, other, is_variant=True) for other in others]
    return rows


@cache
def _catalogue() -> list[Choice]:
    """A draft head is no model to run by itself."""
    return [
        Choice(each.title, partial(_with_listed, each), each.series, each.repository, each.weights_bytes)
        for each in listings().values()
        if not each.is_draft
    ]


def _own(model: Model, series: str, repository: str) -> Choice:
    return Choice(model.name, partial(with_model, model), series, repository, model.weights_bytes)


def _with_listed(listing: Listing, scenario: Scenario) -> Scenario:
    return with_model(listing.model(), scenario)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s_/-]+", text.casefold())
