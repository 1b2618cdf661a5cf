"""Ollama's and LM Studio's commands, and llama-server's as people paste them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Hardware
from kvgui.domain.stores import CACHE_PARTS
from kvgui.engines.llama_cpp.apps import LmStudioSettings, OllamaSettings
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.registry import command_for, engine_of, plan_for
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import is_command, pasted, with_named
from kvgui.readers.names import model_named
from kvgui.reports.summary import instructions
from kvgui.storage.gpus import find_gpu
from tests.scenarios import scenario

MODELS = st.sampled_from(["qwen3-8b", "qwen3-30b-a3b", "llama-3.1-8b", "gemma-3-27b", "gpt-oss-20b"])
TYPES = st.sampled_from(["Q4_K_M", "Q8_0", "IQ4_XS"])
LAYERS = st.none() | st.integers(0, 20)
TOKENS = st.integers(1, 32_768)


def paste(text):
    assert is_command(text)
    return pasted(scenario(), text).scenario


def settings(text):
    got = paste(text)
    return engine_of(got).settings(got)


def allocation(asked):
    devices = plan_for(asked).usage(asked.workload).devices
    return asked.engine, [[term.size_bytes for term in device.terms] for device in devices]


def assert_reads_back(asked):
    assert allocation(paste(command_for(asked))) == allocation(asked)


@given(MODELS, TYPES, TOKENS, st.integers(1, 8), LAYERS, st.sampled_from(["auto", "q8_0"]))
def test_ollamas_commands_read_back(slug, mix, tokens, batch, layers, cache):
    fields = {"engine": "ollama", "weight_precision": mix, "cache_precision": cache}
    assert_reads_back(scenario(slug, tokens, batch, settings=OllamaSettings(n_gpu_layers=layers), **fields))


@given(MODELS, TYPES, TOKENS, st.integers(1, 4), LAYERS)
def test_lms_load_reads_back(slug, mix, tokens, batch, layers):
    fields = {"engine": "lm-studio", "weight_precision": mix}
    assert_reads_back(scenario(slug, tokens, batch, settings=LmStudioSettings(n_gpu_layers=layers), **fields))


@given(MODELS, TYPES, TOKENS, st.integers(0, 80_000))
def test_a_fitted_placement_reads_back(slug, mix, tokens, margin):
    fitted = LlamaCppSettings(fit=True, fit_target=margin)
    assert_reads_back(scenario(slug, tokens, engine="llama.cpp", weight_precision=mix, settings=fitted))


def test_ollama_is_given_the_plan_outside_any_comment():
    asked = paste(
        "OLLAMA_NUM_PARALLEL=2 ollama serve\nFROM qwen3:8b\nPARAMETER num_ctx 2048\nPARAMETER num_gpu 20"
    )
    assert command_for(asked).split("\n") == [
        "OLLAMA_NUM_PARALLEL=2 ollama serve & until ollama ps; do sleep 1; done",
        r"printf '%s\n' 'FROM qwen3:8b' 'PARAMETER num_ctx 2048' 'PARAMETER num_batch 512'"
        " 'PARAMETER num_gpu 20' > kvgui.Modelfile",
        "ollama create kvgui-qwen3-8b -f kvgui.Modelfile && ollama run kvgui-qwen3-8b",
    ]


@pytest.mark.parametrize(
    "name",
    [
        "qwen3.6:35b",
        "qwen3:30b-a3b",
        "gpt-oss:20b",
        "llama3.1:8b-instruct-q4_K_M",
        "qwen3:8b-q8_0",
        "hf.co/unsloth/Qwen3-8B-GGUF:Q6_K",
    ],
)
def test_ollama_is_asked_for_the_same_download(name):
    assert f"'FROM {name}'" in command_for(paste(f"ollama run --keepalive 5m {name} hello"))


def test_a_known_repository_is_fetched():
    assert "-hf Qwen/Qwen3-8B-GGUF:Q4_K_M --" in command_for(
        paste("llama serve -hf Qwen/Qwen3-8B-GGUF:Q4_K_M")
    )
    assert not is_command("llama")


def test_a_tag_chooses_ollama():
    assert with_named(scenario(), model_named("qwen3:8b")).engine == "ollama"


@pytest.mark.parametrize(
    ("text", "engine", "cells"),
    [
        ("lms load google/gemma-4-31b --context-length 80000 --gpu max", "lm-studio", 80_128),
        ("lms load -y -c 8192 qwen/qwen3-8b --ttl 60", "lm-studio", 8192),
        ("FROM qwen3:30b-a3b\nPARAMETER num_ctx 32768\nPARAMETER temperature 0.6", "ollama", 32_768),
        ("docker run -e OLLAMA_CONTEXT_LENGTH=2048 --name ollama ollama/ollama:rocm", "ollama", 2048),
        ("launchctl setenv OLLAMA_CONTEXT_LENGTH 2048\nollama run qwen3:8b", "ollama", 2048),
        ("OLLAMA_CONTEXT_LENGTH=32768 ollama run smollm2:135m", "ollama", 8192),
        ("llama serve -hf Qwen/Qwen3-8B-GGUF:Q4_K_M -c 8192", "llama.cpp", 8192),
    ],
)
def test_the_cells_that_a_text_comes_to(text, engine, cells):
    got = paste(text)
    facts = {fact.key: fact.value for fact in plan_for(got).facts(got.workload)}
    assert (got.engine, facts["n_ctx"], engine_of(got).settings(got).unmodelled_flags) == (engine, cells, "")


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("llama-server -c 8192", "fit", True),
        ("llama-server -c 8192 --fit off", "fit", False),
        ("llama-server -c 8192 -ngl all", "fit", False),
        ("llama-server -c 8192 -fitt 256", "fit_target", 256),
        ("LLAMA_ARG_CPU_MOE=0 llama-server -m Qwen3-30B-A3B-Q4_K_M.gguf", "n_cpu_moe", 0),
        ("LLAMA_ARG_KV_OFFLOAD=disabled llama-server", "kv_offload", False),
        ("LLAMA_ARG_UBATCH=128 llama-server", "ubatch_size", 128),
        ("LLAMA_ARG_BATCH=128 llama-server", "batch_size", 128),
        ("llama-server -m gemma-3-27b-it-Q4_K_M.gguf", "adds_projector", False),
        ("llama-server -m gemma-3-27b-it-Q4_K_M.gguf --mmproj mmproj-F16.gguf", "adds_projector", True),
        ("llama-server -hf ggml-org/gemma-3-27b-it-GGUF", "adds_projector", True),
        ("llama-server --no-mmproj-offload", "mmproj_offload", False),
        ("llama-server -ot up_exps=CPU -ot down_exps=CPU", "override_tensor", "up_exps=CPU,down_exps=CPU"),
        ("llama-server -m Qwen3.6-27B-Q4_K_M.gguf --spec-type draft-mtp", "mtp", True),
        ("llama-server -md mine.gguf --top-secret", "unmodelled_flags", "--top-secret -md"),
        ("OLLAMA_HOST=0.0.0.0 OLLAMA_NEW_ENGINE=1 ollama serve", "unmodelled_flags", "OLLAMA_NEW_ENGINE"),
    ],
)
def test_what_a_flag_sets(text, name, value):
    assert getattr(settings(text), name) == value


def test_a_draft_keeps_its_type():
    got = paste("llama-server -m Qwen3-32B-Q4_K_M.gguf -md Qwen3-0.6B-Q8_0.gguf -ngld 99 -c 4096")
    assert "--model-draft Qwen3-0.6B-Q8_0.gguf" in command_for(got)


def test_fit_cuts_an_open_context_before_it_moves_weights():
    text = "llama-server -m Qwen3-8B-Q8_0.gguf --fit-target 80000"
    assert paste(text).workload.context == 4096
    assert paste(f"{text} --fit-ctx 8192").workload.context == 8192
    assert paste(f"{text} --fit off").workload.context == 40_960


def test_what_lms_cannot_carry_stands_beside_it():
    asked = scenario("qwen3-30b-a3b", engine="lm-studio", settings=LmStudioSettings(n_cpu_moe=20))
    assert "experts of 20 layers on the CPU" in instructions(Estimate(asked))[1]


def test_a_bad_share_is_named():
    with pytest.raises(InputError, match="--gpu: '2'"):
        paste("lms load qwen/qwen3-8b --gpu 2")


@pytest.mark.parametrize(
    ("text", "logged_mib"),
    [
        (  # Ollama 0.24.0
            "OLLAMA_NUM_PARALLEL=2 OLLAMA_KV_CACHE_TYPE=q8_0 ollama serve\n"
            "FROM qwen3:0.6b\nPARAMETER num_ctx 3072\nPARAMETER num_gpu 0",
            357,
        ),
        ("ollama run qwen3:0.6b\n/set parameter num_ctx 4096", 448),
        ("llama-server -m SmolLM2-135M-Q4_K_M.gguf -c 6000 -np 2 -ngl all", 135),  # b9222
        ("llama-server -m SmolLM2-135M-Q4_K_M.gguf -c 6000 -np 2 -ctk q8_0 -ctv q8_0 -ub 256", 71.72),
    ],
)
def test_the_cache_that_the_real_program_logged(text, logged_mib):
    got = paste(command_for(paste(text)))
    cache_bytes = plan_for(got).usage(got.workload).total_bytes(CACHE_PARTS)
    assert round(cache_bytes / 2**20, 2) == logged_mib


def test_experts_that_a_pattern_keeps_in_ram():
    text = "llama-server -m gpt-oss-20b-mxfp4.gguf -ngl 999 -c 16384"
    by_pattern = paste(rf'{text} -ot "blk\.[0-9]+\.ffn_(gate|up|down)_exps\.weight=CPU"')
    assert allocation(by_pattern) == allocation(paste(f"{text} --cpu-moe"))
    assert Estimate(paste(f"{text} -ot attn_q=CUDA1")).unverified


@pytest.mark.parametrize(
    ("card", "text", "runs"),
    [
        ("RTX 4060", "llama-server -m gemma-4-26B-A4B-it-Q4_K_M.gguf -c 32768", True),
        ("RTX 4060", "llama-server -m gemma-4-26B-A4B-it-Q4_K_M.gguf -c 32768 --fit off", False),
        ("3060 12GB", "LLAMA_ARG_CPU_MOE=0 llama-server -m Qwen3-30B-A3B-Q4_K_M.gguf -ngl 99", False),
        ("3060 12GB", "LLAMA_ARG_CPU_MOE=1 llama-server -m Qwen3-30B-A3B-Q4_K_M.gguf -ngl 99", True),
        ("3060 12GB", "ollama run qwen3:30b-a3b", True),
    ],
)
def test_a_model_larger_than_the_card(card, text, runs):
    got = pasted(replace(scenario(), hardware=Hardware.of(find_gpu(card))), text).scenario
    assert plan_for(got).usage(got.workload).fits == runs
