import subprocess
import sys

import pytest

from kvgui.cli.estimate import run
from kvgui.domain.units import GIB
from kvgui.storage.bundled import RESOURCES
from kvgui.storage.gpus import catalogue, find_gpu
from tests.readers import logs


@pytest.mark.parametrize(
    ("line", "kv_bytes"),
    [
        ("", 2 * GIB),
        ("--layers 32 --kv-heads 8 --head-dim 128", GIB // 2),
        ("llama-2-7b --kv-heads 8", GIB // 2),
        ("llama-3.1-8b --context 128k", 16 * GIB),
        ("llama-3.1-8b --lengths 1000,3000,2x48", GIB // 2),
        ("--batch 4 --precision FP8", 4 * GIB),
    ],
)
def test_cache_sizes(answer, line, kv_bytes):
    assert answer(*line.split())["kv_bytes"] == kv_bytes


def test_every_card_is_listed(answer):
    devices = answer("llama-3-70b", "--gpu", "h100", "--gpus", 2, "--vram", "80GB")["devices"]
    assert [(d["name"], d["budget_bytes"], d["kv_bytes"]) for d in devices] == [
        (name, 80 * 10**9, 5 * GIB // 8) for name in ("GPU 0", "GPU 1")
    ]


def test_a_saved_profile_gives_the_same_answer(answer, tmp_path):
    path = tmp_path / "chat.kvprofile"
    assert answer("qwen3-8b", "--batch", 7, "--gpu", "l4", "--save", path) == answer(path)


@pytest.mark.parametrize("path", sorted((RESOURCES / "examples").iterdir()), ids=lambda path: path.stem)
def test_the_examples_open_and_fit(answer, path):
    assert answer(path)["fits"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--context 0", "--context"),
        ("--batch -1", "negative"),
        ("--vram 24", "needs a unit"),
        ("--lengths 4,096", "not thousands"),
        ("--precision fp7", "fp7"),
        ("--gpu voodoo", "voodoo"),
        ("lama-3-8b", "did you mean llama-3-8b"),
        ("--contxt 1", "--contxt"),
    ],
)
def test_bad_input_gets_one_sentence(capsys, line, cause):
    assert run(line.split()) == 2
    out, err = capsys.readouterr()
    assert not out and cause in err and err.count("\n") == 1


def test_text_shows_the_answer_and_its_working_without_qt():
    code = "import sys; from kvgui.cli.estimate import run; run([])"
    code += "; assert not {'PySide6', 'numpy'} & set(sys.modules)"
    text = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.decode()
    assert "Fits on RTX 4090" in text and "2.15 GB" in text and "32 layers × 2" in text


def test_gpus_are_found_by_name_or_by_words():
    assert all(find_gpu(gpu.name) == gpu for gpu in catalogue())
    assert [find_gpu(name).name for name in ("rtx4090", "L4", "a100 80gb")] == [
        "NVIDIA GeForce RTX 4090",
        "NVIDIA L4",
        "NVIDIA A100-SXM4-80GB",
    ]


def test_host_ram_is_the_hosts_budget(answer):
    assert answer("--engine", "llama.cpp", "--host-ram", "8GiB")["devices"][-1]["budget_bytes"] == 8 * 2**30


def test_a_trace_is_replayed_and_saved_with_the_profile(answer, tmp_path):
    trace, profile = tmp_path / "trace.csv", tmp_path / "traffic.kvprofile"
    trace.write_text("prompt_tokens,output_tokens\n5000,29\n100,1\n")
    first = answer("llama-3.1-8b", "--gpu", "h100", "--trace", trace, "--users", 1, "--save", profile)[
        "replay"
    ]
    assert (first["tokens_computed"], first["peak_running"], first["too_long"]) == (5028 + 100, 1, 0)
    trace.unlink()
    assert answer(profile, "--replay")["trace"] == {"name": "trace.csv", "requests": 2, "left_out": []}
    assert answer(profile, "--replay")["replay"].items() > first.items()


@pytest.mark.parametrize(("name", "doubted"), [("Qwen3-30B-A3B", False), ("in-house-30b", True)])
def test_a_log_of_a_model_that_is_no_preset_is_doubted(answer, capsysbinary, tmp_path, name, doubted):
    (log := tmp_path / "start.log").write_text(logs.OLD_MOE.replace("Qwen3-30B-A3B-Instruct-2507", name))
    words = ["qwen3-30b-a3b", "--gpu", "h100", "--log", str(log)]
    assert any(f"The log names {name}" in doubt for doubt in answer(*words)["unverified"]) == doubted
    run(words)
    assert (b"Unverified: The log names" in capsysbinary.readouterr().out) == doubted
