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
    return with_each_scenario(
        _with_classes(content),
        lambda scenario: _group_cards(_app_as_engine(_key_settings_by_engine(scenario))),
    )


def _with_classes(content: Content) -> Content:
    """Traffic without classes now follows the workload; in version 1 it had these."""
    traffic = content.get("traffic", {})
    if "scenario" not in content or not isinstance(traffic, dict):
        return content
    classes = [
        {"share": 7, "prompt_tokens": 512, "response_tokens": 256, "prefix_tokens": 256},
        {"share": 3, "prompt_tokens": 3072, "response_tokens": 512},
    ]
    return content | {"traffic": {"classes": classes} | traffic}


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


# For each app of version 1: its engine, and the settings that it still has.
_APPS_OF_VERSION_1 = {
    "Ollama": ("ollama", ("n_gpu_layers", "parallel", "ubatch_size", "flash_attn", "unmodelled_flags")),
    "LM Studio": (
        "lm-studio",
        (
            "n_gpu_layers",
            "n_cpu_moe",
            "kv_offload",
            "flash_attn",
            "cache_type_v",
            "ctx_size",
            "parallel",
            "kv_unified",
            "ubatch_size",
            "unmodelled_flags",
        ),
    ),
}
_LLAMA_CPP_DEFAULTS = {
    "release": "1.0.0-dev",
    "n_cpu_moe": 0,
    "tensor_split": "",
    "kv_offload": True,
    "cache_type_v": "as K",
    "swa_full": False,
    "batch_size": 2048,
    "mmproj": True,
}
_ALL_LAYERS = 999


def _app_as_engine(scenario: Content) -> Content:
    """With settings that its app does not have, a scenario stays with llama.cpp, under the app's defaults."""
    settings = scenario["settings"]
    saved = settings.get("llama.cpp") if isinstance(settings, dict) else None
    if not isinstance(saved, dict) or saved.get("app") not in ("llama-server", *_APPS_OF_VERSION_1):
        return scenario
    if (app := saved.pop("app")) == "llama-server":
        return scenario
    engine, names = _APPS_OF_VERSION_1[app]
    given = {key: value for key, value in saved.items() if value not in (None, _LLAMA_CPP_DEFAULTS.get(key))}
    context, batch = _context_and_batch(scenario)
    if app == "Ollama":  # version 1 chose the micro-batch by the context alone
        given.setdefault("ubatch_size", 2048 if context > 32768 else 1024 if context > 4096 else 512)
    if not given.keys() <= set(names):
        assumed = {"kv_unified": True, "parallel": max(batch, 4)} if app == "LM Studio" else {}
        return scenario | {"settings": settings | {"llama.cpp": saved | assumed | given}}
    if app == "Ollama":  # and put every layer on the GPUs, and no projector beside a preset
        given = {"n_gpu_layers": _ALL_LAYERS, "adds_projector": False} | given
    settings = settings | {"llama.cpp": {"release": saved["release"]}, engine: given}
    chosen = {"engine": engine} if scenario.get("engine") == "llama.cpp" else {}
    return scenario | chosen | {"settings": settings}


def _context_and_batch(scenario: Content) -> tuple[int, int]:
    try:
        lengths = scenario["workload"]["lengths"]
        return max(int(each["tokens"]) for each in lengths), sum(
            int(each.get("count", 1)) for each in lengths
        )
    except (KeyError, TypeError, ValueError):  # left at its default, or refused later by name
        return 4096, 1


def _group_cards(scenario: Content) -> Content:
    if not isinstance(scenario.get("hardware"), dict):
        return scenario
    hardware = dict(scenario["hardware"])
    cards = {key: hardware.pop(key) for key in ("gpu", "count", "vram_bytes") if key in hardware}
    host = {"ram_bytes": hardware.pop("host_ram_bytes", None)}
    return scenario | {"hardware": {"cards": [cards], "host": host} | hardware}


_STEPS = (_version_1_to_2,)
