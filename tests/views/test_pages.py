import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from kvgui.domain.hardware import Cards, Hardware
from kvgui.domain.stores import Part
from kvgui.domain.workload import Workload
from kvgui.engines.registry import switch_engine
from kvgui.storage.gpus import find_gpu
from kvgui.views import first_launch
from tests.scenarios import scenario


def text(window, name):
    return window.results.findChild(QLabel, name).text()


def page_title(window):
    return window.results.tabs.tabText(window.results.tabs.currentIndex())


def test_each_page_has_a_shortcut(qtbot, window):
    for key, title in zip("54321", ("Traffic", "Compare", "GPUs", "Models", "Fit"), strict=True):
        qtbot.keyClick(window, key, Qt.KeyboardModifier.ControlModifier)
        assert page_title(window) == title


def test_away_from_fit_the_verdict_is_one_line_and_fit_catches_up(window):
    results = window.results
    results.tabs.show_tab("compare")
    window.document.edit(workload=Workload.uniform(4096, 16))
    assert results.verdict_line.isVisible() and not results.tiles.isVisible()
    assert results.verdict_line.headline.text() == "Does not fit on RTX 4090"
    results.tabs.show_tab("breakdown")
    assert (page_title(window), text(window, "figure_0")) == ("Fit", "32 GiB")


def test_first_launch_shows_the_formula_with_its_numbers(window):
    assert window.results.formula.isVisible()
    assert (
        text(window, "formula")
        == "2 × 32 layers × 32 KV heads × 128 wide × 4,096 tokens × 2 B (FP16) = 2 GiB"
    )


@pytest.mark.parametrize(("point", "title"), [("computer", "Models"), ("server", "GPUs"), ("dismiss", "Fit")])
def test_starting_points_go_away_once_used(qtbot, start, monkeypatch, point, title):
    monkeypatch.setattr(first_launch, "probe", lambda: Hardware.of(find_gpu("rtx 3090")))
    window = start()
    before, points = window.document.scenario, window.results.starting_points
    assert points.isVisible()
    getattr(points, point).click()
    qtbot.waitUntil(lambda: page_title(window) == title)
    window.document.undo()
    window.results.tabs.show_tab("fit")
    assert window.document.scenario == before and not points.isVisible()
    assert not start().results.starting_points.isVisible()


def test_weights_that_are_too_large_leave_no_zeros_and_no_slab(window):
    window.document.apply(scenario("llama-3.1-70b", engine="vllm"))
    names = [window.results.findChild(QLabel, f"figure_{index}").accessibleName() for index in range(4)]
    assert names[1].startswith("Too large by: ")
    assert names[2] == "Weights alone: 131 GiB"  # 70.55 billion parameters of 2 bytes
    assert window.results.details.widget(0).page.legend.parts == [Part.FULL]


def test_the_cache_is_given_in_all_and_per_gpu(window):
    window.document.apply(scenario("llama-3.1-70b", 8192, 32, "h100", 4))  # 320 KiB a token
    assert window.results.findChild(QLabel, "figure_0").accessibleName() == "KV cache in all: 80 GiB"
    assert text(window, "detail_0").startswith("20 GiB per GPU")


@pytest.mark.parametrize("size", [(1280, 720), (900, 560)])
def test_a_headline_with_two_cards_is_whole(qtbot, window, size):
    window.resize(*size)
    cards = Hardware((Cards(find_gpu("rtx 5060 ti 16gb")), Cards(find_gpu("rtx 3060 12gb"))))
    window.document.apply(switch_engine(replace(scenario("llama-3.1-70b"), hardware=cards), "ollama"))
    qtbot.wait(20)
    label = window.results.findChild(QLabel, "headline")
    needed = label.fontMetrics().boundingRect(label.rect(), Qt.TextFlag.TextWordWrap, label.text())
    assert label.text().endswith("in RAM") and needed.height() <= label.height()
