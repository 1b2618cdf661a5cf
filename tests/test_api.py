import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kvgui
from kvgui.api.options import Options, declared_options
from kvgui.cli.estimate import run
from kvgui.domain.units import GIB
from tests.readers import logs

DOCS = Path(__file__).parents[1] / "docs"


def test_attributes_are_the_keys_of_the_json(capsysbinary):
    answer = kvgui.estimate("qwen3-8b", engine="vllm", gpu="h100", context=8192, batch=4, flags="-tp 2")
    run(["qwen3-8b", "--json", "--engine=vllm", "--gpu=h100", "--context=8k", "--batch=4", "--", "-tp", "2"])
    assert answer.as_dict() == json.loads(capsysbinary.readouterr().out)
    assert (answer.repository, answer.gpus, answer.context, answer.batch) == ("Qwen/Qwen3-8B", 2, 8192, 4)
    assert answer.fits and answer.kv_bytes == 2 * 36 * 8 * 128 * 8192 * 4 * 2
    assert answer.devices[1].kv_bytes == answer.kv_bytes // 2


def test_keywords_are_the_options():
    keywords = set(inspect.signature(kvgui.estimate).parameters)
    assert keywords == set(Options.__struct_fields__) > set(declared_options())


def test_numbers_and_text_mean_the_same():
    typed = kvgui.estimate(lengths="2x1k,96", cache_budget="1GiB")
    assert typed == kvgui.estimate(lengths=[1024, 96, 1024], cache_budget=GIB)
    assert (typed.batch, typed.fits) == (3, False)  # 2,144 tokens of 512 KiB


def test_a_bare_shape_has_no_repository():
    assert kvgui.estimate(layers=2, kv_heads=1, head_dim=8).repository is None


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"context": 0}, "--context: 0 is outside"),
        ({"context": 4096.5}, "--context: 4096.5 is not a whole number"),
        ({"batch": True}, "--batch: True is not a whole number"),
        ({"gpu": 4090}, "--gpu: 4090 is not text"),
        ({"lengths": []}, "not a list of lengths"),
        ({"lengths": {4096: 3}}, "not a list of lengths"),
        ({"lengths": b"12"}, "not a list of lengths"),
        ({"engine": "vllm", "flags": {"--max-model-len": 8192}}, "text or a list of words"),
        ({"flags": 3}, "text or a list of words"),
        ({"log": "a\0.log"}, "--log: .* null character"),
        ({"model": "a\0.kvprofile"}, "null character"),
        ({"engine": "tgi"}, "not one of formula"),
        ({"release": "0.33"}, "Formula has no releases"),
        ({"engine": "vllm", "release": "latest one"}, "not a release of vLLM"),
        ({"engine": "vllm", "flags": "--x 'y"}, "never closed"),
        ({"engine": "transformers", "flags": ["gpt2"]}, "is not a setting"),
    ],
)
def test_bad_input_is_one_kind_of_error(keywords, cause):
    with pytest.raises(kvgui.InputError, match=cause):
        kvgui.estimate(**keywords)


def test_a_release_is_read_from_a_tag_and_marked_unless_it_is_followed():
    followed, ancient = (kvgui.estimate(engine="vllm", gpu="h100", release=tag) for tag in ("v0.33.1", "0.4"))
    assert (followed.engine["release"], followed.unverified) == ("0.33", [])
    assert "does not follow vLLM 0.4" in ancient.unverified[0]


def test_no_flags_may_be_spelled_none():
    assert kvgui.estimate(flags=None) == kvgui.estimate()


def test_the_types_of_an_answer_are_public_and_can_be_found():
    answer = kvgui.estimate()
    assert answer.verdict is kvgui.Verdict.FITS
    assert isinstance(answer.devices[0], kvgui.DeviceMemory)
    assert set(kvgui.__all__) <= set(dir(kvgui))


def test_shares_for_two_gpus_do_not_leave_a_third_idle(tmp_path):
    saved = tmp_path / "split.kvprofile"
    kvgui.estimate("qwen3-8b", engine="llama.cpp", flags="-ts 3,1", save=saved)
    assert "--tensor-split 3,1" in kvgui.estimate(saved, gpus=2).command
    assert "--tensor-split" not in kvgui.estimate(saved, gpus=1).command
    assert kvgui.estimate(saved, gpus=3) == kvgui.estimate("qwen3-8b", engine="llama.cpp", gpus=3)


def test_it_imports_no_qt():
    code = "import sys, kvgui; kvgui.estimate(); print({'PySide6', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_manuals_examples_run():
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL):
        exec(example, names := {})
        assert names["answer"].fits


class TestWhatIsTypedWinsOverALog:
    @pytest.fixture
    def ask(self, tmp_path):
        (log := tmp_path / "vllm.log").write_text(logs.FOUR_RANKS, encoding="utf-8")
        return lambda **keywords: kvgui.estimate("llama-3.1-8b", gpu="H100 80GB", log=log, **keywords)

    def test_the_cache(self, ask):
        assert ask(precision="fp8").kv_bytes * 2 == ask(precision="bf16").kv_bytes

    def test_the_number_of_gpus(self, ask):
        answer = ask(gpus=8)
        assert (ask().gpus, answer.gpus) == (4, 8)
        assert any("measurements are not used" in remark for remark in answer.remarks)

    def test_the_budget(self, ask):
        assert ask(cache_budget="3GiB").devices[0].budget_bytes == 3 * GIB

    def test_the_weights(self, ask):
        assert ask(weight_precision="int4").devices[0].weights_bytes < 0.6 * ask().devices[0].weights_bytes
        assert ask(weights="8GB").weights_bytes == 8 * 10**9

    def test_the_engine(self, ask):
        assert ask(engine="transformers").engine["name"] == "transformers"


def test_flags_without_a_length_log_their_figures_for_vllms_own():
    def ask(cache_gib):
        return kvgui.estimate(
            "qwen3-8b", engine="vllm", gpu="h100", flags=f"--kv-cache-memory-bytes {cache_gib}G"
        )

    roomy, small = ask(45), ask(2)  # 40,960 tokens of 144 KiB are 5.625 GiB
    assert (roomy.context, roomy.engine["max_concurrency"]) == (4096, 8)
    assert small.fits and "--max-model-len 4096" in small.command


def test_an_encoder_that_every_gpu_runs_alone_is_not_split():
    def weights_bytes(flags):
        return kvgui.estimate("qwen3.5-27b", engine="vllm", gpu="h100", flags=flags).devices[0].weights_bytes

    more_bytes = weights_bytes("-tp 2 --mm-encoder-tp-mode data") - weights_bytes("-tp 2")
    assert more_bytes == pytest.approx(456e6, rel=0.03)  # as vLLM 0.36 built it


def test_the_ram_chooses_among_the_sizes_of_a_mac():
    by_ram = kvgui.estimate("qwen3-8b", gpu="m4 max", host_ram="64GiB")
    assert by_ram.as_dict() == kvgui.estimate("qwen3-8b", gpu="m4 max 64gb").as_dict()
