"""The host's memory, and whether vLLM starts. Figures are by hand, for Llama 3.1 8B's 128 KiB a token."""

import pytest
from msgspec.structs import replace

import kvgui
from kvgui.domain.hardware import Hardware
from kvgui.domain.units import GIB, Units
from kvgui.domain.usage import HOST, Verdict
from kvgui.engines.trial import Layout
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.advice import advise
from kvgui.planning.estimate import Estimate
from kvgui.planning.gpu_finder import Search
from kvgui.planning.limits import Axis
from kvgui.planning.textbook import textbook
from kvgui.reports.as_markdown import as_markdown
from kvgui.reports.as_text import as_text
from kvgui.reports.summary import headline, reason
from kvgui.storage.gpus import find_gpu
from kvgui.storage.presets import preset
from tests.scenarios import scenario


def served(model="llama-3.1-8b", context=4096, gpu="h100", gpus=1, ram_gib=64, **settings):
    asked = scenario(model, context, engine="vllm", settings=VllmSettings(release="0.33", **settings))
    return Estimate(replace(asked, hardware=Hardware.of(find_gpu(gpu), gpus, ram_gib * GIB)))


def test_offloaded_weights_need_room_in_the_host():
    short, ample = (
        served("llama-3.1-70b", gpu="rtx 4090", ram_gib=gib, cpu_offload_gb=120) for gib in (16, 128)
    )
    assert (short.usage.verdict, short.usage.tightest.kind) == (Verdict.DOES_NOT_FIT, HOST)
    assert ample.usage.fits and ample.usage.devices[-1].used_bytes == 120 * GIB


def test_offloading_frees_nothing_in_unified_memory():
    plain, offloaded = served(gpu="gb10"), served(gpu="gb10", cpu_offload_gb=8)
    assert offloaded.usage.tightest.used_bytes == plain.usage.tightest.used_bytes
    assert any("frees nothing" in remark for remark in offloaded.remarks)


@pytest.mark.parametrize("gpus", [1, 4])
def test_the_second_tier_is_for_all_of_a_replicas_gpus(gpus):
    got = served(gpus=gpus, kv_offloading_size=32)
    assert {fact.key: fact.value for fact in got.facts}["host_cache_tokens"] == 32 * GIB // 131_072
    assert got.kv_bytes == 4096 * 131_072 and got.usage.devices[-1].used_bytes == 32 * GIB


def test_a_second_tier_beyond_the_ram_is_what_advice_removes():
    got = served(kv_offloading_size=100)
    assert not got.usage.fits and advise(got.scenario)[0].title == "No cache in the host’s RAM"


def test_at_the_edge_of_the_pool_it_may_not_start():
    longest = served(context=131_072, gpu="rtx 4090").max_context
    under, over, far = (served(context=tokens, gpu="rtx 4090") for tokens in (longest, longest + 64, 131_072))
    assert (under.usage.fits, over.usage.fits) == (True, False)
    for near in (under, over):
        assert headline(near) == "May not start on RTX 4090" and not near.usage.will_not_start
        assert "One request" in reason(near, Units.BINARY)
    assert far.usage.verdict is Verdict.WILL_NOT_START


def test_a_pinned_pool_leaves_no_doubt():
    assert served(context=8192, kv_cache_memory_bytes=GIB).usage.will_not_start


def test_under_a_refusal_the_longest_context_is_vllms_own_and_a_second_obstacle_is_named():
    got = served("qwen3.5-27b", 262_144, kv_cache_memory_bytes=8 * GIB)
    assert "One request" in got.usage.will_not_start and "Also: Each running" in got.usage.will_not_start
    pinned = served(max_model_len=100_000, kv_cache_memory_bytes=GIB)
    assert pinned.limit(Axis.CONTEXT) == 8192 - 16  # less the block that is never handed out


def test_the_finder_tries_replicas_where_a_latent_cache_would_be_copied():
    def layouts(model, batch):
        return list(Search(scenario(model, 4096, batch, "h200", engine="vllm")).layouts())

    found = layouts("deepseek-v3", 64)
    assert Layout(replicas=8) in found and [one.count for one in found] == sorted(one.count for one in found)
    assert all(one.replicas == 1 for one in (*layouts("deepseek-v3", 1), *layouts("llama-3.1-70b", 64)))


def test_weights_that_do_not_fit_are_named_beside_a_length_over_the_limit():
    refusal = served("llama-3.1-70b", context=200_000, gpu="rtx 4090").usage.will_not_start
    assert "limit of 131,072" in refusal and "Also: Weights and runtime take" in refusal


def test_a_refused_length_says_why_yarn_did_not_help():
    yarn = '{"rope_parameters":{"rope_type":"yarn","factor":4,"original_max_position_embeddings":32768}}'
    assert "max_position_embeddings" in served("qwen3-8b", 131_072, hf_overrides=yarn).usage.will_not_start
    assert "YaRN" not in served("qwen3-8b", 131_072).usage.will_not_start


def test_the_host_of_unified_memory_has_what_vllm_leaves():
    assert "share leaves" in reason(served(gpu="gb10", kv_offloading_size=60), Units.BINARY)


def test_a_comment_does_not_swallow_the_command_in_a_report():
    old = scenario("qwen3-8b", engine="vllm", settings=VllmSettings(release="0.11", kv_offloading_size=8))
    assert "\nCommand: vllm serve " in as_text(Estimate(old), Units.BINARY)
    assert "\nvllm serve " in as_markdown(Estimate(old), Units.BINARY)


def test_a_drafts_cache_is_not_called_padding():
    drafted = replace(served("qwen3-32b", draft_tokens=4).scenario, draft=preset("qwen3-8b"))
    assert textbook(Estimate(drafted)).reason == "the draft model adds to the cache."


def test_releases_that_try_one_group_are_not_said_to_refuse():
    def usage(release):
        settings = VllmSettings(release=release, kv_cache_memory_bytes=2 * GIB)
        return Estimate(scenario("gemma-3-12b", 65_536, gpu="h100", engine="vllm", settings=settings)).usage

    assert usage("0.19").will_not_start and not usage("0.16").will_not_start and not usage("0.16").fits


def test_a_reason_that_the_estimate_may_be_wrong_about_is_marked():
    def doubts(context):
        options = {"engine": "vllm", "gpu": "3090", "gpus": 2, "context": context}
        answer = kvgui.estimate("Qwen/Qwen3.6-27B-FP8", **options)
        assert answer.will_not_start
        return [doubt for doubt in answer.unverified if "One of the reasons" in doubt]

    assert doubts(150_000) and not doubts(4096)
