"""`.kvprofile` files: a whole scenario as versioned, readable JSON. See docs/profile-format.md."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from kvgui.domain.base import InputError, T
from kvgui.domain.scenario import Profile, Scenario
from kvgui.engines.registry import ENGINES, engine_of
from kvgui.storage.atomic import write_atomically
from kvgui.storage.json_text import read_json, readable_json, spelled_out, typed
from kvgui.storage.versions import VERSION, Content, is_newer, up_to_date, with_each_scenario

SUFFIX = ".kvprofile"
FORMAT = "kvprofile"


def load_profile(path: Path) -> Profile:
    return decode_profile(read_json(path), path.name)


def save_profile(path: Path, profile: Profile) -> None:
    if _holds_newer_profile(path):
        raise InputError(f"{path.name} was saved by a newer kvgui and is left as it is; choose another name.")
    write_atomically(path, readable_json(encode_profile(profile)))


def encode_profile(profile: Profile) -> Content:
    return {
        "format": FORMAT,
        "version": VERSION,
        "scenario": _encoded(profile.scenario),
        "pinned": list(map(_encoded, profile.pinned)),
        "pin_names": list(profile.pin_names),
        "traffic": spelled_out(profile.traffic),
    }


def decode_profile(content: Any, name: str) -> Profile:
    """From parsed JSON; `name` is what a refusal calls it."""
    if not is_profile(content):
        raise InputError(f'{name} is not a kvgui profile: its "format" is not "{FORMAT}".')
    fields = up_to_date({key: value for key, value in content.items() if key != "format"}, name)
    try:
        profile = _typed_at("", with_each_scenario(fields, _without_settings), Profile)
        pinned = (
            _with_settings(scenario, fields["pinned"][index], f"pinned[{index}]")
            for index, scenario in enumerate(profile.pinned)
        )
        scenario = _with_settings(profile.scenario, fields["scenario"], "scenario")
        return replace(profile, scenario=scenario, pinned=tuple(pinned))
    except InputError as error:
        raise InputError(f"{name} is damaged: {error}.") from error


def is_profile(content: Any) -> bool:
    return isinstance(content, dict) and content.get("format") == FORMAT


def _encoded(scenario: Scenario) -> Content:
    """The chosen engine's settings are written even at their defaults, which pins its release."""
    saved = (engine_of(scenario).settings(scenario), *scenario.settings)
    content: Content = spelled_out(scenario)
    return content | {"settings": {settings.engine: spelled_out(settings) for settings in saved}}


def _without_settings(scenario: Content) -> Content:
    return {key: value for key, value in scenario.items() if key != "settings"}


def _with_settings(scenario: Scenario, saved: Content, place: str) -> Scenario:
    """Only the registry knows the type of each engine's settings."""
    by_engine = _typed_at(f"{place}.settings", saved.get("settings", {}), dict[str, Any])
    for name in (scenario.engine, *by_engine):
        if name not in ENGINES:
            raise InputError(f"in {place}, the engine {name[:40]!r} is not one of {', '.join(ENGINES)}")
    for name, values in by_engine.items():
        settings = _typed_at(f"{place}.settings.{name}", values, ENGINES[name].settings_type)
        scenario = scenario.with_settings(settings)
    return scenario


def _typed_at(place: str, content: Any, kind: type[T]) -> T:
    """A refusal says "in a.b, expected int", on one line, where msgspec has "Expected `int` - at `$.a.b`"."""
    try:
        return typed(content, kind)
    except (msgspec.ValidationError, InputError, UnicodeError) as error:
        cause, _, field = " ".join(str(error).replace("`", "").split()).partition(" - at $")
        cause = cause[:1].lower() + cause[1:200].removesuffix(".")
        place = (place + field).removeprefix(".")
        raise InputError(f"in {place}, {cause}" if place else cause) from error


def _holds_newer_profile(path: Path) -> bool:
    try:
        content = read_json(path) if path.is_file() else None
    except (InputError, OSError):
        return False
    return is_profile(content) and is_newer(content or {})
