"""Which families were checked against which engine. Anything else is answered with a doubt."""

from functools import cache

import msgspec

from kvgui.domain.model import CUSTOM
from kvgui.storage.bundled import RESOURCES

WEIGHTS = "parameter count"  # checked apart from the cache


def is_measured(family: str, engine: str) -> bool:
    return family == CUSTOM or family in _measured().get(engine, ())


@cache
def _measured() -> dict[str, frozenset[str]]:
    return msgspec.json.decode((RESOURCES / "measured.json").read_bytes(), type=dict[str, frozenset[str]])
