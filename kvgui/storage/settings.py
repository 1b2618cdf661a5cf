"""The user's preferences. They are a convenience, so trouble with their file is never an error."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from kvgui.domain.base import Frozen, InputError
from kvgui.domain.inputs import MAX_PRICE
from kvgui.domain.units import Units
from kvgui.storage.atomic import write_atomically
from kvgui.storage.folders import config_folder
from kvgui.storage.json_text import read_json

Theme = Literal["system", "light", "dark"]
Price = Annotated[float, msgspec.Meta(ge=0, le=MAX_PRICE)]


class Settings(Frozen, frozen=True):
    units: Units = Units.BINARY
    theme: Theme = "system"
    geometry: bytes = b""
    recent: tuple[str, ...] = ()  # paths, newest first
    prices: dict[str, Price] = msgspec.field(default_factory=dict)  # of a GPU-hour, by the card's name
    started: bool = False  # a starting point was used, or they were dismissed


def settings_path() -> Path:
    return config_folder() / "settings.json"


def load_settings() -> Settings:
    """Each usable entry of the file, and the default for the rest."""
    usable: dict[str, Any] = {}
    for key, value in _stored().items():
        with suppress(msgspec.ValidationError, ValueError):
            usable[key] = getattr(msgspec.convert({key: value}, Settings), key)
    return Settings(**usable)


def update_settings(**changes: object) -> None:
    """Change these entries alone, keeping what another copy or a newer version wrote."""
    with suppress(InputError):
        content = _stored() | msgspec.to_builtins(changes)
        write_atomically(settings_path(), json.dumps(content, indent=2).encode(), make_folder=True)


def remember_price(gpu_name: str, price: float | None) -> None:
    """None forgets it."""
    others = {name: known for name, known in load_settings().prices.items() if name != gpu_name}
    update_settings(prices=others if price is None else others | {gpu_name: price})


def _stored() -> dict[str, Any]:
    with suppress(InputError, OSError):
        if isinstance(content := read_json(settings_path()), dict):
            return content
    return {}
