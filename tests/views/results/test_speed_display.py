import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QToolButton, QWidget

from kvgui.domain.scenario import Profile
from kvgui.reports.speed import speed_words
from kvgui.viewmodels.document import Document
from kvgui.views.form.panel import Form
from kvgui.views.results.panel import Results
from tests.scenarios import scenario


@pytest.fixture
def document():
    return Document(Profile(scenario("llama-3.1-8b", 8192, engine="llama.cpp")))


@pytest.fixture
def form(qtbot, document):
    qtbot.addWidget(form := Form(document))
    return {widget.objectName(): widget for widget in form.findChildren(QWidget)} | {"section": form}


def test_the_tile_and_the_chart_agree_and_a_click_sets_the_context(qtbot, document):
    qtbot.addWidget(results := Results(document))
    results.resize(920, 690)
    with qtbot.waitExposed(results):
        results.show()
    chart = results.details.widget(0).page
    chart.subject.setCurrentText("Speed")
    plot, words = chart.speed_plot, speed_words(document.estimate.speed)
    assert results.findChild(QLabel, "figure_3").text() == words
    assert plot.caption == f"8,192 tokens: {words}" and not chart.plot.isVisible()
    rates = [speed.tokens_per_s for speed in plot.speeds.values()]
    assert rates == sorted(rates, reverse=True) and rates[0] > rates[-1]
    plot.grab()
    longest = max(plot.speeds)
    qtbot.mouseClick(plot, Qt.MouseButton.LeftButton, pos=plot.axes.point(longest, 1).toPoint())
    assert document.scenario.workload.context == longest


def test_the_response_outlasts_an_added_length(qtbot, document, form):
    qtbot.keyClicks(form["response_tokens"], "512")
    form["section"].findChild(QToolButton, "mixed_lengths").click()
    form["section"].findChild(QToolButton, "add_length").click()
    assert (len(document.scenario.workload.lengths), document.scenario.workload.response_tokens) == (2, 512)


def test_a_typed_speed_rescales_the_estimate_until_it_is_cleared(qtbot, document, form):
    before, field = document.estimate.speed, form["tokens_per_s"]
    qtbot.keyClicks(field, "37.5")
    assert document.estimate.speed.tokens_per_s == pytest.approx(37.5)
    field.selectAll()
    qtbot.keyClick(field, Qt.Key.Key_Delete)
    assert document.estimate.speed.tokens_per_s == before.tokens_per_s
