"""A pipe, socket or device in place of a model's file is refused, since opening it could wait for ever."""

import json
import os
import socket
from pathlib import Path

import pytest

from kvgui.domain.base import InputError
from kvgui.readers import local_models
from kvgui.readers.models import read_model
from tests.readers.configs import LLAMA

pytestmark = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")


def make_socket(path):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path.name)  # a full path may be too long for a socket


MAKERS = {
    "pipe": lambda path: os.mkfifo(path),  # Windows has no such function to name here
    "socket": make_socket,
    "device": lambda path: path.symlink_to(os.devnull),
}
NAMES = ["config.json", "hf_quant_config.json", "model.safetensors", "model.safetensors.index.json", "a.gguf"]


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("name", NAMES)
def test_in_a_folder(tmp_path, monkeypatch, name, kind):
    monkeypatch.chdir(tmp_path)
    MAKERS[kind](tmp_path / name)
    if name != "config.json":
        (tmp_path / "config.json").write_text(json.dumps(LLAMA))
    with pytest.raises(InputError, match=f"{name} is a pipe, socket or device"):
        read_model(tmp_path)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "a.gguf"])
def test_a_pipe_opened_by_name(tmp_path, name):
    os.mkfifo(tmp_path / name)
    if name != "config.json":
        (tmp_path / "config.json").write_text(json.dumps(LLAMA))
    with pytest.raises(InputError, match=f"{name} is a pipe"):
        read_model(tmp_path / name)


def test_a_config_may_still_come_through_the_shells_pipe():
    reading, writing = os.pipe()
    os.write(writing, json.dumps(LLAMA).encode())
    os.close(writing)
    try:
        assert len(read_model(Path(f"/dev/fd/{reading}")).layers) == 32
    finally:
        os.close(reading)


def test_the_search_for_models_passes_over_pipes(tmp_path, monkeypatch):
    monkeypatch.setenv("LMSTUDIO_HOME", str(tmp_path))
    os.mkfifo(tmp_path / "settings.json")
    assert local_models.locations()[-1].folder == tmp_path / "models"
    repository = tmp_path / "models--a--b"
    for folder in ("refs", "snapshots/1"):
        (repository / folder).mkdir(parents=True)
    os.mkfifo(repository / "refs/main")
    (repository / "snapshots/1/config.json").write_text(json.dumps(LLAMA))
    found = local_models.find_models(local_models.Location(local_models.HUGGING_FACE, tmp_path))
    assert [model.name for model in found] == ["a/b"]
