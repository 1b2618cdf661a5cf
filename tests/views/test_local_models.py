import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton

from kvgui.viewmodels import local_models
from kvgui.views.local_models import LocalModelsDialog
from tests.readers.configs import LLAMA
from tests.readers.model_files import GGUF, isolate_stores, write, write_ollama


@pytest.fixture(autouse=True)
def _isolated(private_home, monkeypatch):
    isolate_stores(monkeypatch, private_home)


@pytest.fixture
def stocked(private_home):
    hub = private_home / "hf/hub"
    write(hub / "models--acme--huge/snapshots/a/config.json", LLAMA | {"num_hidden_layers": 1000})
    write_ollama(private_home / "ollama", "tiny", "1b", model=GGUF)
    write(private_home / ".lmstudio/models/acme/cut/cut.gguf", GGUF[:50])


def show(window):
    window.findChild(QToolButton, "open").menu().actions()[-1].trigger()
    return window.findChild(LocalModelsDialog)


def scanned(qtbot, window):
    dialog = show(window)
    qtbot.waitUntil(lambda: dialog.models.complete)
    return dialog


def rows(dialog):
    items = map(dialog.list.topLevelItem, range(dialog.list.topLevelItemCount()))
    return [(item.text(0), item.text(1), item.text(2)) for item in items if not item.isHidden()]


def test_lists_verdicts_and_reasons(qtbot, window, stocked):
    dialog = scanned(qtbot, window)
    assert rows(dialog) == [
        ("acme/huge", "Hugging Face", "Does not fit"),
        ("cut", "LM Studio", "Unreadable"),
        ("tiny:1b", "Ollama", "Fits"),
    ]
    qtbot.keyClicks(dialog.filter, "STUDIO")
    assert len(rows(dialog)) == 1
    assert "truncated" in dialog.detail.text()
    assert not dialog.open_button.isEnabled()


def test_a_double_click_opens(qtbot, window, stocked):
    table = scanned(qtbot, window).list
    point = table.visualItemRect(table.topLevelItem(2)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=point)
    qtbot.mouseDClick(table.viewport(), Qt.MouseButton.LeftButton, pos=point)
    qtbot.waitUntil(lambda: window.document.scenario.model.name == "tiny:1b")


def test_the_keyboard_is_enough(qtbot, window, stocked):
    dialog = scanned(qtbot, window)
    qtbot.keyClicks(dialog.filter, "t")
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Return):
        qtbot.keyClick(dialog.filter, key)
    qtbot.waitUntil(lambda: window.document.scenario.model.name == "tiny:1b")


def test_finding_nothing_names_the_folders(qtbot, window, private_home):
    dialog = scanned(qtbot, window)
    assert dialog.empty.isVisible()
    assert str(private_home / "ollama") in dialog.empty.text()


def test_stop_keeps_what_was_read(qtbot, window, stocked, monkeypatch):
    release, read_model = threading.Event(), local_models.read_model

    def slow(path, progress):
        if path.name == "1b":
            release.wait(10)
        return read_model(path, progress)

    monkeypatch.setattr(local_models, "read_model", slow)
    dialog = show(window)
    qtbot.waitUntil(lambda: len(rows(dialog)) == 1)
    dialog.stop.click()
    release.set()
    assert dialog.status.text() == "1 model, search stopped"
