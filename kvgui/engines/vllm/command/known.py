"""The flags and variables of each release, which tools/vllm/write_flags.py takes from its source."""

from functools import cache

from kvgui.engines.protocol import release_number
from kvgui.storage.bundled import RESOURCES
from kvgui.storage.json_text import read_json

RESOURCE = RESOURCES / "vllm-flags.json"


@cache
def names_by_release() -> dict[str, frozenset[str]]:
    """Oldest first."""
    releases, names = {}, frozenset[str]()
    for release, changes in read_json(RESOURCE).items():
        releases[release] = names = names.union(changes["added"]).difference(changes["removed"])
    return releases


@cache
def names_of(release: str) -> frozenset[str]:
    """Of the last release on record up to this one, or else of the oldest."""
    releases = names_by_release()
    earlier = [name for name in releases if release_number(name) <= release_number(release)]
    return releases[earlier[-1] if earlier else next(iter(releases))]


def has(release: str, name: str) -> bool:
    names = names_of(release)
    return name in names or name.replace("--no-", "--", 1) in names


def lacks(release: str, name: str) -> bool:
    """Whether it is a flag of other releases only."""
    return not has(release, name) and any(has(other, name) for other in names_by_release())
