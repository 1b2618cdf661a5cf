import json

import pytest
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Adapters
from kvgui.engines.registry import command_for
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import pasted
from tests.scenarios import scenario

YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768}


def paste(text):
    return pasted(scenario(gpu="h200"), text).scenario


def qwen(flags="", tag="latest"):
    return paste(f"docker run vllm/vllm-openai:{tag} --model Qwen/Qwen3-8B {flags}")


def settings(got):
    return got.settings_of(VllmSettings)


def test_adapters_need_their_switch():
    assert qwen("--enable-lora --max-loras 4 --max-lora-rank 64").adapters == Adapters(4, 64)
    assert qwen("--enable-lora").adapters == Adapters(1, 16)
    assert qwen("--max-loras 4").adapters is None


@pytest.mark.parametrize(
    "flags",
    [
        """-sc '{"method": "deepseek_mtp", "num_speculative_tokens": 2}'""",
        "--speculative-config.method mtp --speculative_config.num_speculative_tokens=2",
        "--spec-method mtp --spec-tokens 2",
    ],
)
def test_each_spelling_of_mtp(flags):
    assert settings(qwen(flags)) == VllmSettings(draft_tokens=2)


def test_a_draft_and_adapters_read_back_but_do_not_outlive_their_command():
    got = qwen("--enable-lora -sc.model Qwen/Qwen3-0.6B -sc.num_speculative_tokens 3")
    assert (got.draft.repository, settings(got).draft_tokens) == ("Qwen/Qwen3-0.6B", 3)
    assert paste(command_for(got)) == got
    assert pasted(got, "vllm serve Qwen/Qwen3-8B").scenario == qwen()


def test_a_draft_is_read_from_its_folder(tmp_path):
    shape = {"hidden_size": 4096, "num_hidden_layers": 1, "num_attention_heads": 32}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "llama", **shape}))
    got = qwen(f"-sc.method eagle -sc.model '{tmp_path}' -sc.num_speculative_tokens 3")
    assert (len(got.draft.layers), got.draft.draft_method) == (1, "eagle")
    assert pasted(got, command_for(got)).scenario == got


@pytest.mark.parametrize("name", ["acme/mystery", "acme/Qwen3-8B-eagle3", "x" * 5000])
def test_an_unknown_draft_is_marked_and_never_given_its_targets_shape(name):
    got = qwen(f"-sc.model {name} -sc.num_speculative_tokens 3")
    assert got.draft is None and settings(got).unmodelled_flags == "--speculative-config"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-sc.method ngram -sc.num_speculative_tokens 4", {"draft_tokens": 4, "draft_by_ngram": True}),
        ("--limit-mm-per-prompt.video 0 --limit-mm-per-prompt.image 0", {"skipped_media": "image, video"}),
        ("""--limit-mm-per-prompt '{"image": 2, "audio": {"count": 0}}'""", {"skipped_media": "audio"}),
        ("--convert embed", {"runner": "pooling"}),
        ("-q awq", {"quantization": "awq"}),
        ("--kv-transfer-config.kv_connector LMCacheConnectorV1", {"disable_hybrid_kv_cache_manager": True}),
        (
            "--kv-transfer-config.kv_connector OffloadingConnector "
            "--kv-transfer-config.kv_connector_extra_config.cpu_bytes_to_use 2147483648",
            {"kv_offloading_size": 2.0},
        ),
        (
            "--moe-backend triton -cc.pass_config.fuse_norm_quant=false -O2",
            {
                "tuning_flags": "--moe-backend=triton --optimization-level=2 "
                '--compilation-config={"pass_config":{"fuse_norm_quant":false}}'
            },
        ),
    ],
)
def test_a_flag_becomes_its_settings_and_reads_back(flags, expected):
    got = qwen(flags)
    assert settings(got) == VllmSettings(**expected)
    assert paste(command_for(got)) == got


@pytest.mark.parametrize(
    "flags", ["--attention-backend FLASHMLA", "--hf-overrides.num_hidden_layers 2", "-q experts_int8"]
)
def test_what_may_change_the_cache_or_the_weights_is_marked(flags):
    assert settings(qwen(flags)).unmodelled_flags


def test_awq_does_not_quantize_a_plain_checkpoint():
    got = paste("vllm serve Qwen/Qwen3-32B -q awq --max-model-len 8192")
    assert got.weight_precision == "published" and Estimate(got).usage.will_not_start


@pytest.mark.parametrize(("tag", "tokens"), [("latest", 4096), ("v0.11.0", 131_072)])
def test_longrope_starts_at_its_original_length(tag, tokens):
    got = paste(f"docker run vllm/vllm-openai:{tag} --model microsoft/Phi-3-mini-128k-instruct")
    assert got.workload.context == tokens and not Estimate(got).usage.will_not_start


@pytest.mark.parametrize(
    ("tag", "overrides", "tokens"),
    [
        ("v0.29.0", {"rope_parameters": YARN}, 131_072),
        ("v0.30.0", {"rope_parameters": YARN}, 40_960),
        ("v0.30.0", {"rope_parameters": YARN, "max_position_embeddings": 100_000}, 100_000),
        ("v0.30.0", {"rope_scaling": {"rope_type": "linear", "factor": 2}}, 81_920),
        ("v0.11.0", {"rope_scaling": YARN}, 131_072),
    ],
)
def test_overrides_move_the_limit_by_release(tag, overrides, tokens):
    flags = f"--hf-overrides '{json.dumps(overrides)}'"
    got = qwen(flags, tag)
    assert got.workload.context == tokens and not Estimate(got).usage.will_not_start
    assert Estimate(qwen(f"{flags} --max-model-len {tokens + 1}", tag)).usage.will_not_start


@pytest.mark.parametrize(
    "text",
    [
        "VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 vllm serve {}",
        "docker run --env=VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 vllm/vllm-openai {}",
        "image: vllm/vllm-openai\nenvironment:\n  - VLLM_ALLOW_LONG_MAX_MODEL_LEN=1\ncommand: {}",
        "image: vllm/vllm-openai\nenvironment:\n  VLLM_ALLOW_LONG_MAX_MODEL_LEN: '1'\ncommand: {}",
        'image: vllm/vllm-openai\nenv:\n- name: VLLM_ALLOW_LONG_MAX_MODEL_LEN\n  value: "1"\n'
        "command: [sh, -c]\nargs:\n- vllm serve {}",
    ],
)
def test_the_variable_lifts_the_limit(text):
    overrides = json.dumps({"text_config": {"rope_parameters": YARN}}, separators=(",", ":"))
    got = paste(
        text.format(f"Qwen/Qwen3.6-27B-FP8 -tp 2 --max-model-len 1010000 --hf-overrides '{overrides}'")
    )
    assert got.workload.context == 1_010_000 and not Estimate(got).usage.will_not_start
    assert paste(command_for(got)) == got


def test_typed_text_that_cannot_be_printed_is_named():
    got = qwen().with_settings(replace(settings(qwen()), hf_overrides="{", tuning_flags="$(reboot)"))
    comment, command = command_for(got).splitlines()
    assert comment.startswith("# Left out: --hf-overrides") and command == command_for(qwen())


@pytest.mark.parametrize("flags", ["-sc '[1]'", "-sc.method", "--max-loras none", "--limit-mm-per-prompt {"])
def test_a_bad_value_names_its_flag(flags):
    with pytest.raises(InputError, match=r"^-"):
        qwen(flags)
