import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

import kvgui
from kvgui.domain.base import InputError
from kvgui.domain.hardware import Cards, Gpu, Hardware, Host
from kvgui.domain.scenario import Adapters, Profile
from kvgui.domain.speed import MeasuredSpeed
from kvgui.domain.traffic import LeftOut, Omission, Trace, Traffic
from kvgui.domain.units import GIB
from kvgui.domain.workload import Sequences, Workload
from kvgui.engines.registry import ENGINES
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.profiles.files import decode_profile, encode_profile, load_profile, save_profile
from kvgui.storage import library
from kvgui.storage.folders import data_folder
from kvgui.storage.gpus import find_gpu
from kvgui.storage.presets import preset
from tests.scenarios import scenario
from tests.storage.test_version_1 import PROFILES, leaves

DOCUMENT = Path(__file__).parents[2] / "docs" / "profile-format.md"
UNLIKE = Hardware((Cards(find_gpu("rtx 3090")), Cards(find_gpu("rtx 3060 12gb"), 3)), Host(64 * GIB))
EVERYTHING = replace(
    scenario("llama-3.1-8b", engine="vllm", settings=VllmSettings(release="0.9", max_num_seqs=4)),
    hardware=UNLIKE,
    draft=preset("llama-3.2-1b"),
    adapters=Adapters(4, 64),
    measured_speed=MeasuredSpeed(40.0, 0.8, "vllm", "Llama 3.1 8B", UNLIKE.label),
    workload=Workload((Sequences(4096, 2),), response_tokens=512),
)


def test_all_that_is_new_survives_saving(tmp_path):
    profile = Profile(EVERYTHING, (replace(EVERYTHING, engine="llama.cpp"),))
    save_profile(path := tmp_path / "all.kvprofile", profile)
    assert load_profile(path) == profile
    assert kvgui.estimate(path).gpus == 4


@pytest.mark.parametrize(
    ("field", "named"),
    [("draft", "Llama 3.2 1B"), ("adapters", "LoRA"), ("settings", "vLLM 0.9")],
)
def test_what_a_plan_does_not_follow_is_marked(field, named):
    engine = "vllm" if field == "settings" else "transformers"
    asked = replace(scenario("llama-3.1-8b", engine=engine), **{field: getattr(EVERYTHING, field)})
    assert any(named in doubt for doubt in Estimate(asked).unverified)


def test_the_chosen_engines_release_is_written_though_it_is_the_default():
    written = encode_profile(Profile(scenario(engine="vllm")))["scenario"]["settings"]
    assert list(written) == ["vllm"] and written["vllm"]["release"] == ENGINES["vllm"].releases[-1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"engine": "tgi"}, "the engine 'tgi' is not one of formula"),
        ({"settings": {"tgi": {}}}, "the engine 'tgi'"),
        ({"settings": {"vllm": {"max_num_seqs": 0}}}, "in scenario.settings.vllm.max_num_seqs, expected"),
        ({"settings": {"vllm": {"release": "1\n$(id)"}}}, "in scenario.settings.vllm.release"),
        ({"settings": []}, "in scenario.settings, expected object"),
    ],
)
def test_bad_settings_are_refused_by_their_place(changes, cause):
    content = json.loads(json.dumps(encode_profile(Profile(scenario()))))
    content["scenario"] |= changes
    with pytest.raises(InputError, match=re.escape(cause)):
        decode_profile(content, "a.kvprofile")


def test_a_saved_gpu_states_its_version_and_a_newer_one_is_left_alone():
    library.save_gpu(Gpu("Mine", GIB))
    [path] = (data_folder() / "gpus").iterdir()
    content = json.loads(path.read_bytes())
    assert content["version"] == 2 and library.user_gpus() == [Gpu("Mine", GIB)]
    path.write_text(json.dumps(content | {"version": 3}))
    assert library.user_gpus() == []


def test_the_manual_names_every_key_and_no_other():
    rows = re.findall(r"^\| (?!Object|---).*?\|(.*)\|$", DOCUMENT.read_text(encoding="utf-8"), re.MULTILINE)
    documented = set(re.findall(r"`(\w+)`", "".join(rows)))
    profiles = [
        *map(load_profile, PROFILES),
        Profile(
            EVERYTHING,
            traffic=Traffic(trace=Trace("log", (1,), (1,), (LeftOut(next(iter(Omission)), 1, 2),))),
        ),
        *(Profile(replace(EVERYTHING, engine=name)) for name in ENGINES),
    ]
    written = json.loads(json.dumps(list(map(encode_profile, profiles))))
    keys = {key for place, _ in leaves(written) for key in place if isinstance(key, str)}
    assert documented == keys - set(ENGINES)


def test_the_manual_s_example_opens():
    [example] = re.findall(r"```json\n(.*?)```", DOCUMENT.read_text(encoding="utf-8"), re.DOTALL)
    assert Estimate(decode_profile(json.loads(example), "example").scenario).kv_bytes == 4 * GIB // 32
