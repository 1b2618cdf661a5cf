import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from kvgui.domain.layer_groups import composition
from kvgui.domain.stores import CACHE_PARTS
from kvgui.engines.registry import ENGINES, switch_engine
from kvgui.storage.presets import preset
from kvgui.views.labels import ElidedLabel


@pytest.fixture
def find(window, qtbot):
    """With Llama 3.1 8B's layer groups open."""
    window.document.edit(model=preset("llama-3.1-8b"))
    qtbot.mouseClick(window.findChild(QWidget, "layer_strip"), Qt.MouseButton.LeftButton)
    qtbot.waitUntil(window.findChild(QDialog).isActiveWindow)
    return lambda name: window.findChild(QWidget, name)


def test_three_actions_make_three_layers_in_four_slide_and_two_undo_it(window, qtbot, find):
    find("add_sliding").click()
    assert find("group_1_count").hasFocus()
    qtbot.keyClicks(find("group_1_count"), "24")
    assert window.document.estimate.kv_bytes == 2 * 8 * 128 * 2 * (24 * 1024 + 8 * 4096)
    assert "24 layers keep only the latest 1,024 tokens" in find("textbook").text()
    assert find("layer_strip").tooltip_at(0) == "Layer 1 of 32: Sliding attention, 1,024 tokens"
    assert "8 × Full attention" in find("layer_strip").accessibleDescription()
    for _ in range(2):
        qtbot.keyClick(find("group_0_count"), Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert window.document.scenario.model == preset("llama-3.1-8b")
    assert not find("group_1_count").isVisible()


def test_a_row_stays_while_it_passes_through_another_rows_numbers(window, qtbot, find):
    find("add_full").click()
    find("group_1_heads").selectAll()
    qtbot.keyClicks(find("group_1_heads"), "80")
    assert {s.heads: n for s, n in window.document.scenario.model.store_counts.items()} == {8: 16, 80: 16}
    find("keep_depth").click()
    find("remove_group_0").click()
    assert {s.heads: n for s, n in window.document.scenario.model.store_counts.items()} == {80: 16}


def test_undo_removes_a_new_group_in_which_nonsense_was_typed(window, qtbot, find):
    find("add_sliding").click()
    qtbot.keyClicks(find("group_1_count"), "x")
    window.document.undo()
    assert window.document.scenario.model == preset("llama-3.1-8b")


def test_the_chart_can_show_the_cache_alone(window):
    window.document.edit(model=preset("deepseek-v4-flash"))
    chart = window.results.details.currentWidget().page
    chart.subject.setCurrentIndex(1)
    assert len(chart.plot.bands) == 4
    assert set(chart.plot.bands) <= CACHE_PARTS


def test_a_narrow_tile_words_its_caption_more_briefly(window, qtbot):
    window.document.edit(model=preset("gemma-4-e2b"))
    window.resize(window.minimumSizeHint())
    caption = window.findChild(ElidedLabel, "detail_2")
    qtbot.waitUntil(lambda: QLabel.text(caption) == "model’s limit")


@pytest.mark.parametrize("engine", ENGINES)
def test_recurrent_layers_keep_a_state_in_place_of_a_cache(window, qtbot, find, engine):
    window.document.apply(switch_engine(window.document.scenario, engine))
    find("add_recurrent").click()
    qtbot.keyClicks(find("group_1_count"), "24")
    find("group_1_state_elements").selectAll()
    qtbot.keyClicks(find("group_1_state_elements"), "65536")
    assert composition(window.document.scenario.model) == "24 recurrent + 8 full"
    window.document.apply(switch_engine(window.document.scenario, "formula"))
    state_bytes = 65536 * 4 + 8192 * 4 * 2  # in FP32, and four steps of the convolution in BF16
    assert window.document.estimate.kv_bytes == 8 * 2 * 8 * 128 * 2 * 4096
    assert window.document.estimate.state_bytes == 24 * state_bytes
