import random
import shlex
import string

import pytest
from msgspec.structs import replace

from kvgui.cli.estimate import run
from kvgui.domain.base import InputError
from kvgui.domain.scenario import Profile
from kvgui.domain.units import Units
from kvgui.engines.registry import command_for, switch_engine
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import pasted
from kvgui.profiles.files import save_profile
from kvgui.recipes.launch import Launch
from kvgui.recipes.writing.forms import Form
from kvgui.recipes.writing.shells import as_powershell
from kvgui.reports.as_markdown import as_markdown
from kvgui.reports.copy_as import written_as, written_forms
from kvgui.storage.defaults import default_scenario

VLLM = "vllm serve Qwen/Qwen3-8B"
LLAMA = "llama-server -hf unsloth/Qwen3-8B-GGUF:Q4_K_M -ngl 99"
CHOICES = {
    f"VLLM_USE_DEEP_GEMM=0 {VLLM}": (
        *("-tp 2", "--max-model-len 9000", "--kv-cache-dtype fp8", "--gpu-memory-utilization 0.8"),
        *("--enforce-eager", "--tool-call-parser hermes", "--port 9000", "--enable-lora"),
        """--speculative-config '{"method": "ngram", "num_speculative_tokens": 3}'""",
    ),
    f"{LLAMA} -c 16384": ("-np 2", "-ctk q8_0", "-fa on", "--jinja", "-ts 1,1", "-ub 256"),
}
SPELLINGS = (
    *('"--api-key {}"', "--api-key:{}", "--api-key first {}", "--api-key first -{}", "--api-key first --{}"),
    *("--api-key{}", "--api_key={}", "--api-key.{}", "--hf-token {}", "--unheard-of {}", "--port 80 {}"),
    *("--{}", "'--unheard-of {}'", "--alias 'a --api-key {}'", "--tokenizer https://me:{}@example.org/a"),
    *("--model https://me:{}@example.org/Qwen3-8B.gguf", "--model https://example.org/Qwen3-8B.gguf?t={}"),
    """--hf-overrides '{{"token": "{}"}}'""",
)


def scenario_of(command):
    return pasted(default_scenario(), command).scenario


@pytest.mark.parametrize("form", Form)
@pytest.mark.parametrize("start", CHOICES)
def test_each_form_reads_back_to_the_same_plan(form, start):
    chance = random.Random(1)
    for _ in range(12):
        scenario = scenario_of(" ".join([start, *chance.sample(CHOICES[start], 3)]))
        again = scenario_of(written_as(scenario, form))
        assert command_for(again).replace(" --host 0.0.0.0", "") == command_for(scenario)
        assert again.hardware == scenario.hardware
        assert Estimate(again).kv_bytes == Estimate(scenario).kv_bytes


@pytest.mark.parametrize("form", Form)
@pytest.mark.parametrize("name", ["a/b; touch x", "a/$(id) $HOME", 'a/"b"', "a/b: [c] #d", "a/`b` & c"])
def test_a_hostile_name_stays_text(form, name):
    scenario = scenario_of(VLLM)
    scenario = replace(scenario, model=replace(scenario.model, name=name, source=name))
    with pytest.raises(InputError) as refusal:
        scenario_of(written_as(scenario, form))
    assert refusal.value.name == name


def test_powershell_doubles_every_kind_of_single_quote():
    assert as_powershell(Launch(("run", "it's \u2019$x", "1,1"))) == "run 'it''s \u2019\u2019$x' '1,1'"


def test_a_container_is_pinned_and_asks_for_its_gpus(capfd):
    assert run(["--engine", "vllm", "--release", "0.20", "--gpus", "2", "--copy-as", "docker"]) == 0
    words = shlex.split(capfd.readouterr().out)
    assert "vllm/vllm-openai:v0.20.0" in words
    assert words[words.index("--gpus") + 1] == "2"


def test_only_forms_that_suit_the_engine_are_offered():
    assert list(written_forms(switch_engine(default_scenario(), "ollama"))) == [Form.SHELL]
    with pytest.raises(InputError, match="has no launch command"):
        written_as(switch_engine(default_scenario(), "formula"), Form.SHELL)


def test_other_flags_are_kept_and_a_missing_key_is_mentioned():
    others = "--enable-auto-tool-choice --tool-call-parser hermes"
    comment, line = command_for(scenario_of(f"{VLLM} --api-key abc {others}")).split("\n")
    assert line.endswith(others)
    assert comment == "# Left out: --api-key, whose value is never kept."


@pytest.mark.parametrize("start", [VLLM, LLAMA])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_no_key_is_saved_shown_or_exported(start, spelling, tmp_path):
    chance = random.Random(spelling)
    for alphabet in (string.ascii_letters + string.digits, "0123456789abcdef", string.ascii_lowercase):
        key = "".join(chance.choices(alphabet, k=24))
        try:
            result = pasted(default_scenario(), f"{start} {spelling.format('sk-' + key)}")
        except InputError as error:
            assert key not in str(error)
            continue
        save_profile(path := tmp_path / "a.kvprofile", Profile(result.scenario))
        markdown = as_markdown(Estimate(result.scenario), Units.BINARY)
        assert key not in f"{result!r} {path.read_text()} {markdown} {written_forms(result.scenario)}"
