from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QWidget

from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import pasted
from tests.scenarios import scenario


def test_a_16_gb_card_and_64_gb_of_ram_run_a_35b_model_on_ollama(qtbot, window):
    def named(name):
        return window.findChild(QWidget, name)

    def enter(name, text):
        field = named(name)
        field.setFocus()
        qtbot.keyClick(field, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        for character in text:
            qtbot.keyClick(QApplication.activePopupWidget() or field, character)
        qtbot.keyClick(QApplication.activePopupWidget() or field, Qt.Key.Key_Return)

    named("engine").setCurrentText("Ollama")
    enter("gpu", "4070 ti super")
    enter("host_ram_bytes", "64")
    enter("model", "qwen3.6 35b")
    enter("tokens", "32k")

    estimate = window.document.estimate
    assert (estimate.model.name, estimate.scenario.weight_precision) == ("Qwen3.6 35B-A3B", "Q4_K_M")
    assert "Runs on RTX 4070 Ti SUPER" in named("headline").text()
    assert "experts" in estimate.usage.in_ram and not estimate.unverified

    named("copy_command").click()
    command = QApplication.clipboard().text()
    assert "ollama run" in command and "32768" in command
    elsewhere = replace(scenario(), hardware=estimate.scenario.hardware)
    again = Estimate(pasted(elsewhere, command).scenario)
    assert (again.kv_bytes, again.usage.in_ram) == (estimate.kv_bytes, estimate.usage.in_ram)
