import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QWidget

from kvgui.storage.catalogue import listing
from kvgui.views import dialogs
from kvgui.views.app import wait_for_answers
from kvgui.views.gguf_dialog import GgufDialog
from kvgui.views.log_dialog import LogDialog
from tests.readers.hub_mock import GATED_REPOSITORY, GGUF_REPOSITORY, SAFETENSORS_REPOSITORY
from tests.readers.hub_mock import hub as hub
from tests.readers.logs import OLD_MOE
from tests.readers.model_files import TINY
from tests.views.picking import name_model, search
from tests.views.test_accessibility import check

pytestmark = pytest.mark.usefixtures("hub")
COMMAND = f"vllm serve {SAFETENSORS_REPOSITORY} -tp 2 --max-model-len 512"


def click(window, name):
    (button,) = (button for button in window.findChildren(QWidget, name) if button.isVisible())
    button.click()


def has_verdict(window):
    return window.results.verdict.isVisible()


def is_launched(scenario):
    return (scenario.engine, scenario.hardware.count, len(scenario.model.layers)) == ("vllm", 2, 2)


def test_an_unknown_name_leaves_no_verdict_and_a_way_back(qtbot, window, hub):
    before = window.document.scenario
    box = name_model(window, SAFETENSORS_REPOSITORY)
    wait_for_answers(window)
    assert not has_verdict(window) and box.currentText() == SAFETENSORS_REPOSITORY
    assert window.findChild(QWidget, "layers").text() == ""
    assert not any(action.isEnabled() for action in window.menus.share.actions())
    window.resize(1280, 1800)
    window.activateWindow()  # offscreen, the closed list stays active
    qtbot.waitUntil(lambda: QApplication.activeWindow() is window)
    check(qtbot, window, window.findChild(QWidget, "engine"))
    click(window, "go_back")
    assert has_verdict(window) and window.document.scenario == before
    assert window.findChild(QWidget, "layers").text() == "32"
    assert hub.requests == []


def test_an_edit_does_not_bring_the_old_verdict_back_but_choosing_that_model_does(window):
    source = window.document.scenario.model.source
    name_model(window, "frobnicator")
    assert not window.unknown_page.look_up.isVisible()  # that is no repository
    window.document.edit(cache_precision="fp8")
    assert not has_verdict(window)
    name_model(window, source)
    assert has_verdict(window)


def test_a_command_waits_for_its_look_up_which_is_then_kept(window, hub):
    before = window.document.scenario
    window.files.open_text(COMMAND)
    assert not has_verdict(window) and window.document.scenario == before and hub.requests == []
    click(window, "look_up")
    wait_for_answers(window)
    assert has_verdict(window) and is_launched(window.document.scenario)
    window.document.undo()
    assert window.document.scenario == before
    hub.requests.clear()
    assert search(window, "tiny-1m").popup.rows[0].choice.series == "Looked up"
    name_model(window, SAFETENSORS_REPOSITORY)
    assert window.document.scenario.model.source == SAFETENSORS_REPOSITORY and hub.requests == []


def test_a_command_waits_for_its_config(window, tmp_path, monkeypatch):
    (config := tmp_path / "config.json").write_text(json.dumps(TINY))
    monkeypatch.setattr(dialogs, "choose_file", lambda *_: config)
    window.files.open_text(COMMAND)
    click(window, "open_config")
    wait_for_answers(window)
    assert has_verdict(window) and is_launched(window.document.scenario)


def test_a_borrowed_shape_names_its_relative_and_can_be_looked_up(window, hub):
    hub.repositories["acme/qwen3-8b-awq"] = hub.repositories[SAFETENSORS_REPOSITORY.lower()]
    name_model(window, "acme/Qwen3-8B-AWQ")
    doubts = window.findChild(QWidget, "unverified")
    assert doubts.isVisible() and "Qwen/Qwen3-8B" in doubts.text()
    click(window, "look_up")
    wait_for_answers(window)
    assert len(window.document.scenario.model.layers) == 2
    assert not window.results.verdict.look_up.isVisible()


def test_a_gguf_repository_lists_its_files(qtbot, window):
    name_model(window, GGUF_REPOSITORY)
    click(window, "look_up")
    wait_for_answers(window)
    table = window.findChild(GgufDialog).table
    assert [table.topLevelItem(row).text(0) for row in range(table.topLevelItemCount())] == ["Q4_K_M", "Q8_0"]
    qtbot.keyClick(table, Qt.Key.Key_Down)
    qtbot.keyClick(table, Qt.Key.Key_Return)
    wait_for_answers(window)
    scenario = window.document.scenario
    assert has_verdict(window) and scenario.engine == "llama.cpp" and "Q8_0" in scenario.model.name


def test_a_refusal_is_said_and_the_offer_stays(window, monkeypatch):
    errors = []
    monkeypatch.setattr(dialogs, "show_error", lambda _, text: errors.append(text))
    name_model(window, GATED_REPOSITORY)
    click(window, "look_up")
    wait_for_answers(window)
    assert "gated" in errors[0] and not has_verdict(window) and window.unknown_page.look_up.isEnabled()


def test_a_slow_look_up_ends_on_cancel_or_on_another_choice(qtbot, window, hub):
    hub.fault = "silent"
    name_model(window, SAFETENSORS_REPOSITORY)
    click(window, "look_up")
    qtbot.waitUntil(lambda: window.strip.bar.isVisible() and bool(hub.requests))
    window.strip.button.click()
    assert not window.look_up.runner.busy and not has_verdict(window)
    click(window, "look_up")
    qtbot.waitUntil(lambda: len(hub.requests) == 2)
    name_model(window, "Qwen/Qwen3-8B")
    assert not window.look_up.runner.busy and has_verdict(window)


def test_the_log_dialog_offers_the_catalogue(window):
    window.files.open_text(OLD_MOE)
    wait_for_answers(window)
    dialog = window.findChild(LogDialog)
    dialog.models.setCurrentText("Qwen3-8B  ·  Qwen")
    assert dialog.review.scenario.model == listing("Qwen/Qwen3-8B").model()
    dialog.reject()
