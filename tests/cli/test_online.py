import pytest

from kvgui.cli.estimate import run
from tests.readers.hub_mock import GATED_REPOSITORY, GGUF_REPOSITORY, SAFETENSORS_REPOSITORY, hub

__all__ = ["hub"]


def test_nothing_is_asked_without_the_option(hub, capsys):
    assert run([SAFETENSORS_REPOSITORY]) == 2
    assert "--online" in capsys.readouterr().err and not hub.requests


@pytest.mark.parametrize("name", [SAFETENSORS_REPOSITORY, f"{GGUF_REPOSITORY}:Q8_0"])
def test_what_was_looked_up_answers_the_same_offline(hub, answer, name):
    online = answer(name, "--online")
    assert hub.requests
    hub.requests.clear()
    assert answer(name) == online and not hub.requests


@pytest.mark.parametrize("name", ["Qwen/Qwen3-32B", "https://huggingface.co/Qwen/Qwen3-32B"])
def test_a_look_up_goes_before_the_catalogue(hub, answer, name):
    hub.add("Qwen/Qwen3-32B", hub.repositories[SAFETENSORS_REPOSITORY.lower()])
    listed = answer(name)["weights_bytes"]
    online = answer(name, "--online")["weights_bytes"]
    assert answer(name)["weights_bytes"] == online < listed


@pytest.mark.parametrize(
    ("name", "words"),
    [(GGUF_REPOSITORY, "Q4_K_M, Q8_0"), (GATED_REPOSITORY, "gated"), ("acme/Missing", "acme/Missing")],
)
def test_a_look_up_without_an_answer_gets_one_line(hub, capsys, name, words):
    assert run([name, "--online"]) == 2
    printed = capsys.readouterr()
    assert words in printed.err and printed.err.count("\n") == 1 and not printed.out
