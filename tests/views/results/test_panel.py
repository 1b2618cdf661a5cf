import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QLabel

from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS
from kvgui.domain.model import Layer
from kvgui.domain.scenario import Profile
from kvgui.domain.stores import Part
from kvgui.domain.units import GIB, Units
from kvgui.domain.usage import GPU, HOST, Device, Usage, Verdict
from kvgui.domain.workload import Workload
from kvgui.planning.limits import Axis
from kvgui.storage.defaults import default_scenario
from kvgui.viewmodels.document import Document
from kvgui.views.results.memory_bars import shown_devices
from kvgui.views.results.panel import Results
from kvgui.views.results.ticks import count_ticks, decimal_ticks, size_ticks
from kvgui.views.results.verdict import VerdictIcon
from kvgui.views.theme import apply_theme, part_colour
from tests.scenarios import scenario


@pytest.fixture
def document():
    return Document(Profile(default_scenario()))


@pytest.fixture
def results(qtbot, document):
    results = Results(document)
    qtbot.addWidget(results)
    results.resize(920, 690)
    with qtbot.waitExposed(results):
        results.show()
    return results


def text(results, name):
    return results.findChild(QLabel, name).text()


def page(results, index=0):
    results.details.setCurrentIndex(index)
    return results.details.widget(index).page


def click(qtbot, plot, point):
    qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=point)


def test_figures_follow_edits_and_units(results, document):
    assert (text(results, "headline"), text(results, "figure_0")) == ("Fits on RTX 4090", "2 GiB")
    document.edit(workload=Workload.uniform(4096, 16))
    document.set_units(Units.DECIMAL)
    assert (text(results, "headline"), text(results, "figure_0")) == ("Does not fit on RTX 4090", "34.4 GB")


def test_a_hidden_tab_does_no_work_and_catches_up(results, document):
    assert results.details.widget(1).page is None
    breakdown = page(results, 1).text
    page(results, 0)
    document.edit(workload=Workload.uniform(4096, 4))
    assert "2,147,483,648 B" in breakdown.toPlainText()
    page(results, 1)
    assert "8,589,934,592 B" in breakdown.toPlainText()


def test_doubts_are_shown_as_text(results, document):
    banner = results.findChild(QLabel, "unverified")
    assert not banner.isVisible()
    document.edit(model=replace(document.scenario.model, doubts=("<b>odd</b> & co",)))
    assert banner.isVisible() and banner.textFormat() is Qt.TextFormat.PlainText
    assert "<b>odd</b> & co" in page(results, 1).text.toPlainText()


def test_a_low_window_leaves_its_height_to_the_chart(results, document, qtbot):
    document.apply(scenario("llama-3.1-70b", 4096, 1, "h100", 8, engine="llama.cpp"))
    detail = results.findChild(QLabel, "detail_0")
    results.resize(920, 540)
    qtbot.wait(20)
    assert results.details.height() >= 170 and detail.isHidden()
    assert detail.text() in detail.parent().toolTip()
    results.resize(920, 690)
    assert detail.isVisible() and len(results.bars.devices) == 4


def test_the_whisker_is_put_into_words(results):
    assert "total may be " in results.bars.accessibleDescription()


@pytest.mark.parametrize("height", [540, 690])
def test_a_remark_moves_nothing(results, document, qapp, qtbot, height):
    results.resize(920, height)
    qtbot.wait(20)
    before = results.details.geometry()
    document.edit(workload=Workload.uniform(8192, 1))
    qapp.processEvents()
    assert "beyond the model’s limit" in text(results, "remarks")
    assert results.details.geometry() == before


@pytest.mark.parametrize(
    ("axis", "value", "expected"), [("Context", 2048, (2048, 1)), ("Batch", 3, (4096, 3))]
)
def test_clicking_sets_the_value(results, document, qtbot, axis, value, expected):
    chart = page(results)
    chart.selector.setCurrentText(axis)
    click(qtbot, chart.plot, chart.plot.guides.point(value, GIB).toPoint())
    assert document.scenario.workload == Workload.uniform(*expected)


def test_the_limit_says_what_sets_it(results, document):
    plot = page(results).plot
    assert plot.guides.limit_caption == "Model’s limit: 4,096 tokens"
    document.edit(hardware=replace(document.scenario.hardware, cache_budget_bytes=GIB))
    assert plot.guides.limit_caption == "Fits up to 2,048 tokens"  # at 512 KiB each
    assert (Part.FULL, "Full-attention cache", "512 MiB") in plot.guides.readout(1024)
    document.edit(hardware=replace(document.scenario.hardware.with_vram(GIB), cache_budget_bytes=None))
    assert plot.guides.limit_caption == "Not even one token fits"


@pytest.mark.parametrize("axis", list(Axis))
def test_a_click_stays_within_the_declared_range(results, document, qtbot, axis):
    largest = Workload.uniform(MAX_TOKENS, MAX_SEQUENCES)
    document.edit(workload=largest)
    chart = page(results)
    chart.selector.setCurrentText(axis)
    click(qtbot, chart.plot, QPoint(chart.plot.width() - 3, 60))
    results.grab()
    assert chart.plot.hovered == axis.value_of(largest)
    assert document.scenario.workload == largest


def test_a_model_without_a_cache_has_no_cache_band(results, document):
    document.edit(model=document.scenario.model.with_layers([Layer()]))
    results.grab()
    assert page(results).legend.parts == [Part.WEIGHTS, Part.RUNTIME]


def test_bands_lie_where_the_axes_say_in_either_theme(results, qapp):
    plot = page(results).plot
    for theme in ("dark", "light"):
        apply_theme(qapp, theme)
        qapp.processEvents()
        image = plot.grab().toImage()
        # Weights end at 12.55 GiB and the runtime at 14.05; 3,072 tokens add 1.5.
        for gib, part in ((12.2, Part.WEIGHTS), (13.3, Part.RUNTIME), (15.2, Part.FULL)):
            point = plot.guides.point(3072, gib * GIB).toPoint()
            assert image.pixelColor(point) == part_colour(part, qapp.palette())


def test_each_verdict_has_its_own_icon(qtbot):
    icon, images = VerdictIcon(), set()
    qtbot.addWidget(icon)
    for verdict in Verdict:
        icon.present(verdict)
        mask = icon.grab().toImage().createHeuristicMask()
        images.add(tuple(mask.pixelIndex(x, y) for x in range(40) for y in range(40)))
    assert len(images) == len(Verdict)


def test_the_tightest_device_is_always_shown():
    devices = [Device(GPU, (9 - index) * GIB, [], index) for index in range(6)]
    assert [device.first for device in shown_devices(Usage(devices))] == [0, 1, 2, 5]


def test_the_fullest_card_is_shown_even_if_the_host_is_tighter():
    devices = [*(Device(GPU, (9 - index) * GIB, [], index) for index in range(6)), Device(HOST, GIB, [])]
    assert [device.name for device in shown_devices(Usage(devices), 2)] == ["GPU 5", "Host RAM"]


def test_the_bars_say_when_they_leave_cards_out(results, document):
    document.apply(scenario("gemma-4-31b", gpus=8, engine="llama.cpp"))
    assert results.bars.accessibleDescription().splitlines()[-1].startswith("Not shown: 5 GPUs.")
    document.apply(scenario(gpus=8))
    assert "Not shown" not in results.bars.accessibleDescription()


def test_ticks_are_round():
    assert list(count_ticks(Axis.CONTEXT, 2**21, 4).values()) == ["1", "512k", "1M", "1.5M", "2M"]
    assert list(decimal_ticks(29_882, 4).values()) == ["0", "10,000", "20,000"]
    assert list(decimal_ticks(2, 8)) == [0, 1, 2]
    assert list(count_ticks(Axis.CONTEXT, 16384, 4).values()) == ["1", "4k", "8k", "12k", "16k"]
    assert list(size_ticks(26 * GIB, Units.BINARY, 3).values()) == ["0", "10 GiB", "20 GiB"]


@given(st.integers(1, 2**90), st.sampled_from(Units), st.integers(3, 12))
def test_size_ticks_are_few_and_distinct(top_bytes, units, most):
    labels = list(size_ticks(top_bytes, units, most).values())
    assert 2 <= len(set(labels)) == len(labels) <= most + 1
