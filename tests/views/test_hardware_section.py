from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from kvgui.views.results.memory_bars import MemoryBars


def choose(qtbot, window, box_name, words):
    box = window.findChild(QWidget, box_name)
    box.lineEdit().selectAll()
    qtbot.keyClicks(box.lineEdit(), words)
    qtbot.keyClick(box, Qt.Key.Key_Return)


def test_another_card_gets_its_own_bar(qtbot, window):
    window.findChild(QWidget, "add_gpu").click()
    choose(qtbot, window, "gpu_1", "rtx 5060")
    choose(qtbot, window, "gpu", "3090")
    assert window.document.scenario.hardware.label == "RTX 3090 + RTX 5060"
    bars = window.findChild(MemoryBars)
    qtbot.waitUntil(lambda: [device.card_name for device in bars.devices] == ["RTX 3090", "RTX 5060"])
    window.findChild(QWidget, "remove_gpu_1").click()
    assert window.document.scenario.hardware.label == "RTX 3090"


def test_a_mac_is_a_chip_and_then_its_memory(qtbot, window):
    window.findChild(QWidget, "add_gpu").click()
    choose(qtbot, window, "gpu", "m4 max")
    memory = window.findChild(QWidget, "mac_memory")
    memory.setCurrentIndex(memory.findText("64 GB"))
    assert window.document.scenario.hardware.label == "Apple M4 Max 64GB"
