import pytest

from kvgui.__main__ import main
from kvgui.planning.launch import with_named
from kvgui.readers.names import model_named
from kvgui.storage.defaults import default_scenario


@pytest.fixture
def answer(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr("sys.argv", ["kvgui", "estimate", *words])
        assert not main()
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(("name", "taken"), [("3060 8gb", "RTX 3060 Ti"), ("m3 18gb", "Apple M3 Pro 18GB")])
def test_a_name_that_only_another_product_answers_to_is_marked(answer, name, taken):
    assert f"Unverified: “{name}” is taken as the {taken}," in answer("--gpu", name)


@pytest.mark.parametrize("name", ["w7900", "rx 6700", "NVIDIA RTX 2000 Ada Generation Laptop GPU"])
def test_a_name_of_one_card_is_not_marked(answer, name):
    assert "is taken as" not in answer("--gpu", name)


def test_no_gpu_brings_an_engine_that_runs_without_one(answer):
    text = answer("--gpu", "none", "--host-ram", "64GiB")
    assert "Fits on CPU only" in text and "of 64 GiB" in text and "--n-gpu-layers 0" in text


def test_an_mlx_repository_brings_its_engine():
    assert with_named(default_scenario(), model_named("mlx-community/Qwen3-32B-4bit")).engine == "mlx"
