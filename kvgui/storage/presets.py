"""The bundled models."""

from functools import cache

import msgspec

from kvgui.domain.model import Model
from kvgui.storage.bundled import RESOURCES

FOLDER = RESOURCES / "presets"


@cache
def preset_names() -> dict[str, str]:
    """Each preset's slug and display name, in menu order."""
    return msgspec.json.decode((RESOURCES / "presets.json").read_bytes(), type=dict[str, str])


@cache
def preset(slug: str) -> Model:
    return msgspec.json.decode((FOLDER / f"{slug}.json").read_bytes(), type=Model)
