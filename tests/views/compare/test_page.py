import csv
from itertools import product
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog

from kvgui.domain.base import InputError
from kvgui.domain.scenario import MAX_PINNED, Profile
from kvgui.domain.units import Units
from kvgui.domain.workload import Workload
from kvgui.engines.registry import ENGINES
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.compare_lines import View
from kvgui.planning.limits import Axis
from kvgui.profiles.files import decode_profile, encode_profile, load_profile
from kvgui.reports.as_csv import cache_csv
from kvgui.views.compare.headings import PADDING
from kvgui.views.poster import comparison_poster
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
    assert rows(page)["KV cache"] == ["16 GiB", "2 GiB (0.12×)"]
    assert rows(page)["Verdict"] == ["Does not fit", "Fits"]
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
    assert rows(page)["Engine"][1:3] == ["Transformers 5.27", "vLLM 0.36"]
    assert len(rows(page)["Engine"]) == len(ENGINES)
    assert page.curves.caption == "Share of own budget, on the fullest device"
    page.precisions.click()
    qtbot.waitUntil(lambda: "Engine" not in rows(page))
    assert (
        dict(zip(rows(page)["Cache precision"], rows(page)["KV cache"], strict=True))["FP8"] == "1 GiB (0.5×)"
    )
    assert page.curves.caption == "Memory on the fullest device, of 23.5 GiB"
    assert window.document.profile == before


def test_an_invalid_pin_says_why_and_can_be_unpinned(qtbot, window, page):
    window.document.load(Profile(scenario(), (scenario(cache_precision="fp7"), scenario(batch=2))))
    assert rows(page)["Verdict"] == ["Fits", "Invalid", "Fits"]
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
    assert page.comparison.inputs["Model"][1].differs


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


def test_eight_engines_stand_side_by_side_and_no_column_is_ever_cut(qtbot, window, page):
    page.engines.click()
    qtbot.waitUntil(lambda: "Engine" in rows(page))
    table = page.table
    for width in range(900, 1500, 100):
        window.resize(width, 720)
        qtbot.wait(5)
        room = table.viewport().width()
        last = table.columnAt(room - 1)
        if last >= 0:  # it ends at the edge, or no more than its padding shows
            shown = room - table.columnViewportPosition(last)
            assert shown == table.columnWidth(last) or shown <= PADDING
    assert table.horizontalHeader().length() <= table.viewport().width()


def test_a_name_follows_its_pin_and_is_saved(qtbot, window, page, tmp_path):
    window.document.load(Profile(scenario(), (scenario(batch=2), scenario("qwen3-8b"))))
    assert list(page.curves.names.values()) == [
        "Llama 2 7B, 1 sequence",
        "Llama 2 7B, 2 sequences",
        "Qwen3 8B",
    ]
    column_menu(qtbot, page, 2)["Rename…"].trigger()
    dialog = page.findChild(QInputDialog)
    dialog.setTextValue(" <b>Plan</b>  B ")
    dialog.accept()
    column_menu(qtbot, page, 1)["Unpin"].trigger()
    window.file.save(path := tmp_path / "a.kvprofile")
    window.document.load(load_profile(path))
    assert page.table.horizontalHeaderItem(1).text() == "<b>Plan</b> B"


def test_caches_at_a_million_tokens_on_screen_on_a_slide_and_as_data(window, page):
    grouped, full = scenario("llama-3.1-70b", 2**20), scenario("llama-2-7b", 2**20)
    window.document.load(Profile(grouped, (grouped, full), pin_names=("Grouped", "=Full & <wide>")))
    page.subject.setCurrentText("Cache")
    page.logarithmic.click()
    # 2 × 80 layers × 1,024 wide × 2 B is 320 KiB a token, and 2 × 32 × 4,096 × 2 B is 512 KiB.
    assert list(page.curves.sizes.values()) == ["320 GiB", "320 GiB", "512 GiB"]
    window.grab()
    low, middle, high = (page.curves.axes.point(2**power, 2 ** (power + 18)) for power in (12, 16, 20))
    assert middle == (low + high) / 2

    slide = comparison_poster(page.columns(), page.view, Units.BINARY)
    assert slide.image().size().toTuple() == (1920, 1080)
    texts = {text.strip() for text in ElementTree.fromstring(slide.svg()).itertext()}
    assert {"Cache size at 1M tokens", "Grouped", "320 GiB", "=Full & <wide>", "512 GiB"} <= texts
    assert "Current" not in texts

    *_, last = csv.DictReader(cache_csv(page.columns(), page.view).splitlines())
    assert (last["Scenario"], int(last["Total (bytes)"])) == ("'=Full & <wide>", 512 * 2**30)


@pytest.mark.parametrize("engine", ENGINES)
def test_every_view_draws_the_least_workload(window, page, engine):
    window.document.load(Profile(scenario(context=1, engine=engine), (scenario("qwen3-8b", 1, gpu="h100"),)))
    for axis, cache_alone, logarithmic in product(Axis, (False, True), (False, True)):
        page.curves.present(page.columns(), View(axis, cache_alone, logarithmic), Units.BINARY)
        page.curves.grab()
        assert all(page.curves.axes.point(*line[0]).y() >= 0 for line in page.curves.lines.values())


def test_pins_of_every_engine_survive_save_and_open(window, page, tmp_path):
    for engine in ENGINES:
        window.document.apply(scenario("deepseek-v3", gpu="h200", gpus=8, engine=engine))
        page.pin_button.click()
    before = rows(page)
    window.file.save(path := tmp_path / "a.kvprofile")
    window.document.load(Profile(scenario()))
    window.document.load(load_profile(path))
    assert rows(page) == before and len(before["Engine"]) == len(ENGINES) + 1


def test_a_slide_says_when_it_counts_copies_of_a_cache(window, page):
    split, copied = (scenario(name, gpu="h200", gpus=8) for name in ("llama-3.1-70b", "deepseek-v3"))
    window.document.load(Profile(split, (copied,)))
    slide = comparison_poster(page.columns(), View(cache_alone=True), Units.BINARY)
    assert b"Counts the 8 copies that its GPUs hold." in slide.svg()
    assert slide.svg().count(b"Counts the") == 1


@pytest.mark.parametrize("names", [["a", "b"], ["x" * 61], [3], "a", None])
def test_damaged_names_are_refused(names):
    content = encode_profile(Profile(scenario(), (scenario(batch=2),))) | {"pin_names": names}
    with pytest.raises(InputError, match=r"a\.kvprofile is damaged.*pin_names"):
        decode_profile(content, "a.kvprofile")
