import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.gguf_mixes import MIXES
from kvgui.engines.llama_cpp.settings import CACHE_TYPES, LlamaCppSettings
from kvgui.engines.registry import command_for
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import is_command, pasted
from kvgui.readers.this_computer import hardware_of
from kvgui.storage.presets import preset, preset_names
from tests.engines.commands.strategies import settings_of
from tests.scenarios import scenario

LED_BY_WORKLOAD = {"ctx_size": st.none(), "parallel": st.none()}
# A fitted placement is printed as the flags that it comes to, and a projector only where there is one.
PINNED = {"fit": st.just(False), "adds_projector": st.just(False), "mtp": st.just(False)}


def paste(text):
    assert is_command(text)
    return pasted(scenario(), text).scenario


def local(*args, cache="auto", weights="Q4_K_M", gpus=1, **settings):
    fields = {"engine": "llama.cpp", "weight_precision": weights, "cache_precision": cache}
    return scenario(*args, gpus=gpus, settings=LlamaCppSettings(**settings), **fields)


@given(
    st.sampled_from(list(preset_names())),
    settings_of(
        LlamaCppSettings, cache_type_v=st.sampled_from(["as K", "fp32"]), **LED_BY_WORKLOAD, **PINNED
    ),
    st.tuples(st.integers(1, 200_000), st.integers(1, 16)),
    st.sampled_from(["auto", *CACHE_TYPES[1:]]),
    st.sampled_from(list(MIXES)),
    st.integers(1, 4),
)
def test_a_printed_command_parses_back(slug, settings, load, cache, mix, gpus):
    fields = {"engine": "llama.cpp", "settings": settings, "cache_precision": cache, "weight_precision": mix}
    original = scenario(slug, *load, gpus=gpus, **fields)
    assert paste(command_for(original)) == original


def test_a_command_as_people_write_it():
    text = (
        "./build/bin/llama-server -hf unsloth/Qwen3-30B-A3B-GGUF:Q4_K_M \\\n -c 32768 -np 2 -ngl 99 -fa on "
        "--n-cpu-moe 20 -ctk q8_0 -ctv q8_0 --jinja --temp 0.6 --top-p 0.95 --api-key secret -t 8"
    )
    assert paste(text) == local(
        replace(preset("qwen3-30b-a3b"), download="unsloth/Qwen3-30B-A3B-GGUF"),
        16384,
        2,
        cache="q8_0",
        n_gpu_layers=99,
        flash_attn="on",
        n_cpu_moe=20,
        kept_flags="--jinja --temp 0.6 --top-p 0.95 --api-key -t 8",
    )


def test_without_parallel_four_slots_share_one_cache():
    got = paste("llama-server -m Meta-Llama-3.1-8B-Q8_0.gguf -c 8192 -ctk q8_0")
    assert got == local(
        "llama-3.1-8b",
        8192,
        cache="q8_0",
        weights="Q8_0",
        parallel=4,
        kv_unified=True,
        cache_type_v="fp16",
        fit=True,
    )


def test_flags_that_are_not_modelled_are_doubted():
    got = Estimate(paste("llama-server -m Qwen3-8B-Q8_0.gguf -mg 1 -sm row"))
    assert got.unverified == ["kvgui does not model -mg -sm, which may change memory."]


@pytest.mark.parametrize(
    ("flags", "cause"), [("-ctk q9", "q9"), ("-ts 1,x", "shares"), ("-ngl many", "-ngl")]
)
def test_a_bad_flag_is_named(flags, cause):
    with pytest.raises(InputError, match=cause):
        paste(f"llama-server -m Qwen3-8B-Q8_0.gguf {flags}")


@pytest.mark.parametrize(
    ("text", "slug", "weights", "notice"),
    [
        ("ollama run llama3.1:8b-instruct-q8_0", "llama-3.1-8b", "Q8_0", "command."),
        ("ollama run gemma3:27b", "gemma-3-27b", "Q4_K_M", "command."),
        ("ollama run gpt-oss:20b", "gpt-oss-20b", "published", "command."),
        ("llama-server -hf ggml-org/gemma-3-4b-it-GGUF", "gemma-3-4b", "Q4_K_M", "is assumed."),
        ("llama-server -hf unsloth/Qwen3-8B-GGUF:UD-Q5_K_XL", "qwen3-8b", "UD-Q5_K_XL", "command."),
        ("llama-server -hf unsloth/Qwen3-8B-GGUF:IQ5_KS", "qwen3-8b", "Q5_K_M", "type its size."),
        ("llama-server -hf Qwen/Qwen3-8B-GGUF -hff Qwen3-8B-Q8_0.gguf", "qwen3-8b", "Q8_0", "command."),
        ("llama-server -hf unsloth/Qwen3-8B-GGUF:BF16", "qwen3-8b", "BF16", "command."),
        ("llama-server -hf unsloth/Qwen3-8B-GGUF:F32", "qwen3-8b", "F32", "command."),
        ("llama-server -hf unsloth/Qwen3-8B-GGUF:UD-TQ1_0", "qwen3-8b", "UD-TQ1_0", "command."),
        ("llama-server -hf ggml-org/gpt-oss-20b-GGUF:MXFP4_MOE", "gpt-oss-20b", "published", "command."),
        ("ollama run gemma3:27b-it-bf16", "gemma-3-27b", "BF16", "command."),
        ("llama-server -m models/Qwen_Qwen3-8B-Q6_K.gguf", "qwen3-8b", "Q6_K", "command."),
        ("llama-server -m gpt-oss-20b-mxfp4.gguf", "gpt-oss-20b", "published", "command."),
    ],
)
def test_names_as_they_are_downloaded(text, slug, weights, notice):
    got = pasted(scenario(), f"{text} -c 4096")
    assert (got.scenario.model.layers, got.scenario.weight_precision) == (preset(slug).layers, weights)
    assert got.notice.endswith(notice)


def test_an_ollama_name_without_a_tag_is_not_taken_for_the_largest_model():
    assert paste("ollama run deepseek-r1").model.repository == "deepseek-ai/DeepSeek-R1-0528-Qwen3-8B"


@pytest.mark.parametrize(
    ("text", "slots"),
    [("llama-cli -c 8192", 1), ("llama-server -c 8192 -np -1", 4), ("llama-server -c 8192 -no-kvu", 4)],
)
def test_slots_that_the_program_chooses(text, slots):
    got = paste(text)
    assert got.workload.context == 8192
    assert f"--parallel {slots}" in command_for(got)


def test_nothing_is_offloaded_without_a_gpu():
    start = replace(local(), hardware=hardware_of([], 16 * 2**30))
    assert "--n-gpu-layers 0" in command_for(pasted(start, "llama-server -ngl 99").scenario)


def test_a_context_of_zero_leaves_it_to_ollama():
    assert paste("OLLAMA_CONTEXT_LENGTH=0 ollama serve") == paste("ollama serve")


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_any_line_ending_will_do(ending):
    assert paste(f"# mine{ending}llama-server \\{ending} -c 2048{ending}").workload.context == 2048
