import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest

from kvgui.domain.scenario import MAX_PINNED, Profile
from kvgui.domain.workload import Workload
from kvgui.engines.registry import ENGINES
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.profiles.files import load_profile
from tests.scenarios import scenario


@pytest.fixture
def page(window):
    window.document.load(Profile(scenario()))
    tabs = window.results.tabs
    titles = [tabs.tabText(index) for index in range(tabs.count())]
    tabs.setCurrentIndex(titles.index("Compare"))
    return tabs.currentWidget().page


def rows(page):
    table = page.table
    return {
        table.verticalHeaderItem(row).text(): [table.item(row, c).text() for c in range(table.columnCount())]
        for row in range(table.rowCount())
    }


def column_menu(qtbot, page, column):
    header = page.table.horizontalHeader()
    place = QPoint(header.sectionViewportPosition(column) + 20, 8)
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert page.menu.isVisible()
    page.menu.hide()
    return {action.text().replace("&", ""): action for action in page.menu.actions()}


def test_this_or_that(qtbot, window, page, tmp_path):
    document = window.document
    assert page.empty.isVisible()
    page.pin_button.click()
    assert not page.pin_button.isEnabled()
    document.edit(workload=Workload.uniform(4096, 8))
    # Llama 2 7B: 2 × 32 layers × 4,096 wide × 2 B × 4,096 tokens is 2 GiB a sequence.
    assert rows(page)["KV cache"] == ["16 GiB", "▼ 2 GiB"]
    assert rows(page)["Verdict"] == ["Does not fit", "≠ Fits"]
    assert list(page.comparison.inputs) == ["Batch"]
    assert "Context: 4,096" in page.footer.text()
    assert list(page.curves.lines) == [0, 1]
    window.file.save(tmp_path / "a.kvprofile")
    assert load_profile(tmp_path / "a.kvprofile").pinned == (scenario(),)

    column_menu(qtbot, page, 1)["Load into the Form"].trigger()
    assert document.scenario == scenario()
    column_menu(qtbot, page, 1)["Unpin"].trigger()
    assert page.empty.isVisible()
    document.undo()
    document.undo()
    assert document.profile == Profile(scenario(batch=8), (scenario(),))


def test_one_click_comparisons_leave_the_pins_alone(qtbot, window, page):
    window.document.apply(window.document.scenario.with_settings(VllmSettings(gpu_memory_utilization=0.9)))
    page.pin_button.click()
    before = window.document.profile
    page.engines.click()
    qtbot.waitUntil(lambda: "Engine" in rows(page))
    assert rows(page)["Engine"][1:3] == ["≠ Transformers 5.27", "≠ vLLM 0.36"]
    assert len(rows(page)["Engine"]) == len(ENGINES)
    assert page.curves.caption == "Share of own budget"
    page.precisions.click()
    qtbot.waitUntil(lambda: "Engine" not in rows(page))
    assert dict(zip(rows(page)["Cache precision"], rows(page)["KV cache"], strict=True))["≠ FP8"] == "▼ 1 GiB"
    assert page.curves.caption == "Memory used, of 23.5 GiB"
    assert window.document.profile == before


def test_an_invalid_pin_says_why_and_can_be_unpinned(qtbot, window, page):
    window.document.load(Profile(scenario(), (scenario(cache_precision="fp7"), scenario(batch=2))))
    assert rows(page)["Verdict"] == ["Fits", "≠ Invalid", "Fits"]
    assert "fp7" in page.footer.text()
    assert list(page.curves.lines) == [0, 2]
    actions = column_menu(qtbot, page, 1)
    assert not actions["Load into the Form"].isEnabled()
    actions["Unpin"].trigger()
    assert window.document.profile.pinned == (scenario(batch=2),)


def test_the_shortcut_pins_until_the_profile_is_full(qtbot, window):
    pins = tuple(scenario(batch=batch) for batch in range(2, MAX_PINNED + 1))
    window.document.load(Profile(scenario(), pins))
    qtbot.keySequence(window, QKeySequence("Ctrl+D"))
    window.document.apply(scenario(context=5))
    qtbot.keySequence(window, QKeySequence("Ctrl+D"))
    assert window.document.profile.pinned == (*pins, scenario())
    assert "unpin one first" in window.strip.label.text()


def test_an_edited_model_differs_although_its_name_does_not(window, page):
    edited = scenario(replace(scenario().model, max_context=2048))
    window.document.load(Profile(scenario(), (edited,)))
    assert rows(page)["Model"][1].startswith("≠")


def test_many_pins_recede_until_one_is_pointed_at(qtbot, window, page):
    pins = tuple(scenario("llama-3.1-8b", batch=batch) for batch in range(8, 19))
    far = scenario("llama-3.1-8b", gpu="b200")
    page.curves.setFixedHeight(200)  # too low for 13 labels, whatever the fonts
    window.document.load(Profile(scenario("llama-3.1-8b", batch=20), (*pins, far)))
    qtbot.wait(20)
    assert len(page.curves.lines) == 13 and page.curves.prominent == [0]
    assert page.curves.axes.end <= 32768  # all but one run out by 8k: 8 GiB free, 8 × 128 KiB a token
    cell = page.table.visualItemRect(page.table.item(0, 2))
    QTest.mouseMove(window.windowHandle(), page.table.viewport().mapTo(window, cell.center()))
    qtbot.waitUntil(lambda: page.curves.prominent == [0, 2])
    page.table.setCurrentCell(0, 12)
    assert page.curves.prominent == [0, 12]


def test_columns_that_have_room_do_not_scroll(qtbot, window, page):
    page.engines.click()
    qtbot.waitUntil(lambda: "Engine" in rows(page))
    header, narrowest = page.table.horizontalHeader(), []
    for width in range(900, 1500, 20):
        window.resize(width, 720)
        qtbot.wait(1)
        if header.length() > page.table.viewport().width():
            narrowest.append(header.length())
    assert len(set(narrowest)) <= 1  # it overflows only once no column can shrink


def test_pins_of_every_engine_survive_save_and_open(window, page, tmp_path):
    for engine in ENGINES:
        window.document.apply(scenario("deepseek-v3", gpu="h200", gpus=8, engine=engine))
        page.pin_button.click()
    before = rows(page)
    window.file.save(path := tmp_path / "a.kvprofile")
    window.document.load(Profile(scenario()))
    window.document.load(load_profile(path))
    assert rows(page) == before and len(before["Engine"]) == len(ENGINES) + 1
