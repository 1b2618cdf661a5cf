import json

import pytest
from PySide6.QtWidgets import QApplication, QMessageBox, QToolButton

from kvgui.domain.traffic import Trace
from kvgui.viewmodels.importing import read_any
from kvgui.views.notice_strip import NoticeStrip
from kvgui.views.server_dialog import ServerDialog

COMMAND = "vllm serve Qwen/Qwen3-8B --max-model-len 9000 --port 9 --frobnicate"
CONTAINER = {"name": "llm", "image": "vllm/vllm-openai:latest", "args": COMMAND.split()[2:]}
FILES = {
    "serve.sh": f"#!/bin/sh\n{COMMAND}\n",
    "command.txt": COMMAND,
    "llm.service": f"[Service]\nExecStart=/usr/bin/{COMMAND}\n",
    "Dockerfile": f"FROM python\nCMD {json.dumps(COMMAND.split())}\n",
    "pod.json": json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [CONTAINER]}}),
}
TWO_SERVERS = """services:
  chat:
    image: vllm/vllm-openai:latest
    command: Qwen/Qwen3-8B --max-model-len 5000
  code:
    image: vllm/vllm-openai:latest
    command: Qwen/Qwen3-8B --max-model-len 7000
"""


@pytest.mark.parametrize("name", FILES)
def test_open_reads_a_deployment(window, qtbot, tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    window.files.open(tmp_path / name)
    qtbot.waitUntil(lambda: window.file.document.scenario.workload.context == 9000, timeout=2000)


def test_several_servers_raise_a_question(window):
    window.files.open_text(TWO_SERVERS)
    dialog = window.findChild(ServerDialog)
    dialog.servers.setCurrentRow(1)
    dialog.accept()
    assert window.file.document.scenario.workload.context == 7000


def test_details_say_what_became_of_each_flag(window):
    window.files.open_text(COMMAND)
    window.findChild(NoticeStrip).details_button.click()
    taken, not_modelled, passed_over = window.findChild(QMessageBox).text().split("\n\n")
    assert "--max-model-len" in taken
    assert "--frobnicate" in not_modelled
    assert "--port" in passed_over


def test_copy_as_fills_the_clipboard(window):
    window.files.open_text(COMMAND)
    menu = window.findChild(QToolButton, "copy_as").menu()
    menu.aboutToShow.emit()
    menu.actions()[-1].trigger()
    assert "kind: Deployment" in QApplication.clipboard().text()


@pytest.mark.parametrize("indent", [None, 2])
def test_a_benchmarks_result_opens_as_a_trace(tmp_path, indent):
    result = {"model_id": "Qwen/Qwen3-8B", "input_lens": [10, 20], "output_lens": [3, 4]}
    (tmp_path / "result.json").write_text(json.dumps(result, indent=indent))
    assert isinstance(read_any(tmp_path / "result.json"), Trace)
