import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QWidget

from kvgui.domain.units import Units
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.reports.answer import answer_of
from kvgui.reports.as_text import as_text
from kvgui.views import dialogs

CONTROL = Qt.KeyboardModifier.ControlModifier
COMMAND = "vllm serve meta-llama/Llama-3.1-8B-Instruct \\\n  -tp 4 --max-model-len=8192"


def named(window, name):
    return window.findChild(QWidget, name)


@pytest.fixture
def paste(qtbot, window):
    def paste(text):
        QApplication.clipboard().setText(text)
        named(window, "tokens").setFocus()
        qtbot.keyClick(window.focusWidget(), Qt.Key.Key_V, CONTROL)

    return paste


def test_a_pasted_command_fills_the_form_in_one_step(window, paste):
    before = window.document.scenario
    assert not window.results.command_bar.isVisible()
    paste(COMMAND)
    assert window.document.scenario.hardware.count == 4
    assert "Took the settings" in window.strip.label.text() and window.strip.isVisible()
    assert "for 8,192 tokens per request" in named(window, "log_line").text()
    window.document.undo()
    assert window.document.scenario == before and not window.results.command_bar.isVisible()


def test_a_dropped_command_does_too(qtbot, window):
    data = QMimeData()
    data.setText(COMMAND)
    rest = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(window, QDragEnterEvent(QPointF(9, 9), *rest))
    QApplication.sendEvent(window, QDropEvent(QPointF(9, 9), *rest))
    qtbot.waitUntil(lambda: window.document.scenario.engine == "vllm")


def test_copy_takes_the_whole_command_that_the_reports_print(window, paste):
    paste(COMMAND + " --enforce-eager --max-num-seqs 7 --max-num-batched-tokens 4096 --block-size 32")
    named(window, "copy_command").click()
    copied, estimate = QApplication.clipboard().text(), window.document.estimate
    assert "--block-size 32" in copied and named(window, "copy_command").text() == "Copied"
    assert answer_of(estimate).command == copied and copied in as_text(estimate, Units.BINARY)
    named(window, "command").setFocus()
    assert named(window, "command").toPlainText() == copied


def test_the_paste_button_refuses_other_text(window, paste, monkeypatch):
    paste(COMMAND)
    before, errors = window.document.scenario, []
    monkeypatch.setattr(dialogs, "show_error", lambda _, text: errors.append(text))
    QApplication.clipboard().setText("ls -l")
    named(window, "paste_command").click()
    assert "not a launch command" in errors[0] and window.document.scenario == before


def test_needed_stands_apart_from_preallocated(window, paste):
    paste("vllm serve meta-llama/Llama-3.1-8B --max-model-len 4096 --kv-cache-memory-bytes 2147483648")
    assert "needs 512 MiB of the 2 GiB of cache preallocated" in named(window, "reason").text()
    # 2 GiB less 512 MiB and the null block of 8 MiB.
    assert "1.49 GiB preallocated, unused" in window.results.bars.accessibleDescription()


def test_advanced_scrolls_into_view_and_edits(qtbot, window, paste):
    paste(COMMAND + " --no-such-flag")
    named(window, "advanced").click()
    share, caching = named(window, "gpu_memory_utilization"), named(window, "enable_prefix_caching")
    qtbot.waitUntil(lambda: not named(window, "max_num_seqs").visibleRegion().isEmpty())
    assert not share.visibleRegion().isEmpty() and "--gpu-memory-utilization" in share.toolTip()
    qtbot.keyClick(share, Qt.Key.Key_Up)
    qtbot.keyClick(share, Qt.Key.Key_Down)
    qtbot.keyClick(named(window, "cpu_offload_gb"), Qt.Key.Key_Up)
    caching.setCurrentText("Off")
    settings = window.document.scenario.settings_of(VllmSettings)
    assert (settings.gpu_memory_utilization, settings.cpu_offload_gb) == (0.99, 1)
    assert settings.enable_prefix_caching is False
    caching.setCurrentText("model’s default")
    assert window.document.scenario.settings_of(VllmSettings).enable_prefix_caching is None
    flags = named(window, "unmodelled_flags")
    assert flags.text() == "--no-such-flag" and window.document.estimate.unverified
    flags.selectAll()
    qtbot.keyClick(flags, Qt.Key.Key_Delete)
    assert not window.document.scenario.settings_of(VllmSettings).unmodelled_flags


def test_switching_engines_keeps_the_model_and_workload(window, paste):
    paste(COMMAND)
    before, box = window.document.scenario, named(window, "engine")
    for index in range(box.count()):
        box.setCurrentIndex(index)
        assert (window.document.scenario.model, window.document.scenario.workload) == (
            before.model,
            before.workload,
        )
