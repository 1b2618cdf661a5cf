import json
import random

import pytest

import kvgui
from kvgui.api.options import Options
from kvgui.api.result import result_of
from kvgui.cli.models import run
from kvgui.cli.options import parse_arguments
from kvgui.engines.registry import ENGINES
from kvgui.planning.model_candidates import candidates
from kvgui.planning.model_finder import TOO_LARGE, USABLE_TOKENS_PER_S, ModelFinder
from tests.scenarios import scenario

SAME_KEYS = ("parameters", "weights_bytes", "verdict", "max_context", "unverified")
FLAGS = {"vllm": "--max-model-len 16384", "llama.cpp": "-ctk q8_0 -ub 256", "sglang": "--page-size 16"}


def assert_arguments_give(row):
    result = result_of(Options.parsed(vars(parse_arguments(row.arguments))))
    answer, speed = result.answer, result.estimate.speed
    assert answer.fits, row
    assert answer.in_ram == row.in_ram or "--cpu-offload-gb" in row.arguments
    assert [getattr(answer, key) for key in SAME_KEYS] == [getattr(row, key) for key in SAME_KEYS], row
    assert row.tokens_per_s == (speed.tokens_per_s if speed else None)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("engine", ENGINES)
def test_each_row_has_arguments_that_give_its_answer(engine, seed):
    draw = random.Random(f"{engine} {seed}")
    options = {
        "gpu": "m4 max" if engine == "mlx" else draw.choice(["4090", "h100", ["3090", "3060"]]),
        "host_ram": draw.choice([None, "128GiB"]),
        "flags": FLAGS.get(engine, ()) if seed else (),
        **draw.choice([{}, {"context": "8k", "batch": 3}, {"lengths": "2x4k,512"}]),
    }
    rows = kvgui.models(draw.choice(["qwen3", "llama", "gemma", "gpt"]), engine=engine, **options)
    assert rows
    for row in rows:
        assert_arguments_give(row)


def test_the_widest_type_that_the_card_holds():
    """On 24 GiB: 8 B at 8.5 bits is 8 GiB; 70 B needs over 24 GiB even at 3 bits."""
    rows = {row.model: row for row in kvgui.models("llama 3.1", engine="llama.cpp", gpu="4090")}
    small, large = rows["Llama 3.1 8B"], rows["Llama 3.1 70B"]
    assert (small.weight_type, small.in_ram) == ("Q8_0", None)
    assert large.weight_type == "Q4_K_M" and large.in_ram and "--n-gpu-layers" in large.arguments
    assert small.variants and "Llama 3.1 405B" not in rows


def test_offloading_is_named_where_the_verdict_leaves_it_out():
    [row] = kvgui.models("llama 3.3 70b", engine="vllm", gpu="4090", top=1)
    assert row.arguments[-2] == "--cpu-offload-gb" and row.in_ram == f"{float(row.arguments[-1]):g} GiB"


def test_a_batch_beyond_the_engines_limit_raises_that():
    [row] = kvgui.models("qwen3-0.6b", engine="vllm", gpu="h100", context=128, batch=2000, top=1)
    assert row.arguments[-2:] == ["--max-num-seqs", "2000"]
    assert_arguments_give(row)


def test_the_largest_usable_come_first_and_top_only_cuts_the_list():
    rows = kvgui.models("qwen", engine="llama.cpp")
    order = [(row.tokens_per_s < USABLE_TOKENS_PER_S, -row.parameters) for row in rows]
    assert [slow for slow, _ in order] == sorted(slow for slow, _ in order)
    assert rows[0].parameters > rows[10].parameters
    assert kvgui.models("qwen", engine="llama.cpp", top=5) == rows[:5]
    fast = kvgui.models("qwen", engine="llama.cpp", least_speed=100)
    assert fast == [row for row in rows if row.tokens_per_s >= 100] != rows


@pytest.mark.parametrize("engine", ["formula", "llama.cpp", "ollama", "vllm"])
def test_the_bounds_rule_out_nothing_that_fits(engine):
    asked = scenario("llama-2-7b", 2048, 1, engine=engine)
    finder, unbounded = ModelFinder(asked), ModelFinder(asked)
    unbounded._gpu_bytes = unbounded._all_bytes = float("inf")
    ruled_out = [each for each in candidates() if finder.find(each).obstacle == TOO_LARGE]
    assert ruled_out
    assert [each.title for each in ruled_out if unbounded.find(each).trial] == []


def test_a_model_on_this_computer_is_listed(tmp_path, monkeypatch):
    folder = tmp_path / "models--acme--tiny" / "snapshots" / "abc"
    folder.mkdir(parents=True)
    config = {"model_type": "llama", "num_hidden_layers": 2, "num_attention_heads": 8, "hidden_size": 512}
    config |= {"intermediate_size": 1024, "vocab_size": 1000, "max_position_embeddings": 8192}
    (folder / "config.json").write_text(json.dumps(config))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    [row] = kvgui.models("acme/tiny")
    assert (row.kept_by, row.source) == ("Hugging Face", str(folder))
    assert_arguments_give(row)


def test_the_command_prints_a_table_or_json(capsys):
    assert run(["--top", "3"]) == 0
    assert "does not judge quality" in capsys.readouterr().out
    assert run(["--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)) == 20


@pytest.mark.parametrize(
    "words", ["--top 0", "--least-speed nan", "--gpu nonesuch", "--engine llama.cpp -- -ngl 3", "llama"]
)
def test_bad_input_gets_one_sentence(capsys, words):
    assert run(words.split()) == 2
    assert capsys.readouterr().err.count("\n") == 1
