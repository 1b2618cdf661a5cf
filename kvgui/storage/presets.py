"""Short names for well-known repositories of the catalogue."""

from functools import cache

from kvgui.domain.model import Model
from kvgui.storage.catalogue import listing, table_rows

TABLE = "presets.tsv"


@cache
def preset_names() -> dict[str, str]:
    """Each preset's slug and display name, in menu order."""
    return {slug: name for slug, name, _repository in table_rows(TABLE)}


@cache
def preset_repositories() -> dict[str, str]:
    return {slug: repository for slug, _name, repository in table_rows(TABLE)}


@cache
def preset(slug: str) -> Model:
    found = listing(preset_repositories()[slug])
    if found is None:
        raise KeyError(slug)
    return found.model()
