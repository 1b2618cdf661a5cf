"""The models that the model finder tries: the catalogue's, with variants folded, and this computer's."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

from msgspec import Struct

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.readers.files import Progress, unwatched
from kvgui.readers.local_models import LocalModel, find_models, locations
from kvgui.storage.catalogue import Listing, listings
from kvgui.storage.looked_up import all_kept


class Candidate(Struct, frozen=True):
    """What is known of a model before it is loaded."""

    title: str
    name: str  # the repository or path that `kvgui estimate` takes
    parameters: int
    weights_bytes: int
    load: Callable[[], Model]
    variants: tuple[str, ...] = ()  # the other repositories that it stands for
    kept_by: str = ""  # the program that has it on this computer

    def matches(self, words: str) -> bool:
        text = " ".join((self.title, self.name, *self.variants, self.kept_by)).casefold()
        return all(word in text for word in words.casefold().split())


def candidates(progress: Progress = unwatched) -> list[Candidate]:
    """Largest first; of equals, this computer's and then the newest."""
    return sorted([*_on_this_computer(progress), *_in_catalogue()], key=lambda each: -each.parameters)


def _in_catalogue() -> Iterator[Candidate]:
    """A repository that was looked up is taken as it was found, as everywhere else."""
    looked_up = {model.source.lower(): model for model in all_kept() if not model.download}
    for variants in _folds():
        chosen = next((each for each in variants if not each.quantization), variants[0])
        others = tuple(each.repository for each in variants if each is not chosen)
        title, name = chosen.title, chosen.repository
        if model := looked_up.get(name.lower()):
            yield _loaded(title, name, model, variants=others)
        else:
            yield Candidate(title, name, chosen.parameters, chosen.weights_bytes, chosen.model, others)


@cache
def _folds() -> list[list[Listing]]:
    folds: dict[tuple[str, str], list[Listing]] = {}
    for each in listings().values():
        if each.generates and not each.is_draft:
            folds.setdefault((each.series, each.title), []).append(each)
    return list(folds.values())


def _on_this_computer(progress: Progress) -> Iterator[Candidate]:
    for place in locations():
        for local in find_models(place, lambda _fraction: progress(0)):
            if (model := _read(local, progress)) and model.task == "generate" and not model.draft_method:
                yield _loaded(local.name, str(local.path), model, kept_by=local.source)


def _read(local: LocalModel, progress: Progress) -> Model | None:
    """The list of this computer's models says why a file cannot be read."""
    from kvgui.readers.models import read_model

    with suppress(InputError):
        return read_model(local.path, lambda _fraction: progress(0))
    return None


def _loaded(
    title: str, name: str, model: Model, variants: tuple[str, ...] = (), kept_by: str = ""
) -> Candidate:
    return Candidate(title, name, model.parameters, model.weights_bytes, lambda: model, variants, kept_by)
