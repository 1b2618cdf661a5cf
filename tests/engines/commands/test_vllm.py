import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Profile
from kvgui.engines.registry import command_for, with_settings
from kvgui.engines.vllm.cache_types import CACHE_TYPES
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import is_command, pasted
from kvgui.profiles.files import encode_profile
from kvgui.storage.presets import preset, preset_names
from tests.engines.commands.strategies import settings_of
from tests.scenarios import scenario


def paste(text):
    return pasted(scenario(gpu="h100"), text).scenario


@given(
    st.sampled_from(list(preset_names())),
    settings_of(
        VllmSettings,
        max_model_len=st.none(),
        draft_by_ngram=st.just(False),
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
        slug, context, gpu="h100", gpus=gpus, engine="vllm", settings=settings, cache_precision=cache
    )
    assert paste(command_for(original)) == original


@pytest.mark.parametrize(
    "text",
    [
        "vllm serve meta-llama/Llama-3.1-70B-Instruct -tp 4 --max-model-len 32K --kv-cache-dtype fp8",
        "$ CUDA_VISIBLE_DEVICES=0,1,2,3 vllm serve /models/Meta-Llama-3.1-70B/ \\\r\n"
        " --tensor_parallel_size=4 \\\n"
        "  --max-model-len=32768 --port 8000 --trust-remote-code --kv-cache-dtype fp8_e4m3 2>&1 | tee log",
        "docker run --gpus all --name vllm -p 8000:8000 vllm/vllm-openai:latest "
        "--model meta-llama/Llama-3.1-70B "
        "-tp 4 --max-model-len 32768 --kv-cache-dtype fp8 --enable-auto-tool-choice",
        "python -m vllm.entrypoints.openai.api_server --model meta-llama/Llama-3.1-70B -tp 4 "
        "--max-model-len 32768 --kv-cache-dtype 'fp8'",
    ],
)
def test_commands_as_people_write_them(text):
    assert is_command(text)
    got = paste(text)
    assert "Llama-3.1-70B" in got.model.repository and not got.model.doubts
    got = with_settings(got, kept_flags="")
    assert got == scenario(got.model, 32768, gpu="h100", gpus=4, engine="vllm", cache_precision="fp8")


def test_a_small_k_is_a_thousand_and_silence_is_the_models_limit():
    assert paste("vllm serve Qwen/Qwen3-8B --max-model-len 32k").workload.context == 32_000
    assert paste("vllm serve Qwen/Qwen3-8B").workload.context == 40_960


def test_keys_are_never_kept_and_unmodelled_flags_are_doubted():
    got = paste(
        'HF_TOKEN=s3cret vllm serve Qwen/Qwen3-8B --api-key s3cret --kv-transfer-config \'{"k":"s3cret"}\''
    )
    assert "s3cret" not in str(encode_profile(Profile(got)))
    assert "kvgui does not model --kv-transfer-config, which may change memory." in Estimate(got).unverified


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


@pytest.mark.parametrize(
    "text",
    [
        "vllm serve Qwen/Qwen3-8B -tp 2 # it's two cards",
        "```bash\nuv pip install -U vllm --torch-backend auto\nvllm serve Qwen/Qwen3-8B -tp 2\n```\n",
        "vllm serve Qwen/Qwen3-8B\n  -tp 2\ncurl -X POST localhost",
        "cd vllm && vllm serve Qwen/Qwen3-8B --api-key <KEY> -tp 2; echo done",
        'export MODEL="Qwen/Qwen3-8B"\nvllm serve "$MODEL" -tp ${TP:-2}',
        r"C:\venv\Scripts\vllm.exe serve D:\models\Qwen3-8B\ -tp 2",
        "vllm serve Qwen/Qwen3-8B\u00a0\u2013tensor-parallel-size 2",
        "vllm serve Qwen/Qwen3-8B --api-key -s3cret_s3cret -tp 2",
        "docker run -v ~/.cache/vllm:/root/.cache/vllm -p 80:80 vllm/vllm-openai Qwen/Qwen3-8B -tp 2",
        "services:\n  vllm:\n    image: vllm/vllm-openai\n    command: >\n      --model Qwen/Qwen3-8B\n"
        "      -tp 2\n    ports:\n      - 80:80",
        'command: ["--model", "Qwen/Qwen3-8B", "-tp", "2"]\nimage: vllm/vllm-openai:latest',
        'image: vllm/vllm-openai\ncommand:\n- vllm\n- serve\n- Qwen/Qwen3-8B\n- -tp\n- "2"\nipc: host',
        'CMD ["vllm", "serve", "Qwen/Qwen3-8B", "-tp", "2"]',
    ],
)
def test_commands_in_scripts_pages_and_container_files(text):
    assert is_command(text)
    got = with_settings(paste(text), kept_flags="")
    assert got == scenario("qwen3-8b", 40_960, gpu="h100", gpus=2, engine="vllm")


def test_a_command_whose_model_is_not_found_is_refused():
    with pytest.raises(InputError, match="names no model"):
        paste("vllm serve --port 80 Qwen/Qwen3-8B")


@pytest.mark.parametrize(
    ("flags", "precision"), [("-q mxfp4", "mxfp4"), ("--load-format bitsandbytes", "int4")]
)
def test_one_commands_quantization_does_not_outlive_it(flags, precision):
    first = paste(f"vllm serve Qwen/Qwen3-8B {flags}")
    assert first.weight_precision == precision and Estimate(first).kv_bytes
    assert pasted(first, "vllm serve Qwen/Qwen3-8B").scenario.weight_precision == "published"


def test_the_command_launches_what_was_estimated():
    original = scenario("qwen3-8b", engine="vllm", weight_precision="int4")
    assert "serve YOUR_INT4_CHECKPOINT" in command_for(original)
    assert pasted(original, command_for(original)).scenario == original
    budgeted = replace(original, hardware=replace(original.hardware, cache_budget_bytes=2**32))
    assert "--kv-cache-memory-bytes 4294967296" in command_for(budgeted)
    assert "--dtype float32" in command_for(replace(original, weight_precision="fp32"))


def test_a_variable_that_changes_memory_is_doubted():
    got = paste("VLLM_LOGGING_LEVEL=INFO VLLM_ATTENTION_BACKEND=FLASHINFER vllm serve Qwen/Qwen3-8B")
    assert got.settings_of(VllmSettings).unmodelled_flags == "VLLM_ATTENTION_BACKEND"


def test_a_quantized_repository_has_its_own_weights():
    got = paste("docker run --rm vllm/vllm-openai --model Qwen/Qwen3-14B-AWQ --served-model-name vllm")
    assert got.model.repository == "Qwen/Qwen3-14B-AWQ" and got.model.weights_bytes == pytest.approx(
        9.98e9, rel=0.03
    )


def test_variables_cannot_multiply_a_command_past_its_limit():
    with pytest.raises(InputError, match="longer than the limit"):
        paste(f"A={'a' * 1000} vllm serve " + "$A " * 100)


def test_half_a_surrogate_pair_in_a_flag_is_not_kept():
    assert (
        paste("vllm serve Qwen3-8B --a\udce9").settings_of(VllmSettings).unmodelled_flags
        == "--unreadable-flag"
    )
