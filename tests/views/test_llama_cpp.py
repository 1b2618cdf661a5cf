import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from kvgui.domain.hardware import Hardware
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.units import GIB, Units
from kvgui.readers.this_computer import hardware_of
from kvgui.reports.summary import key_figures
from kvgui.storage.gpus import find_gpu
from kvgui.storage.presets import preset
from kvgui.viewmodels.importing import read_file
from kvgui.views.form import hardware_section
from kvgui.views.results.quantizations import Quantizations
from tests.readers.model_files import GGUF, isolate_stores, write, write_ollama


@pytest.fixture
def laptop(window):
    hardware = Hardware.of(find_gpu("4060 laptop"))
    model = preset("qwen3-30b-a3b")
    window.document.edit(engine="llama.cpp", model=model, weight_precision="Q4_K_M", hardware=hardware)
    return window


@pytest.mark.parametrize("name", ["n_gpu_layers", "n_cpu_moe"])
def test_fit_is_one_undoable_step(laptop, name):
    document, before = laptop.document, laptop.document.scenario
    assert not document.estimate.usage.fits
    laptop.findChild(QWidget, f"fit_{name}").click()
    assert document.estimate.usage.fits
    assert 0 < laptop.findChild(QWidget, name).value() < 48
    document.undo()
    assert document.scenario == before


def test_fit_says_when_nothing_does(qtbot, laptop):
    qtbot.keyClicks(laptop.findChild(QWidget, "host_ram_bytes"), "2")
    laptop.findChild(QWidget, "fit_n_gpu_layers").click()
    assert "No number of GPU layers fits" in laptop.findChild(QWidget, "n_gpu_layers").problem
    assert laptop.document.scenario.hardware.host.ram_bytes == 2 * GIB


def test_bars_and_fields_follow_the_hardware_and_model(laptop):
    card, host = laptop.results.bars.accessibleDescription().splitlines()
    assert card.endswith("Does not fit.")
    assert host.endswith("Fits.")
    laptop.document.edit(hardware=Hardware.of(find_gpu("m3 pro")), model=preset("gemma-3-27b"))
    assert laptop.results.bars.accessibleDescription().startswith("Unified memory: ")
    assert not any(laptop.findChild(QWidget, name).isVisible() for name in ("host_ram_bytes", "n_cpu_moe"))


def test_a_click_chooses_a_quantization(qtbot, laptop):
    tabs = laptop.results.details
    tabs.setCurrentIndex(index := tabs.count() - 1)
    page = tabs.currentWidget().page
    qtbot.waitUntil(lambda: bool(page.rows))
    assert [row.cells[0] for row in page.rows if row.current] == ["Q4_K_M"]
    point = page.table.visualItemRect(page.table.topLevelItem(0)).center()
    qtbot.mouseClick(page.table.viewport(), Qt.MouseButton.LeftButton, pos=point)
    assert laptop.document.scenario.weight_precision == "Q8_0"
    laptop.document.edit(engine="formula")
    assert not tabs.isTabVisible(index)
    assert tabs.currentIndex() != index


def test_a_file_brings_its_app(laptop, private_home, monkeypatch):
    isolate_stores(monkeypatch, private_home)
    laptop.document.edit(engine="vllm")
    files = {
        ("ollama", 6000): write_ollama(
            private_home / "ollama", "a", "1b", model=GGUF, params=b'{"num_ctx":6000}'
        ),
        ("lm-studio", 4096): write(private_home / ".lmstudio/models/acme/a/a.gguf", GGUF),
        ("llama.cpp", 4096): write(private_home / "a.gguf", GGUF),
    }
    for expected, path in files.items():
        opened = read_file(path)(laptop.document.scenario)
        assert opened.weight_precision == PUBLISHED
        assert (opened.engine, opened.workload.context) == expected


def test_lm_studio_gets_a_command(laptop):
    laptop.document.edit(engine="lm-studio")
    command = laptop.results.command_bar.line.command
    assert command == "lms load qwen3-30b-a3b@q4_k_m --context-length 4096 --gpu max"


def test_this_computer_without_a_gpu(qtbot, window, monkeypatch):
    monkeypatch.setattr(hardware_section, "probe", lambda: hardware_of([], 16 * GIB))
    window.findChild(QWidget, "gpu").activated.emit(0)
    qtbot.waitUntil(lambda: window.document.scenario.engine == "llama.cpp")
    assert "--n-gpu-layers 0" in window.results.command_bar.line.command
    assert "CPU only" in window.findChild(QWidget, "headline").text()
    ram = window.findChild(QWidget, "host_ram_bytes")
    ram.selectAll()
    qtbot.keyClicks(ram, "8")
    assert [device.budget_bytes for device in window.document.estimate.usage.devices] == [8 * GIB]


def test_a_cache_partly_in_ram_is_not_said_to_be_on_the_gpus(laptop):
    laptop.document.edit(hardware=Hardware.of(find_gpu("4060 laptop"), 2))
    laptop.findChild(QWidget, "fit_n_gpu_layers").click()
    assert "on GPUs and host" in repr(key_figures(laptop.document.estimate, Units.BINARY))


def test_cpu_only_can_be_chosen_and_says_that_its_ram_is_assumed(window):
    box = window.findChild(QWidget, "gpu")
    box.showPopup()
    box.hidePopup()
    box.activated.emit(box.count() - 1)
    assert window.document.scenario.engine == "llama.cpp"
    assert window.findChild(QWidget, "headline").text() == "Fits on CPU only"
    assert "of 32 GiB assumed" in window.findChild(QWidget, "reason").text()


def test_a_narrow_headline_still_says_what_is_in_ram(qtbot, laptop):
    laptop.resize(900, 560)
    laptop.document.edit(engine="ollama")
    headline = laptop.findChild(QWidget, "headline")
    qtbot.waitUntil(lambda: headline.fontMetrics().horizontalAdvance(headline.text()) < headline.width())
    assert QLabel.text(headline).endswith("in RAM")


def test_a_narrow_quantizations_tab_shows_its_verdicts_whole(qtbot, laptop):
    laptop.document.edit(engine="ollama")
    page = Quantizations(laptop.document)
    qtbot.addWidget(page)
    page.setFixedWidth(420)
    page.show()
    page.refresh()
    qtbot.waitUntil(lambda: bool(page.rows))
    qtbot.waitUntil(lambda: page.table.columnWidth(3) >= page.table.sizeHintForColumn(3))
