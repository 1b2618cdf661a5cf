"""A setting does not outlive what it was for."""

import pytest
from msgspec.structs import replace

from kvgui.domain.hardware import Hardware
from kvgui.domain.units import GIB
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.registry import command_for, switch_engine
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.launch import pasted
from kvgui.readers.this_computer import cpu_only
from kvgui.storage.presets import preset
from tests.scenarios import scenario


@pytest.mark.parametrize(
    ("chosen", "model", "kept"),
    [
        ("fp8", "gpt-oss-120b", "published"),
        ("bf16", "qwen3-32b-awq", "published"),
        ("fp8", "qwen3-8b", "fp8"),
        ("Q4_K_M", "deepseek-v3", "Q4_K_M"),  # published in FP8, which llama.cpp cannot load
    ],
)
def test_a_weight_precision_carries_over_only_where_it_suits(chosen, model, kept):
    assert scenario(weight_precision=chosen).with_model(preset(model)).weight_precision == kept


@pytest.mark.parametrize(
    "settings", [LlamaCppSettings(n_cpu_moe=20), VllmSettings(enable_expert_parallel=True, draft_tokens=2)]
)
def test_settings_for_experts_and_draft_layers_go_with_them(settings):
    start = scenario("deepseek-v3", settings=settings)
    assert start.with_model(preset("glm-4.7")).settings == (settings,)
    assert start.with_model(preset("qwen3-8b")).settings == ()


def test_a_file_that_names_no_type_does_not_get_the_last_ones():
    first = pasted(scenario(), "llama-server -m Qwen3-8B-Q4_K_M.gguf").scenario
    second = pasted(first, "llama-server -m Qwen3-8B.gguf")
    assert (first.weight_precision, second.scenario.weight_precision) == ("Q4_K_M", "published")
    assert "names no type" in second.notice


def test_a_computer_without_a_gpu_leaves_no_setting_behind():
    on_gpu = scenario(engine="llama.cpp", settings=LlamaCppSettings(n_gpu_layers=20))
    on_cpu = replace(on_gpu, hardware=Hardware.of(cpu_only(16 * GIB)))
    assert "--n-gpu-layers 0" in command_for(on_cpu)
    assert "--n-gpu-layers 20" in command_for(replace(on_cpu, hardware=on_gpu.hardware))


def test_a_longest_request_beyond_the_next_models_limit_is_dropped():
    def kept(tokens):
        before = scenario("llama-3.1-8b").with_settings(VllmSettings(max_model_len=tokens))
        return before.with_model(preset("qwen3-8b")).settings_of(VllmSettings).max_model_len

    assert (kept(40960), kept(40961)) == (40960, None)


def test_a_gguf_type_does_not_follow_to_an_engine_that_loads_none():
    local = scenario(engine="llama.cpp", weight_precision="Q4_K_M")
    assert switch_engine(local, "vllm").weight_precision == "published"
    assert switch_engine(local, "formula").weight_precision == "Q4_K_M"
