import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Hardware
from kvgui.domain.model import Grade
from kvgui.domain.scenario import Profile, Scenario
from kvgui.domain.units import GIB, MIB, Units
from kvgui.engines.registry import engine_of, with_settings
from kvgui.planning.calibration import with_log
from kvgui.planning.estimate import Estimate
from kvgui.planning.logs import parse_log
from kvgui.profiles.files import decode_profile, encode_profile
from kvgui.storage.defaults import default_scenario
from kvgui.storage.gpus import find_gpu
from kvgui.storage.presets import preset
from kvgui.viewmodels.log_review import LogReview
from tests.readers import logs


def calibrated(text, model="qwen3-30b-a3b", gpu="H100 80GB"):
    return with_log(Scenario(model=preset(model), hardware=Hardware.of(find_gpu(gpu))), parse_log(text))


def review(text):
    return LogReview(default_scenario(), parse_log(text), Units.BINARY)


def grades(scenario):
    return {term.label: term.grade for term in Estimate(scenario).usage.devices[0].terms}


def with_vllm(scenario, **changes):
    return with_settings(scenario, **changes)


@pytest.mark.parametrize(
    ("text", "model", "gpu", "available_gib", "concurrency"),
    [
        (logs.OLD_MOE, "qwen3-30b-a3b", "H100 80GB", 8.68, 15.43),
        (logs.NEW_MOE, "qwen3-30b-a3b", "A100 SXM4", 13.84, 1.15),
        (logs.FOUR_RANKS, "llama-3.1-8b", "H100 80GB", 67.44, 269.75),
        (logs.SLIDING_ON_ROCM, "gpt-oss-20b", "R9700", 22.75, 56.85),
    ],
    ids=range(4),
)
def test_measurements_reproduce_the_log(text, model, gpu, available_gib, concurrency):
    estimate = Estimate(calibrated(text, model, gpu))
    assert estimate.plan.available_bytes == round(available_gib * GIB)
    assert estimate.plan.concurrency(estimate.workload) == pytest.approx(concurrency, rel=0.005)
    assert not any(term.above_bytes or term.below_bytes for term in estimate.usage.devices[0].terms)
    older_than_any = ["kvgui does not follow vLLM 0.10; this is the answer for 0.11."]
    assert estimate.unverified == (older_than_any if text == logs.OLD_MOE else [])


def test_a_log_settles_the_doubt_about_a_card_only_if_it_agrees():
    text = logs.SLIDING_ON_ROCM.replace("56.85x", "40.00x")
    assert "R9700" in Estimate(calibrated(text, "gpt-oss-20b", "R9700")).unverified[0]


@pytest.mark.parametrize(
    ("what", "change"),
    [
        ("model", lambda s: s.with_model(preset("qwen3-8b"))),
        ("card", lambda s: replace(s, hardware=Hardware.of(find_gpu("H200")))),
        ("engine", lambda s: replace(s, engine="llama.cpp")),
        ("weights", lambda s: replace(s, weight_precision="fp8")),
        ("layout", lambda s: replace(s, hardware=s.hardware.with_count(2))),
        ("layout", lambda s: with_vllm(s, cpu_offload_gb=4)),
    ],
)
def test_engines_ignore_measurements_of_something_else(what, change):
    scenario = change(calibrated(logs.OLD_MOE))
    assert engine_of(scenario).changed_since_measured(scenario) == what
    assert Grade.MEASURED not in grades(scenario).values()


def test_a_larger_share_goes_wholly_to_the_cache():
    scenario = with_vllm(calibrated(logs.OLD_MOE), gpu_memory_utilization=0.95)
    more_bytes = 0.05 * scenario.hardware.card_bytes
    assert Estimate(scenario).plan.available_bytes == pytest.approx(8.68 * GIB + more_bytes, abs=2)
    assert grades(scenario)["Overhead"] is Grade.MEASURED


def test_a_setting_that_moves_the_overhead_makes_it_an_estimate_again():
    scenario = with_vllm(calibrated(logs.OLD_MOE), max_num_seqs=16)
    assert Estimate(scenario).plan.available_bytes > 9 * GIB
    assert (grades(scenario)["Weights"], grades(scenario)["Overhead"]) == (Grade.MEASURED, Grade.ESTIMATED)


@pytest.mark.parametrize(("gpu", "amount"), [("L4", "much"), ("H200", "little")])
def test_a_log_from_another_card_is_refused(gpu, amount):
    with pytest.raises(InputError, match=f"too {amount}"):
        calibrated(logs.OLD_MOE, gpu=gpu)


@pytest.mark.parametrize("text", logs.LLAMA_CPP, ids=range(len(logs.LLAMA_CPP)))
def test_llama_cpp_caches_are_predicted_from_the_logs_settings(text):
    caches = [gap for gap in review(text).gaps if gap.label in ("KV cache", "State")]
    assert caches
    assert [gap.predicted for gap in caches] == pytest.approx([gap.logged for gap in caches], abs=MIB / 50)


def test_llama_cpp_measurements_replace_the_model_and_compute_buffers():
    terms = Estimate(review(logs.GEMMA_ON_T4).measured).usage.devices[0].terms
    measured = {term.label: term.size_bytes / MIB for term in terms if term.grade is Grade.MEASURED}
    assert measured == pytest.approx({"Weights": 12782.11, "Compute buffer": 532.62})


@pytest.mark.parametrize(
    ("text", "label", "cause"),
    [
        (logs.SLIDING_ON_ROCM, "Cache in tokens", "through 0.20 understate"),
        (logs.NEW_MOE, "CUDA graphs", "its own estimate"),
        (logs.NEW_MOE, "Cache in tokens", "Follows from the available cache"),
        (logs.GEMMA_ON_T4, "Compute", "logits of a whole micro-batch"),
        (logs.TOO_LONG, "Weights", "is another"),
    ],
    ids=range(5),
)
def test_gaps_have_their_causes(text, label, cause):
    gap = next(gap for gap in review(text).gaps if gap.label == label)
    assert not gap.agrees
    assert cause in gap.cause


def test_a_failure_an_unknown_model_and_a_guessed_card_are_owned_up_to():
    failure, model, card, weights = review(logs.TOO_LONG).warnings
    assert "too much for Llama 2 7B" in weights
    assert "cannot hold one request" in failure
    assert "is not in the catalogue" in model
    assert "GB10 is a guess" in card


@settings(max_examples=300)
@given(st.sampled_from(logs.ALL), st.data())
def test_a_damaged_log_is_read_or_refused(text, data):
    scraps = st.sampled_from(["", "0", "9" * 30, "999", "-", "'", "{", "}", "\n", ",", "\0", "٣"])
    digits = [index for index, character in enumerate(text) if character.isdigit()]
    for _ in range(data.draw(st.integers(1, 6))):
        start = data.draw(st.integers(0, len(text)) | st.sampled_from(digits))
        text = text[:start] + data.draw(scraps) + text[start + data.draw(st.sampled_from([0, 1, 4, 300])) :]
    with suppress(InputError):
        result = review(text)
        assert all(all(gap.cells(Units.BINARY)) for gap in result.gaps)
        scenario = result.measured or result.scenario
        saved = json.loads(json.dumps(encode_profile(Profile(scenario))))
        assert decode_profile(saved, "log").scenario == scenario
        assert Estimate(scenario).usage.devices


def test_a_log_of_another_model_gives_no_measurements():
    with pytest.raises(InputError, match=r"The log is of Qwen3.30B-A3B"):
        calibrated(logs.OLD_MOE, "llama-3.1-70b")
    unknown = review(logs.OLD_MOE.replace("Qwen3", "Ours"))
    assert unknown.measured is None
    assert "too much for Llama 2 7B" in unknown.warnings[-1]


def test_another_models_buffers_are_not_put_down_to_tensor_types():
    causes = {
        gap.cause
        for gap in review(logs.HYBRID_ON_GB10.replace("Nemotron", "Ours")).gaps
        if gap.label == "Model"
    }
    assert causes == {"Too far apart for one checkpoint: the model or its quantization is another."}


def test_a_log_selects_its_release_and_so_its_defaults():
    scenario = calibrated(logs.OLD_MOE)
    assert engine_of(scenario).settings(scenario).release == "0.10"
    assert Estimate(scenario).plan.config.utilization == 0.9
