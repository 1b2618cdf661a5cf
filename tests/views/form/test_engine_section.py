from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from kvgui.domain.scenario import Adapters
from kvgui.engines.registry import ENGINES, with_settings
from tests.scenarios import scenario


def named(window, name):
    return window.findChild(QWidget, name)


def test_the_release_is_picked_beside_the_engine(window):
    release = named(window, "release")
    assert release.isHidden()
    window.document.apply(scenario(gpu="h100", engine="vllm"))
    assert release.isVisible() and release.currentText() == ENGINES["vllm"].releases[-1]
    release.setCurrentText("0.19")
    assert window.document.estimate.plan.release == "0.19"
    window.document.apply(with_settings(window.document.scenario, release="0.9"))
    assert release.currentText() == "0.9" and window.document.estimate.unverified


def test_a_draft_and_adapters_reach_the_command_and_are_reset(qtbot, window):
    window.document.apply(scenario("qwen3-8b", gpu="h100", engine="vllm"))
    named(window, "advanced").click()
    draft = named(window, "draft")
    draft.activated.emit(draft.findText("Qwen/Qwen3-0.6B"))
    for name, text in (("adapter_count", "4"), ("adapter_rank", "64")):
        named(window, name).selectAll()
        qtbot.keyClicks(named(window, name), text)
        qtbot.keyClick(named(window, name), Qt.Key.Key_Return)
    assert window.document.scenario.adapters == Adapters(4, 64)
    command = window.results.command_bar.line.command
    assert "Qwen/Qwen3-0.6B" in command and "--max-lora-rank 64" in command
    named(window, "reset_settings").click()
    assert window.document.scenario == scenario("qwen3-8b", gpu="h100", engine="vllm")
