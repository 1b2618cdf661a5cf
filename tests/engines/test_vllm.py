import pytest

from kvgui.domain.stores import Part
from kvgui.domain.units import GIB
from kvgui.domain.usage import Verdict
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.storage.presets import preset_names
from tests.reference.records import model_of, records
from tests.reference.vllm.compare import answer, figures
from tests.scenarios import estimate

CASES = records("vllm/cases.jsonl")
NOT_LOADED_BY_VLLM = {"llama-3.2-11b-vision", "mistral-large-4"}


def vllm(*args, gpu="h100", gpus=1, release="0.33", **settings):
    return estimate(
        *args, gpu=gpu, gpus=gpus, engine="vllm", settings=VllmSettings(release=release, **settings)
    )


def facts(got):
    return {fact.key: fact.value for fact in got.facts}


def test_every_preset_is_measured():
    assert set(preset_names()) - {case.get("model") for case in CASES} == NOT_LOADED_BY_VLLM


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_log_is_reproduced_unless_the_answer_doubts_itself(case):
    got, expected = figures(case)
    assert got == expected or answer(case).plan.doubts


def test_few_measured_sizes_are_doubted():
    started = [case for case in CASES if "refused" not in case["expect"]]
    assert sum(bool(answer(case).unverified) for case in started) <= 0.03 * len(started)


def test_weights_per_gpu():
    ratios = [
        max(device.bytes_of({Part.WEIGHTS}) for device in answer(case).usage.devices) / size_bytes
        for case in CASES
        if (size_bytes := case["expect"].get("weights_bytes_per_gpu"))
    ]
    assert sum(abs(ratio - 1) <= 0.03 for ratio in ratios) >= 0.95 * len(ratios)


def test_no_unmarked_weights_are_far_off():
    for case in CASES:
        got = answer(case)
        if (size_bytes := case["expect"].get("weights_bytes_per_gpu")) and not got.unverified:
            got_bytes = max(device.bytes_of({Part.WEIGHTS}) for device in got.usage.devices)
            assert got_bytes == pytest.approx(size_bytes, rel=0.2), case["id"]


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
        (lambda: vllm("llama-3.1-8b", gpus=3, pipeline_parallel_size=2), "a multiple of 2 GPUs"),
        (
            lambda: vllm("llama-3.2-1b", gpus=17, pipeline_parallel_size=17),
            "more pipeline stages than layers",
        ),
        (lambda: vllm("llama-3.1-8b", kv_cache_memory_bytes=70 * GIB), "does not fit beside"),
    ],
)
def test_a_refusal_gives_its_reason(got, cause):
    assert cause in got().usage.will_not_start


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("llama-3.1-8b/h100-few-step-tokens", "at least as many tokens per step"),
        ("llama-3.1-8b/h100-mtp", "no multi-token-prediction layers"),
        ("llama-3.1-8b/h100-experts", "needs a model with experts"),
        ("llama-3.1-8b/h100-ds-mla", "only for sparse MLA"),
        ("llama-5-kv-heads/h100-base", "12 query heads cannot share 5 KV heads"),
        ("llama-3-kv-heads/h100-tp2", "3 KV heads cannot be shared out"),
        ("llama-odd-mlp/h100-tp2", "feed-forward width of 3,073"),
        ("deepseek-v2-lite/h100-tp4-dcp3", "context-parallel size of 3"),
        ("deepseek-v2-lite/h100-float32", "MLA in float32"),
        ("deepseek-v4-flash/h100-bf16", "only in FP8"),
        ("qwen3.8-flash-next/h100-text-float16", "only in bfloat16"),
        ("gemma-3-1b/t4-bfloat16", "no bfloat16"),
        ("gpt-oss-20b/t4-mxfp4", "no kernels for MXFP4"),
        ("phi-3-mini-128k/a100-fp8-head", "no FP8 cache on A100"),
    ],
)
def test_a_recorded_refusal_is_given_for_vllms_reason(name, cause):
    (case,) = (case for case in CASES if case["id"] == f"vllm/{name}")
    assert "refused" in case["expect"]
    assert cause in answer(case).usage.will_not_start


def test_what_kvgui_does_not_follow_is_doubted():
    assert "--enable-sleep-mode" in vllm(unmodelled_flags="--enable-sleep-mode").unverified[0]
    assert "larger cache than NVFP4" in vllm("deepseek-v4.1-flash", gpu="b200", gpus=16).unverified[0]
    assert (
        "without an attention layer"
        in vllm("kimi-linear-48b-a3b", gpus=9, pipeline_parallel_size=9).unverified[0]
    )


def test_the_formula_splits_a_cache_by_head_as_vllm_does():
    """vLLM's bytes for one token on one GPU are its cache's size over the tokens that its blocks hold."""
    compared = 0
    for case in CASES:
        settings, expect, plan = case["settings"], case["expect"], answer(case).plan
        config = plan.config
        one_kind = config.plain or {store.part for store in plan.model.store_counts} == {Part.LATENT}
        unusual = config.quirk.expands_latent or config.settings.draft_tokens or config.cache.key_bits != 16
        if "refused" in expect or unusual or not one_kind or not 1 < config.tensor_gpus == config.gpus:
            continue
        token_bytes = settings["kv_cache_memory_bytes"] / (expect["num_blocks"] * expect["block_size"])
        formula = estimate(plan.model, context=1, gpus=config.gpus)
        assert formula.kv_bytes / config.gpus == pytest.approx(token_bytes, rel=1 / expect["num_blocks"])
        compared += 1
    assert compared >= 100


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
