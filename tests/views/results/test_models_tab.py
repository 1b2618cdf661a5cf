import pytest
from PySide6.QtCore import Qt

from kvgui.reports.models import CONTEXT, MODEL, SPEED
from kvgui.viewmodels.jobs import is_working
from tests.scenarios import scenario

ASKED = scenario("llama-2-7b", 8192, 1, engine="llama.cpp")


def settle(qtbot, page):
    qtbot.waitUntil(lambda: not is_working(page), timeout=20_000)


@pytest.fixture
def page(qtbot, window):
    window.document.apply(ASKED)
    window.results.tabs.show_tab("models")
    page = window.results.tabs.currentWidget().page
    settle(qtbot, page)
    return page


def click(qtbot, page, row):
    index = page.rows.index(row, MODEL)
    page.table.scrollTo(index)
    qtbot.mouseClick(
        page.table.viewport(), Qt.MouseButton.LeftButton, pos=page.table.visualRect(index).center()
    )


def test_a_click_gives_the_answer_that_the_row_showed(qtbot, page):
    rows = list(page.models.rows)
    for row in (0, 1, 7, 40, page.models.running - 1):
        click(qtbot, page, row)
        settle(qtbot, page)
        estimate, found = page.document.estimate, rows[row]
        assert page.models.rows == rows  # nothing was worked out again
        assert estimate.usage.verdict is found.trial.usage.verdict
        assert estimate.speed.tokens_per_s == found.speed.tokens_per_s
        assert page.rows.index(row, CONTEXT).data() == f"{estimate.max_context:,}"
        assert page.rows.index(row, MODEL).data().endswith("✓")


def test_a_model_that_does_not_run_says_why_and_takes_no_click(qtbot, page):
    qtbot.keyClicks(page.filter, "llama 2 13b")
    assert page.models.rows[0].obstacle == "Takes at most 4,096 tokens"
    click(qtbot, page, 0)
    assert page.document.scenario == ASKED


def test_least_speed_and_sorting(qtbot, page):
    page.least_speed.setValue(200)
    for column in range(page.rows.columnCount()):
        page.table.horizontalHeader().setSortIndicator(column, Qt.SortOrder.DescendingOrder)
        settle(qtbot, page)
        if column in (SPEED, CONTEXT):
            rows = page.models.rows
            figures = [row.speed.tokens_per_s if column == SPEED else row.max_context for row in rows]
            assert figures == sorted(figures, reverse=True) and figures[-1] >= 200


def test_stale_rows_take_no_click_and_leaving_cancels(qtbot, page, window):
    page.document.apply(edited := scenario("llama-2-7b", 2048, 1, engine="llama.cpp"))
    click(qtbot, page, 0)
    assert page.document.scenario == edited
    window.results.tabs.show_tab("chart")
    assert not is_working(page)
    window.results.tabs.show_tab("models")
    settle(qtbot, page)
    assert page.models.complete and page.models.rows[0].trial.scenario.workload.context == 2048
