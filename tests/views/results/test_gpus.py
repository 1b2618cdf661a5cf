import pytest
from PySide6.QtCore import QPoint, Qt

from kvgui.domain.hardware import Gpu
from kvgui.domain.units import GIB
from kvgui.domain.usage import Verdict
from kvgui.reports.gpu_rows import CARD, COUNT, LAYOUT, MONTH, PRICE, USABLE
from kvgui.storage.library import save_gpu
from kvgui.storage.settings import load_settings
from tests.scenarios import scenario

ASKED = scenario("deepseek-v3", 32768, 64, engine="vllm")


@pytest.fixture
def page(qtbot, window):
    save_gpu(Gpu("<b>Mine</b>", 2000 * GIB, "sm90"))
    window.document.apply(ASKED)
    window.results.tabs.setCurrentIndex(2)
    page = window.results.tabs.currentWidget().page
    qtbot.waitUntil(lambda: page.current, timeout=20_000)
    return page


def click_first_row(qtbot, page):
    page.table.scrollToTop()
    point = page.table.visualItemRect(page.table.item(0, CARD)).center()
    qtbot.mouseClick(page.table.viewport(), Qt.MouseButton.LeftButton, pos=point)


def test_how_many_h100s_for_deepseek_v3(qtbot, page):
    qtbot.keyClicks(page.filter, "h100 80gb")
    assert page.table.rowCount() == 1
    assert page.table.item(0, COUNT).text() == "16"
    assert page.table.item(0, LAYOUT).text().strip() == "TP 8 × PP 2, DCP 8"
    click_first_row(qtbot, page)
    assert page.document.scenario.hardware.label == "16 × H100 80GB HBM3"
    assert page.document.estimate.usage.verdict is Verdict.FITS
    assert page.current and page.table.item(0, CARD).text().endswith("✓")
    page.document.undo()
    assert page.document.scenario == ASKED


def test_it_sorts_by_number_and_enter_applies(qtbot, page):
    counts = [row.scenario.hardware.count for row in page.rows if row.scenario]
    assert counts == sorted(counts) and counts[-1] > 9
    header = page.table.horizontalHeader()
    for _ in range(2):
        point = QPoint(header.sectionViewportPosition(USABLE) + 30, 5)
        qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=point)
    sizes = [row.gpu.memory_bytes for row in page.rows]
    assert sizes == sorted(sizes, reverse=True)
    page.table.setCurrentCell(0, CARD)
    qtbot.keyClick(page.table, Qt.Key.Key_Return)
    assert page.document.scenario.hardware.label == "<b>Mine</b>"


def test_a_stale_row_is_inert(qtbot, page):
    page.document.apply(edited := scenario())
    click_first_row(qtbot, page)
    assert page.document.scenario == edited


def test_a_typed_budget_is_said_to_be_set_aside(page):
    page.document.apply(scenario("deepseek-v3", 32768, 64, budget=GIB, engine="vllm"))
    assert page.current and "without your cache-only budget" in page.caption.text()


def test_it_opens_at_the_current_card(page):
    (item,) = page.table.findItems("RTX 4090", Qt.MatchFlag.MatchExactly)  # unticked: one is too few
    assert page.table.viewport().rect().contains(page.table.visualItemRect(item))


def test_the_tick_goes_when_the_count_is_changed(qtbot, page):
    qtbot.keyClicks(page.filter, "h100 80gb")
    click_first_row(qtbot, page)
    page.document.edit(hardware=page.document.scenario.hardware.with_count(32))
    assert page.table.item(0, CARD).text() == "H100 80GB HBM3"


def type_price(qtbot, page, text, key=Qt.Key.Key_Return):
    point = page.table.visualItemRect(page.table.item(0, PRICE)).center()
    qtbot.mouseClick(page.table.viewport(), Qt.MouseButton.LeftButton, pos=point)
    page.table.price_field.clear()
    qtbot.keyClicks(page.table.price_field, text)
    qtbot.keyClick(page.table.price_field, key)


def test_a_typed_price_is_remembered_and_chooses_nothing(qtbot, page):
    qtbot.keyClicks(page.filter, "h100 80gb")
    type_price(qtbot, page, "2.5")
    assert page.table.item(0, MONTH).text() == "29,200"  # 16 × 2.5 × 730
    type_price(qtbot, page, "cheap")
    type_price(qtbot, page, "9", Qt.Key.Key_Escape)
    assert load_settings().prices == {"NVIDIA H100 80GB HBM3": 2.5}
    type_price(qtbot, page, "")
    assert load_settings().prices == {} and page.document.scenario == ASKED


def test_every_click_gives_what_its_row_showed(qtbot, page):
    page.market.setCurrentText("Data centre")
    qtbot.keyClicks(page.least_speed, "20")
    qtbot.waitUntil(lambda: page.current, timeout=20_000)
    rows = [row for row in page.rows if row.scenario]
    assert rows and not any("GeForce" in row.gpu.name for row in page.rows)
    for index, row in enumerate(rows):
        page.table.setCurrentCell(index, CARD)
        qtbot.keyClick(page.table, Qt.Key.Key_Return)
        estimate = page.document.estimate
        assert (estimate.scenario.hardware.count, estimate.usage.verdict) == (row.layout.count, row.verdict)
        assert estimate.speed is None or 20 <= estimate.speed.tokens_per_s == row.speed.tokens_per_s
