"""A key in a pasted command reaches neither the recovery file nor the JSON."""

import json
from contextlib import suppress

import pytest

from kvgui.__main__ import main
from kvgui.profiles.recovery import state_files

SECRET = "hunter2"
SERVE = "vllm serve Qwen/Qwen3-8B --max-model-len 9137"
SERVICE = "services:\n  llm:\n    image: vllm/vllm-openai\n"
TEXTS = [
    f'{SERVE} "--api-key sk-{SECRET}"',
    f"{SERVE} --api-key:{SECRET}",
    f"{SERVE} --api-key first {SECRET} --novel={SECRET}",
    f"HF_TOKEN={SECRET} VLLM_API_KEY={SECRET} {SERVE}",
    f"llama-server -m Qwen3-8B-Q4_K_M.gguf -c 9137 --api-key {SECRET}",
    f"{SERVICE}    environment: [HF_TOKEN={SECRET}]\n    command: Qwen/Qwen3-8B --max-model-len 9137",
]


@pytest.mark.parametrize("text", TEXTS)
def test_the_recovery_file_holds_no_secret(window, qtbot, text):
    window.files.open_text(text)
    qtbot.waitUntil(lambda: any("9137" in file.read_text() for file in state_files()))
    assert not any(SECRET in file.read_text() for file in state_files())


@pytest.mark.parametrize("text", TEXTS)
def test_the_json_holds_no_secret(tmp_path, monkeypatch, capfd, text):
    (path := tmp_path / "launch.txt").write_text(text)
    monkeypatch.setattr("sys.argv", ["kvgui", "estimate", "--gpu", "h100", "--launch", str(path), "--json"])
    with suppress(SystemExit):
        main()
    printed = capfd.readouterr()
    assert json.loads(printed.out)["context"] == 9137
    assert SECRET not in printed.out + printed.err
