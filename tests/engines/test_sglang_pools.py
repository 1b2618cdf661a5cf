"""SGLang's pools by hand. A token costs 128 KiB in Llama 3.1 8B, and 24 KiB in each pool of gpt-oss-20b."""

import random

import pytest
from msgspec.structs import replace

import kvgui
from kvgui.domain.hardware import Hardware
from kvgui.domain.inputs import inputs
from kvgui.domain.units import GIB, MIB
from kvgui.domain.usage import Verdict
from kvgui.domain.workload import Workload
from kvgui.engines.registry import plan_for
from kvgui.engines.sglang.refusals import refusals
from kvgui.engines.sglang.settings import SglangSettings
from kvgui.planning.estimate import Estimate
from kvgui.storage.gpus import find_gpu
from kvgui.storage.presets import preset
from tests.scenarios import scenario

# Qwen3.5 9B: 24 layers, each with 32 heads of 128 × 128 in float32 and 3 inputs of 8,192 channels.
SLOT_BYTES = 24 * (32 * 128 * 128 * 4 + 3 * 8192 * 2)


def asked(
    model="llama-3.1-8b", gib=None, gpu="h100", gpus=1, context=4096, batch=1, cache="auto", **settings
):
    """With `gib`, the pools get exactly so much."""
    hardware = replace(Hardware.of(find_gpu(gpu), gpus), cache_budget_bytes=gib and gib * GIB)
    plain = scenario(model, context, engine="sglang", settings=SglangSettings(**settings))
    return replace(plain, hardware=hardware, workload=Workload.uniform(context, batch), cache_precision=cache)


def served(*arguments, **settings):
    return Estimate(asked(*arguments, **settings))


def facts(*arguments, **settings):
    return {fact.key: fact.value for fact in served(*arguments, **settings).facts}


@pytest.mark.parametrize(
    ("settings", "total_mib", "reserve_mib"),
    [
        ({}, 81559, 512 + 12288 + 128 + 512 + 58 * 8),
        ({"gpu": "b200"}, 183359, 512 + 24576 + 128 + 1024 + 74 * 8),
        ({"gpu": "rtx 5090"}, 32607, 512 + 6144 + 128 + 256 + 50 * 8),
        ({"chunked_prefill_size": 2048}, 81559, 10240),
        ({"gpus": 2, "pp_size": 2}, 81559, 512 + 12288 + 256 + 512),
        ({"gpus": 4, "attn_dp_size": 4}, 81559, 512 + 12288 + 512 + 1024 + 512 * 4 * 4.5 + 42 * 8),
    ],
)
def test_the_default_share_leaves_a_reserve(settings, total_mib, reserve_mib):
    assert facts(**settings)["mem_fraction_static"] == round(1 - reserve_mib / total_mib, 3)


def test_a_vision_tower_lowers_the_default_share():
    assert facts("qwen3.5-9b")["mem_fraction_static"] == pytest.approx(0.83 * 0.95 * (1.1 - 0.1 * 1.125**2))


@pytest.mark.parametrize(
    ("settings", "tokens"),
    [
        ({}, 81920),
        ({"cache": "fp8"}, 163840),
        ({"gpus": 2}, 163840),
        ({"gpus": 2, "dp_size": 2}, 81920),
        ({"gpus": 2, "attn_dp_size": 2}, 81920),
        ({"gpus": 16}, 8 * 81920),
        ({"gpus": 16, "dcp_size": 2}, 16 * 81920),
        ({"gpus": 3, "pp_size": 3}, 10 * GIB // (11 * 4096)),
        ({"max_total_tokens": 1000, "page_size": 64}, 960),
        ({"context_length": 4096}, 81920),
    ],
)
def test_tokens_in_one_pool(settings, tokens):
    assert facts(gib=10, **settings)["max_total_num_tokens"] == tokens


def test_the_limits_and_the_log_line_follow_the_pool():
    got = served(gib=10)
    assert (got.max_sequences, got.max_context) == (20, 81920)
    assert got.plan.log_lines(got.workload) == [
        "max_total_num_tokens=81920, chunked_prefill_size=8192, max_prefill_tokens=16384, "
        "max_running_requests=2048, context_len=131072"
    ]
    assert facts(gib=10)["request_table_bytes"] == 2049 * 131073 * 4
    assert served(gib=10, gpus=2, attn_dp_size=2).max_sequences == 40
    assert served(gib=10, max_running_requests=7).max_sequences == 7
    assert served(gib=10, context_length=5000).max_context == 5000


def test_a_window_saves_only_what_the_ratio_says():
    got = facts("gpt-oss-20b", 9, swa_full_tokens_ratio=0.5)
    assert (got["max_total_num_tokens"], got["swa_tokens"]) == (262144, 131072)
    assert served("gpt-oss-20b", 9, swa_full_tokens_ratio=0.5).max_sequences == 64
    assert facts("gpt-oss-20b", 9, disable_hybrid_swa_memory=True)["max_total_num_tokens"] == 196608


def test_without_the_prefix_cache_requests_size_the_sliding_pool():
    got = facts("gpt-oss-20b", 9, disable_radix_cache=True, max_running_requests=10)
    sliding = (127 + 128 + 2) * 10 + 2 * 8192 + 1
    assert (got["max_total_num_tokens"], got["swa_tokens"]) == (393216 - sliding, sliding)


def test_a_small_sliding_pool_holds_requests_back():
    usage = served("gpt-oss-20b", 9, batch=20, swa_full_tokens_ratio=0.01).usage
    assert not usage.fits and "--swa-full-tokens-ratio" in usage.held_back


def test_states_take_their_share_whatever_the_load():
    slots = int(9 * GIB // SLOT_BYTES) - 1
    got = facts("qwen3.5-9b", 19, max_running_requests=1)
    assert got["mamba_slots"] == slots
    assert got["max_total_num_tokens"] == (19 * GIB - (slots + 1) * SLOT_BYTES) // 32768
    assert served("qwen3.5-9b", 19).max_sequences == slots // 5
    assert "state slots" in served("qwen3.5-9b", 19, batch=slots // 5 + 1).usage.held_back


@pytest.mark.parametrize(
    ("settings", "requests"),
    [
        ({}, 12),
        ({"mamba_radix_cache_strategy": "extra_buffer_lazy"}, 15),
        ({"disable_overlap_schedule": True}, 20),
        ({"disable_radix_cache": True}, 60),
    ],
)
def test_slots_limit_running_requests(settings, requests):
    assert facts("qwen3.5-9b", 19, max_mamba_cache_size=60, **settings)["max_running_requests"] == requests


def test_a_draft_layer_is_charged_like_one_of_the_models():
    got = facts("deepseek-v3", 10, gpus=8, speculative_algorithm="EAGLE")
    assert (got["max_total_num_tokens"], got["max_running_requests"]) == (10 * GIB // (62 * 1152), 48)


def test_a_draft_model_adds_its_layers_and_weights():
    plain = replace(asked(gib=12), draft=preset("llama-3.2-1b"))
    assert any("is not counted" in doubt for doubt in plan_for(plain).doubts)
    plan = plan_for(plain.with_settings(SglangSettings(speculative_algorithm="STANDALONE")))
    assert plan.pools.tokens == 12 * GIB // ((32 + 16) * 4096)
    assert plan.weights[0][1].size_bytes == pytest.approx(2 * 1_235_814_400, abs=MIB)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mem_fraction_static": 0.15}, "exceed SGLang’s share"),
        ({"context_length": 200_000}, "the model’s limit"),
        ({"page_size": 64, "chunked_prefill_size": 1000}, "pages of 64"),
        ({"cache": "nvfp4"}, "Blackwell"),
        ({"gpus": 3}, "32 attention heads"),
        ({"gpus": 4, "attn_dp_size": 3}, "3 attention groups"),
        ({"removed_flags": "--disable-cuda-graph"}, "no longer takes"),
        ({"mem_fraction_static": 0.999}, "a table of"),
        ({"model": "qwen3.5-9b", "max_mamba_cache_size": 3}, "5 state slots"),
        ({"model": "gpt-oss-20b", "max_total_tokens": 150}, "one window"),
    ],
)
def test_refusals(settings, cause):
    got = served(**settings)
    assert cause in got.usage.will_not_start and not got.plan.log_lines(got.workload)


def test_a_workload_at_the_edge_of_an_estimated_pool_is_tight():
    most = served().max_sequences
    assert served(batch=most).usage.verdict is Verdict.TIGHT
    assert served(batch=10, max_total_tokens=40960).usage.verdict is Verdict.FITS


def test_pools_stay_within_their_budget_and_limits_are_sharp():
    chance = random.Random(15)
    models = ("llama-3.1-8b", "gpt-oss-20b", "qwen3.5-9b", "deepseek-v3", "deepseek-v4-flash")
    for _ in range(150):
        gib, stages = chance.randint(1, 60), chance.choice((1, 2))
        got = served(
            chance.choice(models),
            gib,
            chance.choice(("h100", "b200", "l4")),
            stages * chance.choice((1, 2, 4)),
            chance.randint(1, 100_000),
            pp_size=stages,
            page_size=chance.choice((None, 16)),
            max_running_requests=chance.choice((None, 1, 300)),
            disable_radix_cache=chance.random() < 0.5,
            speculative_algorithm=chance.choice(("", "EAGLE", "NGRAM")),
        )
        plan, most = got.plan, got.max_sequences
        assert all(term.size_bytes >= 0 and term.working() for card in got.usage.cards for term in card.terms)
        if got.usage.will_not_start:
            assert most == 0
            continue
        assert plan.pools.tokens % plan.config.page_tokens == 0
        assert most * got.workload.context <= plan.pools.tokens and most <= plan.pools.requests
        assert not plan.usage(got.workload.with_batch(most + 1)).fits
        assert all(card.used_bytes <= gib * GIB for card in plan.usage(Workload.uniform(1, 1)).cards)


def test_rotary_tables_cover_the_models_context_however_short_the_requests():
    plan = served("llama-4-scout", gpus=4, context_length=8192).plan
    assert plan.weights[0][-1].size_bytes == 10_485_760 * 128 * 4


@pytest.mark.parametrize(("weights_gib", "is_marked"), [(15.0, False), (17.0, True)])
def test_a_nameless_log_is_trusted_only_if_its_weights_are_the_models(tmp_path, weights_gib, is_marked):
    log = tmp_path / "server.log"
    log.write_text(
        "Load weight begin. avail mem=78.00 GB\n"
        f"Load weight end. avail mem={78 - weights_gib:.2f} GB, mem usage={weights_gib:.2f} GB.\n"
    )
    answer = kvgui.estimate("llama-3.1-8b", engine="sglang", gpu="h100", log=log)
    assert answer.engine["max_total_num_tokens"] == int((78 * 0.83 - weights_gib) * 8192)
    assert any("names no model" in doubt for doubt in answer.unverified) == is_marked


def test_whole_prompts_can_be_typed():
    assert inputs(SglangSettings)["chunked_prefill_size"].parse("-1") == -1


@pytest.mark.parametrize(("one_pool", "is_refused"), [(False, True), (True, False)])
def test_a_mistral_with_some_sliding_layers_starts_only_with_one_pool(one_pool, is_refused):
    """SGLang 1.0.1 refuses Ministral 8B so."""
    mixed = asked("gpt-oss-20b", disable_hybrid_swa_memory=one_pool)
    config = plan_for(replace(mixed, model=replace(mixed.model, family="mistral"))).config

    assert any("--disable-hybrid-swa-memory" in reason for reason in refusals(config)) is is_refused
