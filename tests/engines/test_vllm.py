import pytest

from kvgui.domain.stores import Part
from kvgui.domain.units import GIB
from kvgui.domain.usage import Verdict
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.storage.presets import preset_names
from tests.reference.records import model_of, records
from tests.reference.vllm.compare import answer, field_answer, figures
from tests.scenarios import estimate

CASES = records("vllm/cases.jsonl")
NOT_LOADED_BY_VLLM = {"llama-3.2-11b-vision", "mistral-large-4"}


def vllm(*args, gpu="h100", gpus=1, **settings):
    return estimate(*args, gpu=gpu, gpus=gpus, engine="vllm", settings=VllmSettings(**settings))


def facts(got):
    return {fact.key: fact.value for fact in got.facts}


def test_every_preset_is_measured():
    assert set(preset_names()) - {case.get("model") for case in CASES} == NOT_LOADED_BY_VLLM


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_log_is_reproduced_unless_the_answer_doubts_itself(case):
    got, expected = figures(case)
    assert got == expected or answer(case).plan.doubts


def test_few_answers_doubt_themselves():
    assert sum(bool(answer(case).unverified) for case in CASES) <= 0.03 * len(CASES)


def test_weights_per_gpu():
    ratios = [
        max(device.bytes_of({Part.WEIGHTS}) for device in answer(case).usage.devices) / size_bytes
        for case in CASES
        if (size_bytes := case["expect"].get("weights_bytes_per_gpu"))
    ]
    assert sum(abs(ratio - 1) <= 0.03 for ratio in ratios) >= 0.95 * len(ratios)


@pytest.mark.parametrize(
    "log", records("vllm/startups.jsonl"), ids=lambda log: f"{log['model']}-{log['version']}"
)
def test_real_cards_lie_within_the_range(log):
    got = field_answer(log)
    terms = got.usage.tightest.terms
    error_bytes = facts(got)["kv_available_bytes"] - log["kv_available_gib"] * GIB
    assert -sum(term.below_bytes for term in terms) <= error_bytes <= sum(term.above_bytes for term in terms)


def test_a_public_log_line():
    """Qwen3-8B on 0.33.0 with 1.77 GiB of cache printed 12,912 tokens."""
    got = vllm("qwen3-8b", 12_288, kv_cache_memory_bytes=int(1.774 * GIB))
    assert got.plan.log_lines(got.workload) == [
        "GPU KV cache size: 12,912 tokens, Maximum concurrency for 12,288 tokens per request: 1.05x"
    ]


def test_a_partly_filled_block_counts_whole():
    assert vllm("llama-3.1-8b", 17, 3).kv_bytes == 3 * 32 * 131_072


def test_what_is_needed_is_apart_from_what_is_preallocated():
    found = facts(vllm("llama-3.1-8b", 8192, kv_cache_memory_bytes=10 * GIB))
    assert (found["needed_bytes"], found["preallocated_bytes"]) == (GIB, 10 * GIB)


def test_more_run_than_the_log_says_where_layers_slide():
    got = vllm("gpt-oss-20b", 8192, kv_cache_memory_bytes=8 * GIB)
    # Of 21,845 blocks one is held back and 1,024 are in flight; a request holds 512 full and 9 sliding.
    assert got.max_sequences == (21_845 - 1 - 1024) // (512 + 9)
    assert facts(got)["max_concurrency"] == 21_845 / (512 + 513)
    assert "really run" in got.remarks[0]


def test_requests_beyond_max_num_seqs_do_not_run_at_once():
    got = vllm("llama-3.1-8b", 128, 9, max_num_seqs=8)
    assert (got.usage.verdict, got.max_sequences) == (Verdict.DOES_NOT_FIT, 8)


def test_replicas_share_the_requests_and_the_experts():
    one, four = (vllm("qwen3-30b-a3b", 4096, 8, gpus=n, data_parallel_size=n).usage.tightest for n in (1, 4))
    experts_bytes = 48 * 128 * 3 * 2048 * 768 * 2
    assert one.bytes_of({Part.WEIGHTS}) - four.bytes_of({Part.WEIGHTS}) == experts_bytes * 3 // 4
    assert one.bytes_of({Part.FULL}) == 4 * four.bytes_of({Part.FULL})


@pytest.mark.parametrize(
    ("got", "cause"),
    [
        (lambda: vllm("llama-3.1-70b"), "more than vLLM’s share"),
        (lambda: vllm("llama-3.1-8b", gpus=3), "32 attention heads"),
        (lambda: vllm("llama-3.1-8b", 200_000), "model’s limit"),
        (lambda: vllm("llama-3.1-8b", 131_072, gpu="rtx 4090"), "One request"),
        (lambda: vllm("qwen3.5-27b"), "--max-num-seqs"),
        (lambda: vllm("llama-3.1-8b", gpu="m3 max"), "Apple"),
        (lambda: vllm("gpt-oss-20b", gpu="t4"), "no kernels for MXFP4"),  # its least capability is 8.0
    ],
)
def test_a_refusal_gives_its_reason(got, cause):
    assert cause in got().usage.will_not_start


def test_an_unmeasured_generation_is_doubted():
    assert "MI300X" in vllm("qwen3.5-27b", gpu="mi300x").unverified[0]


@pytest.mark.parametrize(
    ("config", "gpus", "cause"),
    [
        ({"model_type": "jamba", "sliding_window": 4096}, 1, "sliding_window"),
        ({"model_type": "persimmon"}, 2, "splits only some"),
        (
            {"model_type": "zamba2", "layer_types": ["mamba", "hybrid"], "num_key_value_heads": 4}
            | {"intermediate_size": 8192},
            1,
            "KV head for each",
        ),
    ],
)
def test_what_vllm_reads_in_its_own_way_is_doubted(config, gpus, cause):
    assert cause in vllm(model_of({"config": config}), gpus=gpus).unverified[0]


@pytest.mark.parametrize("name", ["mamba-2.8b", "zamba2-1.2b"])
def test_a_mixers_weights_are_split_as_its_channels_are(name):
    for case in CASES:
        if case.get("model") == name and (size_bytes := case["expect"].get("weights_bytes_per_gpu")):
            got_bytes = max(device.bytes_of({Part.WEIGHTS}) for device in answer(case).usage.devices)
            assert got_bytes == pytest.approx(size_bytes, rel=0.01)
