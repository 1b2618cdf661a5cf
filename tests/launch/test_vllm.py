import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Profile
from kvgui.domain.settings.vllm import VllmSettings
from kvgui.engines.vllm.cache_types import CACHE_TYPES
from kvgui.launch.commands import command_for, is_command, pasted
from kvgui.planning.estimate import Estimate
from kvgui.storage.presets import preset, preset_names
from kvgui.storage.profiles import encode_profile
from tests.launch.strategies import settings_of
from tests.scenarios import scenario


def paste(text):
    return pasted(scenario(gpu="h100"), text).scenario


@given(
    st.sampled_from(list(preset_names())),
    settings_of(
        VllmSettings,
        max_model_len=st.none(),
        pipeline_parallel_size=st.integers(1, 4),
        data_parallel_size=st.integers(1, 4),
    ),
    st.integers(1, 8),
    st.integers(1, 200_000),
    st.sampled_from(["auto", *CACHE_TYPES]),
)
def test_a_printed_command_parses_back(slug, settings, tensor_gpus, context, cache):
    gpus = tensor_gpus * settings.pipeline_parallel_size * settings.data_parallel_size
    original = scenario(
        slug, context, gpu="h100", gpus=gpus, engine="vllm", vllm=settings, cache_precision=cache
    )
    assert paste(command_for(original)) == original


@pytest.mark.parametrize(
    "text",
    [
        "vllm serve meta-llama/Llama-3.1-70B-Instruct -tp 4 --max-model-len 32K --kv-cache-dtype fp8",
        "$ CUDA_VISIBLE_DEVICES=0,1,2,3 vllm serve /models/Meta-Llama-3.1-70B/ \\\r\n --tensor_parallel_size=4 \\\n"
        "  --max-model-len=32768 --port 8000 --trust-remote-code --kv-cache-dtype fp8_e4m3 2>&1 | tee log",
        "docker run --gpus all --name vllm -p 8000:8000 vllm/vllm-openai:latest --model meta-llama/Llama-3.1-70B "
        "-tp 4 --max-model-len 32768 --kv-cache-dtype fp8 --enable-auto-tool-choice",
        "python -m vllm.entrypoints.openai.api_server --model meta-llama/Llama-3.1-70B -tp 4 "
        "--max-model-len 32768 --kv-cache-dtype 'fp8'",
    ],
)
def test_commands_as_people_write_them(text):
    assert is_command(text)
    assert paste(text) == scenario(
        "llama-3.1-70b", 32768, gpu="h100", gpus=4, engine="vllm", cache_precision="fp8"
    )


def test_a_small_k_is_a_thousand_and_silence_is_the_models_limit():
    assert paste("vllm serve Qwen/Qwen3-8B --max-model-len 32k").workload.context == 32_000
    assert paste("vllm serve Qwen/Qwen3-8B").workload.context == 40_960


def test_keys_are_never_kept_and_unmodelled_flags_are_doubted():
    got = paste(
        'HF_TOKEN=s3cret vllm serve Qwen/Qwen3-8B --api-key s3cret --kv-transfer-config \'{"k":"s3cret"}\''
    )
    assert "s3cret" not in str(encode_profile(Profile(got)))
    assert Estimate(got).unverified == ["kvgui does not model --kv-transfer-config, which may change memory."]


def test_an_unknown_model_is_said_and_the_present_one_kept():
    result = pasted(scenario(), "vllm serve acme/newnet-7b")
    assert result.scenario.model == preset("llama-2-7b")
    assert "acme/newnet-7b" in result.notice


@pytest.mark.parametrize("name", ["a; rm -rf ~", "$(reboot)", "it's", "--help\nreboot"])
def test_a_name_stays_one_word(name):
    model = replace(preset("llama-2-7b"), name=name, source="")
    words = shlex.split(command_for(scenario(model, engine="vllm")))
    assert words[3:] == ["--max-model-len", "4096"]
    assert not words[2].startswith("-") and "\n" not in words[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vllm serve x -tp four", "-tp"),
        ("vllm serve x --max-num-seqs", "needs a value"),
        ("vllm serve 'x", "quotation"),
    ],
)
def test_a_bad_command_names_its_fault(text, cause):
    with pytest.raises(InputError, match=cause):
        paste(text)
