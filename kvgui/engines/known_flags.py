"""The flags and variables of each release of an engine, which a script in tools/ takes from its source."""

import json
from collections.abc import Mapping, Set
from functools import cached_property
from pathlib import Path

from kvgui.engines.protocol import release_number
from kvgui.storage.json_text import read_json


class KnownFlags:
    def __init__(self, resource: Path) -> None:
        self.resource = resource

    @cached_property
    def names_by_release(self) -> dict[str, frozenset[str]]:
        """Oldest first."""
        releases, names = {}, frozenset[str]()
        for release, changes in read_json(self.resource).items():
            releases[release] = names = names.union(changes["added"]).difference(changes["removed"])
        return releases

    def names_of(self, release: str) -> frozenset[str]:
        """Of the last release on record up to this one, or else of the oldest."""
        releases = self.names_by_release
        if release in releases:
            return releases[release]
        earlier = [name for name in releases if release_number(name) <= release_number(release)]
        return releases[earlier[-1] if earlier else next(iter(releases))]

    def has(self, release: str, name: str) -> bool:
        names = self.names_of(release)
        return name in names or name.replace("--no-", "--", 1) in names

    def in_any_release(self, name: str) -> bool:
        return any(self.has(release, name) for release in self.names_by_release)

    def lacks(self, release: str, name: str) -> bool:
        """Whether it is a flag of other releases only."""
        return not self.has(release, name) and self.in_any_release(name)

    def record(self, names_by_release: Mapping[str, Set[str]]) -> None:
        """Releases that are not given stay as they were."""
        releases = {**self.names_by_release, **names_by_release}
        changes, before = {}, set[str]()
        for release in sorted(releases, key=release_number):
            names = set(releases[release])
            changes[release] = {"added": sorted(names - before), "removed": sorted(before - names)}
            before = names
        self.resource.write_text(json.dumps(changes, indent=1) + "\n", encoding="utf-8")
