"""What llama-server, Ollama and LM Studio choose by themselves."""

import random

import pytest
from msgspec.structs import replace

from kvgui.domain.hardware import Cards, Hardware, Host
from kvgui.domain.stores import Part
from kvgui.domain.units import GIB, MIB
from kvgui.domain.usage import Verdict
from kvgui.engines.llama_cpp.apps import OllamaSettings
from kvgui.engines.registry import ENGINES, plan_for
from kvgui.storage.versions import up_to_date
from tests.engines.test_llama_cpp import local


def ollama(*args, **settings):
    return local(*args, kind=OllamaSettings, **settings)


def on_cards(got, *gibs):
    cards = tuple(Cards(got.scenario.hardware.gpu, 1, size * GIB) for size in gibs)
    return plan_for(replace(got.scenario, hardware=Hardware(cards, Host(64 * GIB))))


def test_ollama_runs_a_large_mixture_with_experts_in_ram():
    got = ollama("qwen3.6-35b-a3b")
    plan = on_cards(got, 16)
    usage = plan.usage(got.workload)
    assert (usage.verdict, plan.unverified) == (Verdict.FITS, [])
    assert usage.in_ram.endswith("layers’ experts") and usage.split.endswith("CPU/GPU")
    assert GIB <= usage.cards[0].free_bytes < GIB + 600 * MIB  # the margin, and under one layer's experts


@pytest.mark.parametrize(
    "model", ["qwen3-32b", "qwen3-30b-a3b", "gemma-3-27b", "gpt-oss-20b", "qwen3.6-35b-a3b"]
)
def test_fitting_keeps_its_margin_and_its_flags_pin_the_same_bytes(model):
    chance = random.Random(model)
    for _ in range(15):
        got = ollama(model, chance.randint(512, 32768))
        plan = on_cards(got, *chance.choices([3, 6, 8, 12, 24], k=chance.randint(1, 3)))
        usage = plan.usage(got.workload)
        assert all(card.free_bytes >= GIB for card in usage.cards)
        pinned = replace(plan.scenario, engine="llama.cpp").with_settings(plan.settings_for(got.workload))
        again = plan_for(pinned).usage(got.workload)
        assert [each.used_bytes for each in again.devices] == [each.used_bytes for each in usage.devices]


def test_llama_cpp_fits_only_when_asked_and_nothing_is_placed():
    assert not local("qwen3-32b", gpu="rtx 4060").usage.fits
    assert local("qwen3-32b", gpu="rtx 4060", fit=True).usage.in_ram.endswith("of 65 layers")
    assert not local("qwen3-32b", gpu="rtx 4060", fit=True, n_gpu_layers=99).usage.fits


def test_ollamas_micro_batch_goes_by_cells_and_room():
    def ubatch(context, batch=1, gib=80, **settings):
        got = ollama("llama-3.1-8b", context, batch, **settings)
        return on_cards(got, gib).cells(got.workload).ubatch

    assert [ubatch(4096), ubatch(4096, 2), ubatch(65536)] == [512, 1024, 2048]
    # It expects 4.6 GiB of weights and 8 GiB of cache: 70% of 18 GiB, and 79% of 16.
    assert [ubatch(65536, gib=18), ubatch(65536, gib=16)] == [1024, 512]
    assert [ubatch(8192, flash_attn="off"), ubatch(8192, gib=8, flash_attn="off")] == [512, 256]


def test_ollamas_limits():
    assert ollama("qwen3.5-9b").max_sequences == 1
    assert ollama("llama-3-8b", 2048, num_ctx=32768).kv_bytes == GIB  # 8,192 tokens × 128 KiB


@pytest.mark.parametrize(("spread", "used"), [(False, [False, True]), (True, [True, True])])
def test_ollama_keeps_a_small_model_on_the_largest_card(spread, used):
    got = ollama("qwen3-8b", sched_spread=spread)
    assert [card.used_bytes > 0 for card in on_cards(got, 12, 24).usage(got.workload).cards] == used


def test_unlike_cards_share_layers_by_their_memory():
    got = local("llama-3-8b", 8192)
    cards = on_cards(got, 24, 12).usage(got.workload).cards
    assert [card.budget_bytes for card in cards] == [24 * GIB, 12 * GIB]
    assert [card.bytes_of({Part.FULL}) for card in cards] == [22 * 32 * MIB, 10 * 32 * MIB]


def test_an_override_of_experts_is_the_long_way_to_write_cpu_experts():
    short = local("qwen3-30b-a3b", n_cpu_moe=10)
    long = local("qwen3-30b-a3b", override_tensor=r"blk\.[0-9]\.ffn_.*_exps\.weight=CPU")
    assert long.usage.cards[0].used_bytes == short.usage.cards[0].used_bytes
    assert (long.usage.in_ram, long.plan.unverified) == ("10 layers’ experts", [])


@pytest.mark.parametrize("pattern", ["exps=CUDA1", "(=CPU", "(.*)*x=CPU", "attn=CPU", "nothing=CPU"])
def test_an_override_that_is_not_followed_is_marked(pattern):
    assert pattern in local("qwen3-30b-a3b", override_tensor=pattern).plan.unverified[0]


def test_mtp_keeps_a_state_for_each_draft_token():
    plain, drafting = local("qwen3.6-27b"), local("qwen3.6-27b", mtp=True, draft_tokens=2)
    assert drafting.usage.total_bytes({Part.STATE}) == 3 * plain.usage.total_bytes({Part.STATE})
    assert 16 * drafting.usage.total_bytes({Part.FULL}) == 17 * plain.usage.total_bytes({Part.FULL})


def test_a_draft_model_brings_its_cache():
    got = local("llama-3.1-70b", 8192)
    usage = plan_for(replace(got.scenario, draft=local("llama-3.1-8b").scenario.model)).usage(got.workload)
    assert usage.total_bytes({Part.FULL}) == got.kv_bytes + GIB


def test_the_projector_can_stay_in_ram():
    usage = local("gemma-3-12b", adds_projector=True, mmproj_offload=False).usage
    assert 2 * 417_498_624 in [term.size_bytes for term in usage.devices[-1].terms]


def test_unified_memory_leaves_room_for_the_system():
    got = local("llama-3.3-70b", gpu="m3 pro 36gb", weights="Q3_K_M", n_gpu_layers=64)
    assert got.usage.verdict is not Verdict.FITS


@pytest.mark.parametrize("engine", ["ollama", "lm-studio"])
def test_an_app_starts_from_the_type_that_it_downloads(engine):
    starts = [
        ENGINES[engine].starting_weights(local(name, weights="published").scenario)
        for name in ("qwen3-8b", "gpt-oss-20b")
    ]
    assert starts == ["Q4_K_M", "published"]


@pytest.mark.parametrize(
    ("saved", "engine"),
    [
        ({"app": "llama-server"}, "llama.cpp"),
        ({"app": "Ollama"}, "ollama"),
        ({"app": "LM Studio", "n_cpu_moe": 3}, "lm-studio"),
        ({"app": "Ollama", "n_cpu_moe": 3}, "llama.cpp"),
    ],
)
def test_an_app_of_format_1_becomes_an_engine(saved, engine):
    profile = {"version": 1, "scenario": {"engine": "llama.cpp", "llama_cpp": saved}}
    scenario = up_to_date(profile, "old")["scenario"]
    assert scenario["engine"] == engine
    assert scenario["settings"][engine].get("n_cpu_moe") == saved.get("n_cpu_moe")


def test_a_projector_that_was_not_opened_is_marked():
    assert any("projector" in doubt for doubt in local("gemma-3-12b", adds_projector=True).unverified)
    assert not any("projector" in doubt for doubt in local("gemma-3-12b").unverified)
