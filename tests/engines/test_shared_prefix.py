"""Llama 3.1 8B keeps 2 × 32 layers × 8 heads × 128 × 2 B = 128 KiB a token."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import kvgui
from kvgui.domain.base import InputError
from kvgui.domain.stores import Part
from kvgui.domain.units import Units
from kvgui.domain.workload import Sequences, Workload
from kvgui.engines.sglang.settings import SglangSettings
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import textbook_lines
from tests.scenarios import estimate, scenarios

TOKEN_BYTES = 128 * 1024
IN_SIXTEENS = VllmSettings(block_size=16)
EIGHT = (Sequences(4096, 8),)


def shared(engine, prefix=1000, lengths=EIGHT, response=None, model="llama-3.1-8b", **options):
    options.setdefault("settings", IN_SIXTEENS)
    return estimate(model, gpu="h100", engine=engine, workload=Workload(lengths, response, prefix), **options)


@pytest.mark.parametrize(
    ("engine", "options", "tokens", "remark"),
    [
        ("vllm", {}, (8 * 256 - 7 * 62) * 16, "992 of 1,000 tokens"),
        ("vllm", {"prefix": 15}, 8 * 4096, "no whole block of 16 tokens"),
        ("vllm", {"prefix": 4096, "response": 96}, (8 * 256 - 7 * 249) * 16, "3,984 of 4,096"),
        ("vllm", {"lengths": (Sequences(4096, 2), Sequences(512, 3))}, (62 + 2 * 194 + 3) * 16, "held once"),
        ("vllm", {"settings": VllmSettings(enable_prefix_caching=False)}, 8 * 4096, "prefix caching is off"),
        (
            "vllm",
            {"gpus": 2, "settings": replace(IN_SIXTEENS, data_parallel_size=2)},
            2 * (4 * 256 - 3 * 62) * 16,
            "once in each replica",
        ),
        ("sglang", {}, 1000 + 8 * 3096, "is held once."),
        ("sglang", {"settings": SglangSettings(page_size=64)}, 960 + 8 * 3136, "960 of 1,000"),
        ("sglang", {"gpus": 2, "settings": SglangSettings(dp_size=2)}, 2 * (1000 + 4 * 3096), "each replica"),
        ("sglang", {"settings": SglangSettings(disable_radix_cache=True)}, 8 * 4096, "radix cache is off"),
        ("formula", {}, 8 * 4096, "counted in every sequence"),
        ("llama.cpp", {}, 8 * 4096, "counted in every sequence"),
    ],
)
def test_the_prefix_is_held_as_the_engine_holds_it(engine, options, tokens, remark):
    found = shared(engine, **options)
    assert found.kv_bytes == tokens * TOKEN_BYTES
    assert remark in " ".join(found.remarks)


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
@pytest.mark.parametrize(
    ("model", "own", "name"),
    [("gpt-oss-20b", Part.SLIDING, "sliding window"), ("qwen3.5-9b", Part.STATE, "recurrent state")],
)
def test_windows_and_states_are_not_shared(engine, model, own, name):
    apart, together = (shared(engine, prefix, model=model) for prefix in (0, 3000))
    assert together.usage.total_bytes({own}) == apart.usage.total_bytes({own}) > 0
    assert together.usage.total_bytes({Part.FULL}) < apart.usage.total_bytes({Part.FULL})
    assert f"the {name} at its end" in together.unverified[-1]


def test_more_sequences_fit_and_the_textbook_is_told_why():
    found = shared("vllm", 3072, settings=replace(IN_SIXTEENS, num_gpu_blocks_override=1 + 192 + 10 * 64))
    assert found.max_sequences == 10
    _working, comparison = textbook_lines(found, Units.BINARY)
    assert comparison.endswith("vLLM holds the shared prefix once.")


def test_the_option():
    asked = {"engine": "sglang", "gpu": "h100", "context": 4096, "batch": 8}
    assert kvgui.estimate("llama-3.1-8b", prefix="1k", **asked).kv_bytes == (1024 + 8 * 3072) * TOKEN_BYTES
    with pytest.raises(InputError, match="--prefix: 5,000 tokens are more than the context"):
        kvgui.estimate("llama-3.1-8b", prefix=5000, **asked)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(scenarios(("vllm", "sglang")), st.integers(1, 200_000))
def test_sharing_leaves_between_one_sequence_and_all(scenario, prefix):
    def kv_bytes(workload):
        return Estimate(replace(scenario, workload=workload)).kv_bytes

    workload = scenario.workload
    together = kv_bytes(replace(workload, prefix_tokens=prefix))
    assert kv_bytes(workload.with_batch(1)) <= together <= kv_bytes(workload)
