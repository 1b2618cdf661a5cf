import subprocess
import sys

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from kvgui.storage import library
from kvgui.storage.catalogue import listings
from kvgui.viewmodels import model_list
from kvgui.viewmodels.naming import with_name
from kvgui.views.app import wait_for_answers
from tests.scenarios import scenario
from tests.views.picking import name_model, press, search

Key = Qt.Key


def current(box):
    return box.popup.rows[box.popup.list.currentIndex().row()]


def spoken(box):
    return box.popup.list.currentIndex().data()


def test_start_up_does_not_parse_the_catalogue():
    script = (
        "from tests.bench.window import open_window, settle; window = open_window(); settle();"
        "from kvgui.storage.catalogue import listings; assert not listings.cache_info().currsize"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_model_is_listed_once_under_one_heading():
    choices = model_list.choices()
    rows = model_list.browsed(choices, {choice.fold for choice in choices})
    headings = [row.text for row in rows if not row.choice]
    assert len(headings) == len(set(headings))
    runnable = [listing.repository for listing in listings().values() if not listing.is_draft]
    assert sorted(row.choice.repository for row in rows if row.choice) == sorted(runnable)


def test_every_repository_is_its_own_first_match():
    choices = model_list.choices()
    for choice in choices:
        assert model_list.searched(choices, choice.repository, ())[0].choice is choice


@pytest.mark.parametrize(
    ("text", "repository"),
    [
        ("meta-llama/Llama-2-13b-hf", "meta-llama/Llama-2-13b-hf"),
        ("https://huggingface.co/Qwen/Qwen3-8B", "Qwen/Qwen3-8B"),
        ("Qwen3-4B", "Qwen/Qwen3-4B"),
        ("Qwen3-4B-Instruct-2507", "Qwen/Qwen3-4B-Instruct-2507"),
        ("32b qwen3", "Qwen/Qwen3-32B"),
        ("qwen3:8b", "Qwen/Qwen3-8B"),
        ("Qwen3-8B-Q8_0.gguf", "Qwen/Qwen3-8B"),
    ],
)
def test_any_kind_of_name_resolves(window, text, repository):
    box = name_model(window, text)
    assert window.document.scenario.model.source == repository and not box.popup.isVisible()


def test_a_pasted_name_resolves_and_owns_up_to_an_assumption(qtbot, window):
    QApplication.clipboard().setText("acme/Qwen3-8B-GGUF\n")
    qtbot.keyClick(search(window, ""), Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    press(window, Key.Key_Return)
    assert window.document.scenario.weight_precision == "Q4_K_M"
    assert "Q4_K_M is assumed" in window.strip.label.text()


@pytest.mark.parametrize("engine", ["formula", "vllm", "llama.cpp"])
@pytest.mark.parametrize("query", ["qwen3 8b", "llama 70", "gemma3:27b", "acme/Qwen3-32B-AWQ"])
def test_the_verdict_shown_is_the_one_that_choosing_gives(window, engine, query):
    window.document.apply(scenario("llama-3.1-8b", 16384, engine=engine))
    box = search(window, query)
    wait_for_answers(window)
    said = spoken(box)
    press(window, Key.Key_Return)
    estimate = window.document.estimate
    size, doubt = window.document.units.size(estimate.model.weights_bytes), estimate.unverified
    assert said.endswith(f"{size}, {estimate.usage.verdict}{', unverified' if doubt else ''}")


def test_verdicts_follow_the_hardware(window):
    for gpu, verdict in (("rtx-4090", "Does not fit"), ("h200", "Fits")):
        window.document.apply(scenario(gpu=gpu))
        box = search(window, "Qwen/Qwen3-32B")
        wait_for_answers(window)
        assert verdict in spoken(box)
        press(window, Key.Key_Escape)


def test_keys_open_at_the_current_model_pass_headings_and_leave_it_alone(window):
    box, before = search(window, ""), window.document.scenario
    press(window, Key.Key_Down)
    assert current(box).choice.repository == before.model.source
    for key in [Key.Key_PageUp] * 40 + [Key.Key_Up] + [Key.Key_Down] * 60:
        press(window, key)
        assert current(box).choice
    press(window, Key.Key_Escape)
    assert (window.document.scenario, box.currentText()) == (before, before.model.name)
    press(window, Key.Key_Down, Key.Key_Tab)
    assert not box.popup.isVisible() and not box.hasFocus()


def test_variants_unfold_by_key_and_by_click(qtbot, window):
    box = search(window, "qwen3 8b")
    first, rows = current(box), box.popup.list
    assert spoken(box).endswith(" folded")
    press(window, Key.Key_Right, Key.Key_Down)
    variant = current(box)
    assert variant.is_variant and variant.choice.title == first.text
    press(window, Key.Key_Left)
    assert current(box) == first
    height = rows.sizeHintForRow(0)
    for place in (QPoint(10, height // 2), QPoint(200, height + height // 2)):
        qtbot.mouseClick(rows.viewport(), Qt.MouseButton.LeftButton, pos=place)
    assert window.document.scenario.model.source == variant.choice.repository


def test_a_command_can_be_pasted_while_the_list_is_open(qtbot, window):
    QApplication.clipboard().setText("vllm serve Qwen/Qwen3-32B -tp 2")
    box = search(window, "lla")
    qtbot.keyClick(box.popup, Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    assert window.document.scenario.hardware.count == 2 and not box.popup.isVisible()


def test_saved_models_come_first(window):
    library.save_model(mine := replace(window.document.scenario.model, name="<b>My own</b>"))
    box = search(window, "")
    box.showPopup()
    assert [row.text for row in box.popup.rows[:2]] == ["Saved", mine.name]
    name_model(window, "my own")
    assert window.document.scenario.model == mine


def test_words_that_match_nothing_say_so(window):
    box = name_model(window, "llama 99999")
    assert "Nothing in the list matches" in box.problem and not window.document.can_undo


@pytest.mark.parametrize(
    "name", ["llama3.2", "llama3.1", "gemma3", "qwen3", "mistral", "llama-3.1-8b", "qwen3-8b"]
)
def test_a_bare_name_chooses_what_the_command_line_does(name):
    first = model_list.searched(model_list.choices(), name, ())[0].choice
    chosen, named = first.change(scenario()), with_name(name, scenario())
    assert chosen.model.repository == named.model.repository
    assert chosen.weight_precision == named.weight_precision
