import json
import threading

import pytest
from PySide6.QtCore import QMimeData, QPointF, QSize, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QFileOpenEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QLineEdit, QMessageBox, QWidget

from kvgui.profiles.files import load_profile
from kvgui.storage.folders import log_folder
from kvgui.viewmodels import importing
from kvgui.viewmodels.preferences import Preferences
from kvgui.viewmodels.profile_file import examples
from kvgui.views import dialogs
from kvgui.views.app import FinderOpener
from kvgui.views.crash_handler import CrashHandler
from kvgui.views.dialogs import Button
from kvgui.views.main_window import MainWindow

CONTROL = Qt.KeyboardModifier.ControlModifier
CONFIG = json.dumps(
    {
        "model_type": "llama",
        "num_hidden_layers": 10,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "hidden_size": 512,
        "intermediate_size": 1024,
        "vocab_size": 1000,
    }
)
CONFIG_KV_BYTES = 2 * 10 * 2 * 64 * 4096 * 2


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The file that the user picks in any chooser."""
    path = tmp_path / "chat.kvprofile"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path.with_suffix("")), ""))
    monkeypatch.setattr(dialogs, "choose_file", lambda *_: path)
    return path


@pytest.fixture
def type_into(qtbot):
    def type_into(window, name, text):
        field = window.findChild(QWidget, name)
        field.setFocus()
        qtbot.keyClick(field, Qt.Key.Key_A, CONTROL)
        qtbot.keyClicks(field, text)
        qtbot.keyClick(field, Qt.Key.Key_Return)

    return type_into


@pytest.fixture
def press(qtbot):
    return lambda window, letter: qtbot.keyClick(window.focusWidget() or window, letter, CONTROL)


def figure(window):
    return window.findChild(QLabel, "figure_0").text()


def message(window):
    (box,) = [box for box in window.findChildren(QMessageBox) if box.isVisible()]
    assert box.textFormat() == Qt.TextFormat.PlainText
    box.close()
    return box.text()


def test_edit_read_save_restart_load_and_read_again(start, path, type_into, press):
    window = start()
    next(action for action in window.menus.view.actions() if action.text().startswith("GB")).trigger()
    type_into(window, "kv_heads", "8")
    type_into(window, "count", "2")
    assert figure(window) == "1.07 GB"
    type_into(window, "tokens", "8k")
    assert figure(window) == "2.15 GB"  # 2 × 32 × 8 × 128 × 8,192 × 2 × 2 bytes
    assert window.isWindowModified()
    press(window, "s")
    assert (window.windowTitle(), window.isWindowModified()) == ("chat.kvprofile[*] - kvgui", False)
    press(window, "n")
    assert window.close()

    window = start()
    assert window.document.scenario.workload.context == 4096
    press(window, "o")
    assert window.document.scenario.workload.context == 8192
    assert figure(window) == "2.15 GB"


def test_an_untitled_scenario_comes_back_without_a_question(start, type_into):
    window = start()
    type_into(window, "count", "4")
    assert window.close()
    assert figure(start()) == "8 GiB"


@pytest.mark.parametrize(("answer", "batch"), [(Button.Save, 4), (Button.Discard, 1)])
def test_quitting_asks_about_a_named_profile(start, path, answers, type_into, answer, batch):
    window = start()
    window.files.save()
    type_into(window, "count", "4")
    answers += [Button.Cancel, answer]
    assert not window.close()
    assert window.close()
    assert load_profile(path).scenario.workload.batch == batch
    assert start().file.state == (load_profile(path), load_profile(path), path)


def test_a_profile_that_failed_to_load_is_not_the_target_of_save(window, path, tmp_path, type_into):
    damaged = tmp_path / "damaged.kvprofile"
    damaged.write_text("{")
    type_into(window, "count", "4")
    window.files.open(damaged)
    assert message(window).startswith("damaged.kvprofile is damaged")
    window.files.save()
    assert damaged.read_text() == "{"
    assert load_profile(path).scenario.workload.batch == 4


def test_save_asks_before_replacing_what_another_copy_saved(start, path, answers, type_into):
    first, second = start(), start()
    first.files.save()
    second.files.open(path)
    type_into(second, "count", "4")
    second.files.save()
    answers.append(Button.No)
    assert not first.files.save()
    assert load_profile(path).scenario.workload.batch == 4


def test_undo_and_redo_keys_work_from_inside_a_field(window, type_into, press):
    type_into(window, "count", "4")
    press(window, "z")
    assert (figure(window), window.isWindowModified()) == ("2 GiB", False)
    press(window, "y")
    assert figure(window) == "8 GiB"


def test_paste_in_a_number_field_takes_a_config_or_a_number(qtbot, window, press):
    field = window.findChild(QWidget, "count")
    field.setFocus()
    QApplication.clipboard().setText(CONFIG)
    press(window, "v")
    qtbot.waitUntil(lambda: window.document.estimate.kv_bytes == CONFIG_KV_BYTES)
    QApplication.clipboard().setText("3")
    press(window, "a")
    press(window, "v")
    qtbot.keyClick(field, Qt.Key.Key_Return)
    assert window.document.estimate.kv_bytes == 3 * CONFIG_KV_BYTES


@pytest.mark.parametrize("dropped", ["file", "folder", "text"])
def test_drops_open_a_model(qtbot, window, tmp_path, dropped):
    (config := tmp_path / "config.json").write_text(CONFIG)
    data = QMimeData()
    if dropped == "text":
        data.setText(CONFIG)
    else:
        data.setUrls([QUrl.fromLocalFile(config if dropped == "file" else tmp_path)])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for event in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(window, event(QPointF(9, 9), *how))
    qtbot.waitUntil(lambda: window.document.estimate.kv_bytes == CONFIG_KV_BYTES)
    assert not any(field.acceptDrops() for field in window.findChildren(QLineEdit))


def test_finder_opens_a_profile(window, path):
    window.files.save()
    window.files.new()
    assert FinderOpener(window).eventFilter(QApplication.instance(), QFileOpenEvent(str(path)))
    assert window.file.path == path


def test_a_slow_read_can_be_cancelled(qtbot, window, tmp_path, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(importing, "read_file", lambda *_: release.wait(10))
    window.files.open(tmp_path / "slow.gguf")
    qtbot.waitUntil(window.strip.isVisible)
    assert window.strip.label.text() == "Reading slow.gguf…"
    window.strip.button.click()
    release.set()
    assert not window.files.runner.busy and not window.strip.isVisible()


@pytest.mark.parametrize("tab", ["Compare", "Traffic"])
def test_an_example_of_a_tab_opens_on_it(window, tab):
    window.files.open_example(next(path for title, path in examples().items() if title.startswith(tab)))
    assert window.results.tabs.tabText(window.results.tabs.currentIndex()) == tab


def test_a_first_window_leaves_room_for_its_title_bar(qtbot, monkeypatch):
    monkeypatch.setattr("PySide6.QtGui.QScreen.availableSize", lambda _screen: QSize(1280, 720))
    qtbot.addWidget(window := MainWindow(Preferences(persistent=False), autosave=False))
    assert 660 < window.height() <= 720 - 32  # the title bar of Windows 11


def test_a_llama_cpp_example_leaves_its_model_in_sight(window, qtbot):
    window.resize(1280, 600)
    window.files.open_example(next(path for title, path in examples().items() if title.startswith("Experts")))
    qtbot.wait(20)
    assert window.form.verticalScrollBar().maximum() > 0 == window.form.verticalScrollBar().value()


def test_examples_open_untitled(window, path):
    window.files.save()
    for example in [path, *examples().values()]:
        window.files.open_example(example)
        assert window.file.state == (load_profile(example), load_profile(example), None)


def test_a_fault_is_shown_once_and_logged_and_the_work_survives(qtbot, window, type_into):
    type_into(window, "count", "4")
    handler = CrashHandler(window)
    for _ in range(2):
        handler(ValueError, ValueError("<b>broken"), None)
    qtbot.waitUntil(window.strip.isVisible)
    assert "Your work is kept" in (text := message(window)) and str(log_folder()) in text
    assert (log_folder() / "kvgui.log").read_text().count("ValueError: <b>broken") == 2
    assert figure(window) == "8 GiB"
