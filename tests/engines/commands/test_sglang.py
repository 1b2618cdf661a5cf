import random

import pytest

from kvgui.domain.base import InputError
from kvgui.engines.dialect import Given
from kvgui.engines.registry import command_for, engine_of, switch_engine
from kvgui.engines.sglang.command import kinds
from kvgui.engines.sglang.command.spelling import KNOWN
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import is_command, pasted, with_flags
from kvgui.recipes.writing.forms import Form
from kvgui.reports.copy_as import written_as, written_forms
from kvgui.storage.defaults import default_scenario

MODEL = "Qwen/Qwen3-8B"
SERVE = f"sglang serve --model-path {MODEL}"
OLD_FLAGS = "--tp 8 --dp 4 --enable-dp-attention --disable-cuda-graph"
CHOICES = (
    *("--tp 2", "--pp-size 2", "--dp 2", OLD_FLAGS, "--context-length 9000", "--kv-cache-dtype fp8_e4m3"),
    *("--mem-frac 0.7", "--chunked-prefill-size -1", "--quantization fp8", "--dtype half", "--port 9000"),
    *("--max-total-tokens 64Ki", "--attention-backend triton", "--tool-call-parser qwen", "--page-size 16"),
    *("--disable-radix-cache", "--max-running-requests 8", "--disable-decode-cuda-graph"),
    "--speculative-algo STANDALONE --speculative-draft-model Qwen/Qwen3-0.6B",
)


def paste(text, **options):
    return pasted(default_scenario(), text, **options)


def settings_of(scenario):
    return engine_of(scenario).settings(scenario)


@pytest.mark.parametrize(
    "text",
    [
        f"{SERVE} --tp 2",
        f"/opt/bin/sglang serve {MODEL} --tensor-parallel-size=2",
        f"python3 -m sglang.launch_server --model {MODEL} --tp-size 2",
        f"docker run lmsysorg/sglang:latest python3 -m sglang.launch_server --model {MODEL} --tp 2",
        f"model-path: {MODEL}\ntensor-parallel-size: 2\nenable-metrics: true\ndisable-radix-cache: false",
    ],
)
def test_each_spelling_is_one_launch(text):
    result = paste(text)
    assert command_for(result.scenario).startswith(f"{SERVE} --tp-size 2")
    assert not result.not_modelled
    assert not settings_of(result.scenario).disable_radix_cache


@pytest.mark.parametrize(
    "text",
    [
        "pip install sglang --upgrade",
        "docker pull lmsysorg/sglang:latest",
        "docker run -it lmsysorg/sglang:latest bash",
        "python -m sglang.bench_serving --backend sglang --model a/b",
    ],
)
def test_other_uses_of_the_name_start_no_server(text):
    assert not is_command(text)


@pytest.mark.parametrize(
    ("flags", "gpus"),
    [("", 1), ("--tp 4 --dp 2", 8), ("--tp 4 --dp 2 --enable-dp-attention", 4), ("--tp 2 --pp-size 3", 6)],
)
def test_replicas_take_more_gpus_and_attention_groups_do_not(flags, gpus):
    assert paste(f"{SERVE} {flags}").scenario.hardware.count == gpus


def test_removed_flags_are_printed_as_the_release_takes_them():
    new, old = (paste(f"{SERVE} {OLD_FLAGS}", release=release) for release in ("1.0", "0.5"))
    assert command_for(new.scenario) == (
        f"{SERVE} --tp-size 8 --attn-dp-size 4 --disable-decode-cuda-graph --disable-prefill-cuda-graph"
    )
    assert "1.0 refuses --enable-dp-attention" in new.notice
    assert command_for(old.scenario) == (
        f"{SERVE} --tp-size 8 --enable-dp-attention --disable-cuda-graph --dp-size 4"
    )


def test_a_removed_flag_that_is_given_alone_is_held_against_the_release():
    scenario = with_flags(switch_engine(default_scenario(), "sglang"), ["--disable-cuda-graph"], Given())
    assert settings_of(scenario).removed_flags == "--disable-cuda-graph"


def test_an_image_names_its_release():
    assert settings_of(paste(f"docker run lmsysorg/sglang:v0.5.9-cu130 {SERVE}").scenario).release == "0.5"
    assert paste(f"docker run lmsysorg/sglang:spark {SERVE}").not_modelled == ("image (release unknown)",)


def test_the_nodes_of_one_server_are_one_launch():
    node = f"CUDA_VISIBLE_DEVICES=0,1 {SERVE} --tp 4 --dist-init-addr head:5000 --nnodes 2 --node-rank"
    result = paste(f"{node} 0\n{node} 1")
    assert (result.scenario.hardware.count, result.not_modelled) == (4, ())
    assert command_for(result.scenario).endswith("--dist-init-addr head:5000 --nnodes 2 --node-rank 0")
    assert Form.DOCKER not in written_forms(result.scenario)
    assert command_for(result.scenario.with_count(1)) == SERVE


def test_what_may_move_memory_is_marked():
    result = paste(
        f"SGLANG_PP_LAYER_PARTITION=3,4 {SERVE} --enable-lora --device cpu --config a.yaml --port 1"
    )
    assert result.not_modelled == ("SGLANG_PP_LAYER_PARTITION", "--enable-lora", "--device", "--config")


@pytest.mark.parametrize("name", ["SGLANG_ENABLE_SPEC_V2", "SGLANG_USE_AITER"])
def test_a_variable_that_leaves_the_pools_alone_is_not_marked(name):
    assert paste(f"{name}=1 {SERVE}").not_modelled == ()


def test_a_command_without_a_model_is_refused():
    with pytest.raises(InputError, match="open the file of --config"):
        paste("sglang serve --config a.yaml")


@pytest.mark.parametrize("flag", ["--api-key", "--api", "--admin-api-key", "--ssl-keyfile-password", "--new"])
def test_no_key_is_kept(flag):
    result = paste(f"SGLANG_KEY=hunter2 {SERVE} {flag} hunter2")
    assert "hunter2" not in f"{result!r} {written_forms(result.scenario)}"


def test_every_listed_flag_is_in_the_parser():
    assert all(map(KNOWN.in_any_release, kinds.HARMLESS_FLAGS))
    assert all(
        KNOWN.has(release, name) for release in KNOWN.names_by_release for name in kinds.KEEPABLE.kinds
    )


@pytest.mark.parametrize("form", Form)
@pytest.mark.parametrize("release", ["0.5", "1.0"])
def test_each_form_reads_back_to_the_same_answer(form, release):
    chance = random.Random(f"{form} {release}")
    for _ in range(15):
        scenario = paste(" ".join([SERVE, *chance.sample(CHOICES, 4)]), release=release).scenario
        assert all(KNOWN.has(release, word) for word in command_for(scenario).split() if word[:2] == "--")
        names_release = form not in (Form.SHELL, Form.POWERSHELL)
        again = paste(written_as(scenario, form), release=None if names_release else release).scenario
        assert command_for(again).replace(" --host 0.0.0.0", "") == command_for(scenario)
        assert (again.hardware, again.draft) == (scenario.hardware, scenario.draft)
        assert Estimate(again).kv_bytes == Estimate(scenario).kv_bytes
