"""Files as the first release saved them. Every later release must open them; never write them again."""

import json
import re
import shutil
from pathlib import Path

import pytest

import kvgui
from kvgui.domain.hardware import Gpu
from kvgui.domain.model import Grade
from kvgui.domain.units import GIB, Units
from kvgui.engines.registry import ENGINES
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.profiles.files import decode_profile, encode_profile, load_profile, save_profile
from kvgui.reports.as_text import as_text
from kvgui.storage import library
from kvgui.storage.folders import config_folder, data_folder
from kvgui.storage.json_text import spelled_out
from kvgui.storage.settings import Settings, load_settings

FOLDER = Path(__file__).with_name("profiles") / "v1"
PROFILES = sorted(FOLDER.glob("*.kvprofile"))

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
    content = json.loads(path.read_bytes())
    for scenario in (content["scenario"], *content.get("pinned", ())):
        make_the_app_an_engine(scenario)
    return leaves(content | {"version": None})


def make_the_app_an_engine(scenario):
    """Version 2 has an engine for each app, which takes the settings that were not left alone."""
    engine = {"Ollama": "ollama", "LM Studio": "lm-studio"}.get(scenario["llama_cpp"].pop("app"))
    if engine:
        defaults = spelled_out(ENGINES["llama.cpp"].settings_type())
        changed = {key: value for key, value in scenario.pop("llama_cpp").items() if value != defaults[key]}
        scenario["engine"] = engine
        if changed:
            scenario["settings"] = {engine: changed}


def moved(place):
    """Where version 2 keeps what version 1 kept at `place`."""
    text = "/".join(map(str, place))
    text = re.sub(r"hardware/(gpu|count|vram_bytes)", r"hardware/cards/0/\1", text)
    text = text.replace("host_ram_bytes", "host/ram_bytes").replace("llama_cpp", "llama.cpp")
    return re.sub(r"/(formula|transformers|vllm|llama.cpp)/", r"/settings/\1/", text)


def every_value(profile):
    """With the settings of every engine, of which a file leaves out those that say nothing."""
    content = json.loads(json.dumps(encode_profile(profile)))
    saved = (content["scenario"], *content["pinned"])
    for scenario, written in zip((profile.scenario, *profile.pinned), saved, strict=True):
        written["settings"] = {
            name: spelled_out(engine.settings(scenario)) for name, engine in ENGINES.items()
        }
    return {("/".join(map(str, place)), value) for place, value in leaves(content | {"version": None})}


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.stem)
def test_it_opens_whole_and_saves_again(path, tmp_path):
    profile = load_profile(path)
    left_to_the_release = {("gpu_memory_utilization", "0.92"), ("async_scheduling", "True")}
    saved = {
        (place, value) for place, value in saved_values(path) if (place[-1], value) not in left_to_the_release
    }
    assert {(moved(place), value) for place, value in saved} <= every_value(profile)
    save_profile(again := tmp_path / path.name, profile)
    assert load_profile(again) == profile
    for scenario in (profile.scenario, *profile.pinned):
        assert scenario.model.name in as_text(Estimate(scenario), Units.BINARY)


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.stem)
def test_the_answer_is_the_one_that_the_first_release_gave(path):
    """answers.json holds what kvgui 1.0.0 printed for each file.

    vLLM's overhead is refitted as logs come in, so figures that follow from its estimate are not compared.
    With a measured overhead, every figure is.
    """
    then = json.loads((FOLDER / "answers.json").read_bytes())[path.stem]
    now = kvgui.estimate(path).as_dict()
    now, scenario = {key: now[key] for key in then}, load_profile(path).scenario
    if scenario.engine == "vllm" and not scenario.measured:
        then, now = without_the_fit(then, scenario), without_the_fit(now, scenario)
    if scenario.settings_of(
        VllmSettings
    ).draft_tokens:  # 1.0 counted copies that vLLM drops from draft layers
        for earlier, later in zip(then.pop("devices"), now.pop("devices"), strict=True):
            assert later == earlier | {"weights_bytes": pytest.approx(earlier["weights_bytes"], rel=0.015)}
    if scenario.engine in ("ollama", "lm-studio"):  # each app now has a command of its own
        assert now.pop("command") != then.pop("command")
    if scenario.engine == "ollama":  # 1.0 tried longer contexts with a larger micro-batch than the saved one
        assert now.pop("max_context") >= then.pop("max_context")
    assert now == then


def without_the_fit(answer, scenario):
    """The fit moves the pool's size, or the budget around a pool whose size is given."""
    pinned = scenario.settings_of(VllmSettings).kv_cache_memory_bytes
    fitted = {"overhead_bytes", *(["budget_bytes"] if pinned else ["max_sequences", "max_context"])}

    def rest(figures):
        return {key: value for key, value in figures.items() if key not in fitted}

    gpus = [device for device in answer["devices"] if device["name"] != "host"]  # 1.0 left vLLM's host out
    return rest(answer) | {"devices": list(map(rest, gpus))}


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.stem)
def test_vllm_stays_at_the_release_that_was_followed(path):
    profile = load_profile(path)
    assert {each.settings_of(VllmSettings).release for each in (profile.scenario, *profile.pinned)} == {
        "0.33"
    }


def test_a_file_written_by_hand_gets_the_defaults_of_its_time():
    layers = [{"stores": [{"store": "keyvalue", "heads": 8, "key_dim": 128, "value_dim": 128}]}]
    scenario = {
        "engine": "vllm",
        "hardware": {"gpu": {"name": "My card", "memory_bytes": 25 * GIB}},
        "model": {"name": "Two layers", "distinct_layers": layers, "layer_order": [0, 0]},
    }
    got = Estimate(
        decode_profile({"format": "kvprofile", "version": 1, "scenario": scenario}, "old").scenario
    )
    assert (got.plan.release, got.kv_bytes, got.usage.tightest.budget_bytes) == ("0.33", GIB // 32, 23 * GIB)


@pytest.mark.parametrize(("name", "kv_bytes"), KV_BYTES.items())
def test_it_means_what_it_meant(name, kv_bytes):
    assert Estimate(opened(name).scenario).kv_bytes == kv_bytes


def test_measurements_still_hold():
    """They would be dropped if a checksum were ever worked out differently."""
    scenario = opened("measured").scenario
    assert Estimate(scenario).plan.measured
    assert Grade.MEASURED in {term.grade for term in Estimate(scenario).usage.devices[0].terms}


def test_traffic_is_the_same_requests():
    lengths = [(one.prompt_tokens, one.response_tokens) for one in opened("trace").traffic.requests()]
    assert lengths == [(100, 20), (900, 100), (30, 5)]
    mix = opened("request-mix").traffic.requests()
    assert len(mix) == 100 and {request.prompt_tokens for request in mix} == {200, 800}


def test_traffic_that_was_left_out_is_still_the_example_mix():
    content = json.loads((FOLDER / "formula.kvprofile").read_bytes())
    del content["traffic"]
    traffic = decode_profile(content, "old").traffic
    assert traffic == opened("formula").traffic and traffic.is_untouched and not traffic.follows_workload


def test_settings_and_the_library_open():
    for folder in {config_folder(), data_folder()}:
        shutil.copytree(FOLDER, folder)
    assert load_settings() == Settings(
        Units.DECIMAL, "dark", b"\x01\xd9\xd0\xcb", ("/models/chat.kvprofile",)
    )
    assert library.user_gpus() == [Gpu("Лаборатория 48", 48 * GIB, "sm89")]
    [model] = library.user_models()
    assert (model.name, model.layers) == ("Моя модель", opened("custom-shape").scenario.model.layers)
