import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.domain.units import GIB
from kvgui.domain.usage import Verdict
from kvgui.engines.mlx.growth import Moment, full_room
from kvgui.engines.mlx.settings import MlxSettings
from kvgui.engines.registry import command_for, switch_engine, tactics_for
from kvgui.engines.trial import Trial
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import pasted
from kvgui.readers.names import model_named
from kvgui.viewmodels.importing import read_file
from tests.reference.mlx.compare import CASES, outcome
from tests.scenarios import scenario


def on_mac(model="qwen3-8b", context=4096, batch=1, vram=None, **settings):
    where = {"gpu": "m2 ultra", "vram": vram, "engine": "mlx", "weight_precision": "mlx-4bit"}
    return scenario(model, context, batch, settings=MlxSettings(**settings), **where)


@pytest.mark.parametrize("record", CASES, ids=lambda record: record["id"])
def test_caches_and_refusals_are_mlx_lms(record):
    assert outcome(record).agrees


def test_nearly_all_weights_are_within_two_percent():
    sized = [record for record in CASES if "weight_bits" in record and "refused" not in record["expect"]]
    ratios = [outcome(each).plan.fixed[0].size_bytes / each["expect"]["weights_bytes"] for each in sized]
    assert sum(abs(ratio - 1) <= 0.02 for ratio in ratios) >= 0.95 * len(sized)


@given(st.integers(1, 700), st.integers(1, 3000))
def test_skipping_rounds_gives_what_taking_every_step_does(steps, step):
    room = 0
    for held in range(0, steps * step, step):
        if held + step > room:
            room = (held if held % 256 else room) + -(-step // 256) * 256
    assert full_room(Moment(steps * step, step)) == room


@pytest.mark.parametrize("settings", [{"kv_bits": "8"}, {"program": "generate"}, {"decode_concurrency": 2}])
def test_what_holds_a_batch_back_has_a_remedy(settings):
    now = Trial(on_mac(batch=4, **settings))
    assert now.usage.held_back
    changes = [change for tuning in tactics_for(now.scenario).tunings for change in tuning(now)]
    assert any(Trial(change.scenario).safe for change in changes)


def test_a_family_that_mlx_lm_lacks_is_refused():
    assert (
        "does not have"
        in Estimate(on_mac(model_named("deepseek-ai/DeepSeek-V4-Flash").model)).usage.will_not_start
    )


def test_a_nearly_full_mac_is_tight():
    used_bytes = Estimate(on_mac()).usage.fullest_card.used_bytes
    assert Estimate(on_mac(vram=used_bytes + GIB)).usage.verdict is Verdict.TIGHT


@pytest.mark.parametrize(
    "before",
    [
        on_mac(kv_bits="4", kv_group_size="32", quantized_kv_start=0),
        on_mac(max_kv_size=1024),
        on_mac(batch=6, prompt_cache_size=3, prompt_cache_bytes=10**9),
        on_mac(program="server"),
    ],
)
def test_a_printed_command_reads_back(before):
    assert pasted(on_mac(batch=2), command_for(before)).scenario == before


@pytest.mark.parametrize("program", ["mlx_lm.server", "python -m mlx_lm server"])
def test_a_pasted_server_has_its_own_defaults(program):
    text = f"{program} --model mlx-community/Qwen3-8B-4bit --port 1 --prompt-cache-bytes 2G --draft-model x"
    after = pasted(scenario(), text).scenario
    assert after.model.quantization == "MLX 4-bit"
    assert after.settings_of(MlxSettings) == MlxSettings(
        program="server", prompt_cache_size=10, prompt_cache_bytes=2 * 10**9, unmodelled_flags="--draft-model"
    )


def test_other_commands_of_mlx_lm_are_refused():
    with pytest.raises(InputError, match="only generate and server"):
        pasted(scenario(), "mlx_lm lora --train")


def test_it_starts_from_four_bits():
    assert switch_engine(scenario(), "mlx").weight_precision == "mlx-4bit"


@pytest.mark.parametrize(
    ("folder", "extra"),
    [("anywhere", {"quantization": {"bits": 6, "group_size": 64}}), ("models/owner/name", {})],
)
def test_an_mlx_folder_selects_it(tmp_path, monkeypatch, folder, extra):
    monkeypatch.setenv("LMSTUDIO_HOME", str(tmp_path))
    shape = {"hidden_size": 512, "num_attention_heads": 8, "num_hidden_layers": 2, "intermediate_size": 1024}
    (path := tmp_path / folder).mkdir(parents=True)
    (path / "config.json").write_text(json.dumps({"model_type": "llama", "vocab_size": 640} | shape | extra))
    opened = read_file(path)(scenario())
    assert (opened.engine, opened.weight_precision) == ("mlx", "published")
