"""Files as the first release saved them. Every later release must open them; never write them again."""

import json
import re
import shutil
from pathlib import Path

import pytest

from kvgui.domain.hardware import Gpu
from kvgui.domain.model import Grade
from kvgui.domain.units import GIB, Units
from kvgui.planning.estimate import Estimate
from kvgui.reports.as_text import as_text
from kvgui.storage import library
from kvgui.storage.folders import config_folder, data_folder
from kvgui.storage.profiles import VERSION, decode_profile, load_profile, save_profile
from kvgui.storage.settings import Settings, load_settings

FOLDER = Path(__file__).with_name("profiles") / "v1"
PROFILES = sorted(FOLDER.glob("*.kvprofile"))
DOCUMENT = Path(__file__).parents[2] / "docs" / "profile-format.md"

# Layers × elements per token × tokens × bytes per element.
KV_BYTES = {
    "formula": 32 * (2 * 32 * 128) * (4096 * 2) * 1,
    "transformers": 32 * (2 * 8 * 128) * 8192 * 2,
    "vllm": 32 * (2 * 8 * 128) * (8192 * 4) * 1,
    "llama-cpp": 48 * (4 * 128) * 8192 * (34 + 18) // 32,
    "store-sliding": 2 * (2 * (64 + 32)) * 256 * 2,
    "store-chunked": 2 * (2 * 2 * 64) * 1024 * 2,
    "store-cross": 2 * (2 * 2 * 64) * 100 * 2,
    "store-latent": 2 * (512 + 64) * 1024 * 2,
    "store-index": 2 * 128 * 1024 * 2,
    "store-recurrent": 0,
    "custom-shape": 4 * (2 * 2 * 64) * 1024 * 2,
    "gguf": 1 * (2 * 2 * 16) * 1024 * 2,
    "safetensors": 2 * (2 * 2 * 16) * 1024 * 2,
    "mixed-lengths": 4 * (2 * 2 * 64) * (3 * 1000 + 20 * 50) * 2,
    "custom-gpu": 4 * (2 * 2 * 64) * 1024 * 2,
    "unified-memory": 32 * (2 * 8 * 128) * 4096 * 2,
}


def opened(name):
    return load_profile(FOLDER / f"{name}.kvprofile")


def leaves(value, place=()):
    if isinstance(value, dict | list) and value:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {leaf for key, item in items for leaf in leaves(item, (*place, key))}
    return {(place, repr(value))}


def saved_values(path):
    return leaves(json.loads(path.read_bytes()) | {"version": None})


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.stem)
def test_it_opens_whole_and_estimates(path, tmp_path):
    profile = load_profile(path)
    save_profile(again := tmp_path / path.name, profile)
    assert saved_values(path) <= saved_values(again)
    assert VERSION > 1 or saved_values(path) == saved_values(again), "a new key needs a new version"
    for scenario in (profile.scenario, *profile.pinned):
        assert scenario.model.name in as_text(Estimate(scenario), Units.BINARY)


@pytest.mark.parametrize(("name", "kv_bytes"), KV_BYTES.items())
def test_it_means_what_it_meant(name, kv_bytes):
    assert Estimate(opened(name).scenario).kv_bytes == kv_bytes


def test_raising_the_version_does_not_shut_it_out(monkeypatch):
    monkeypatch.setattr("kvgui.storage.profiles.VERSION", VERSION + 1)
    assert Estimate(opened("formula").scenario).kv_bytes == KV_BYTES["formula"]


def test_measurements_still_hold():
    """They would be dropped if a checksum were ever worked out differently."""
    scenario = opened("measured").scenario
    assert scenario.measurements
    assert Grade.MEASURED in {term.grade for term in Estimate(scenario).usage.devices[0].terms}


def test_traffic_is_the_same_requests():
    lengths = [(one.prompt_tokens, one.response_tokens) for one in opened("trace").traffic.requests()]
    assert lengths == [(100, 20), (900, 100), (30, 5)]
    mix = opened("request-mix").traffic.requests()
    assert len(mix) == 100 and {request.prompt_tokens for request in mix} == {200, 800}


def test_settings_and_the_library_open():
    for folder in {config_folder(), data_folder()}:
        shutil.copytree(FOLDER, folder)
    assert load_settings() == Settings(
        Units.DECIMAL, "dark", b"\x01\xd9\xd0\xcb", ("/models/chat.kvprofile",)
    )
    assert library.user_gpus() == [Gpu("Лаборатория 48", 48 * GIB, "sm89")]
    [model] = library.user_models()
    assert (model.name, model.layers) == ("Моя модель", opened("custom-shape").scenario.model.layers)


def test_the_manual_names_every_key_and_no_other():
    text = DOCUMENT.read_text(encoding="utf-8")
    rows = re.findall(r"^\| (?!Object|---).*?\|(.*)\|$", text, re.MULTILINE)
    documented = set(re.findall(r"`(\w+)`", "".join(rows)))
    of_every_version = FOLDER.parent.glob("v*/*.kvprofile")
    saved = {key for path in of_every_version for place, _ in saved_values(path) for key in place}
    assert documented == {key for key in saved if isinstance(key, str)}


def test_the_manual_s_example_opens():
    [example] = re.findall(r"```json\n(.*?)```", DOCUMENT.read_text(encoding="utf-8"), re.DOTALL)
    assert Estimate(decode_profile(json.loads(example), "example").scenario).kv_bytes == 4 * GIB // 32
