"""The version of the files that users save, and the steps that bring older ones up to date.

A step works on plain JSON and spells out the names of its time, so that it never has to change. What it
cannot make sense of it leaves as it is, for the check of the whole file to refuse by name.
"""

from collections.abc import Callable
from typing import Any

from kvgui.domain.base import InputError

VERSION = 2

Content = dict[str, Any]


def is_newer(content: Content) -> bool:
    version = content.get("version")
    return isinstance(version, int) and version > VERSION


def up_to_date(content: Content, name: str) -> Content:
    """A profile, a saved model or a saved GPU in today's form, without its "version"."""
    if is_newer(content):
        raise InputError(f'{name} needs a newer kvgui: its "version" is above {VERSION}.')
    version = content.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f'{name} is damaged: its "version" is missing or is not a version number.')
    content = {key: value for key, value in content.items() if key != "version"}
    for step in _STEPS[version - 1 :]:
        content = step(content)
    return content


def with_each_scenario(profile: Content, change: Callable[[Content], Content]) -> Content:
    def changed(scenario: Any) -> Any:
        return change(scenario) if isinstance(scenario, dict) else scenario

    profile = dict(profile)
    if "scenario" in profile:
        profile["scenario"] = changed(profile["scenario"])
    if isinstance(profile.get("pinned"), list):
        profile["pinned"] = list(map(changed, profile["pinned"]))
    return profile


def _version_1_to_2(content: Content) -> Content:
    """Models and GPUs only gained keys."""
    return with_each_scenario(content, lambda scenario: _group_cards(_key_settings_by_engine(scenario)))


# For each key that held an engine's settings: the engine, and the release that version 1 followed.
_ENGINES_OF_VERSION_1 = {
    "formula": ("formula", ""),
    "transformers": ("transformers", "5.27"),
    "vllm": ("vllm", "0.33"),
    "llama_cpp": ("llama.cpp", "1.0.0-dev"),
}
# Defaults of vLLM 0.33 that are now left to the release.
_NOW_BY_RELEASE = {"gpu_memory_utilization": 0.92, "async_scheduling": True}


def _key_settings_by_engine(scenario: Content) -> Content:
    scenario, settings = dict(scenario), {}
    for key, (engine, release) in _ENGINES_OF_VERSION_1.items():
        saved = scenario.pop(key, {})
        settings[engine] = {"release": release} | saved if isinstance(saved, dict) else saved
    if isinstance(vllm := settings["vllm"], dict):
        vllm |= {key: None for key, default in _NOW_BY_RELEASE.items() if vllm.get(key) == default}
    return {"settings": settings} | scenario


def _group_cards(scenario: Content) -> Content:
    if not isinstance(scenario.get("hardware"), dict):
        return scenario
    hardware = dict(scenario["hardware"])
    cards = {key: hardware.pop(key) for key in ("gpu", "count", "vram_bytes") if key in hardware}
    host = {"ram_bytes": hardware.pop("host_ram_bytes", None)}
    return scenario | {"hardware": {"cards": [cards], "host": host} | hardware}


_STEPS = (_version_1_to_2,)
