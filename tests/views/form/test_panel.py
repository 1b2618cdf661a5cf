from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PySide6.QtCore import QLocale, QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QWheelEvent
from PySide6.QtWidgets import QApplication, QInputDialog, QLabel, QMenu, QMessageBox, QWidget

from kvgui.domain.base import Frozen, InputError
from kvgui.domain.inputs import MAX_TOKENS, declare, inputs
from kvgui.domain.model import Layer, Model
from kvgui.domain.scenario import Profile
from kvgui.domain.stores import KeyValue, Latent
from kvgui.domain.units import GIB, Units
from kvgui.domain.workload import Sequences, Workload
from kvgui.storage import library
from kvgui.storage.defaults import default_scenario
from kvgui.viewmodels.document import Document
from kvgui.views.form import spelling
from kvgui.views.form.editors import editor_for
from kvgui.views.form.panel import Form
from kvgui.views.form.search_box import Entry, matching

Key = Qt.Key


class User:
    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.document = Document(Profile(default_scenario()))
        self.form = Form(self.document)
        qtbot.addWidget(self.form)
        self.form.resize(340, 660)
        with qtbot.waitActive(self.form):
            self.form.show()
            self.form.activateWindow()

    @property
    def scenario(self):
        return self.document.scenario

    def __getitem__(self, name):
        return self.form.findChild(QWidget, name)

    def type(self, name, text):
        field = self[name]
        field.setFocus()
        field.lineEdit().selectAll()
        self.qtbot.keyClick(field, Key.Key_Backspace)
        self.qtbot.keyClicks(field, text)
        return field

    def leave(self):
        self["open"].setFocus()

    def problems(self):
        labels = self.form.findChildren(QLabel)
        return [label.text() for label in labels if label.isVisible() and label.text().startswith("⚠")]


@pytest.fixture
def user(qtbot):
    return User(qtbot)


def test_every_editor_is_named_labelled_and_explained_without_scrolling(user):
    names = "layers kv_heads head_dim tokens count cache_precision weight_precision gpu"
    buddies = [label.buddy() for label in user.form.findChildren(QLabel)]
    for name in [*names.split(), "gpu_count", "vram_bytes", "engine", "model"]:
        assert user[name] in buddies and user[name].accessibleName() and user[name].toolTip(), name
    assert not user.form.verticalScrollBar().isVisible()


@pytest.mark.parametrize(
    ("locale", "text", "tokens"),
    [("en_US", "128k", 131072), ("de_DE", "8.192", 8192), ("ru_RU", "8 192", 8192)],
)
def test_counts_follow_the_keys_and_keep_their_spelling(user, locale, text, tokens):
    user.form.setLocale(QLocale(locale))
    assert user.type("tokens", text).text() == text
    assert user.scenario.workload.context == tokens


@pytest.mark.parametrize("locale", ["en_US", "de_DE", "ru_RU"])
@pytest.mark.parametrize("text", ["7.5", "7,5", "7680 MiB"])
def test_sizes_are_never_misread(user, locale, text):
    user.form.setLocale(QLocale(locale))
    user.type("vram_bytes", text)
    assert user.scenario.hardware.smallest.vram_bytes == 7.5 * GIB


@given(st.integers(1, MAX_TOKENS), st.sampled_from(["C", "de_DE", "ru_RU", "fr_FR", "de_CH", "ar_EG"]))
def test_what_is_shown_reads_back(tokens, name):
    spec, context = inputs(Sequences)["tokens"], (Units.BINARY, QLocale(name))
    assert spelling.read(spec, spelling.spell(spec, tokens, *context), *context) == tokens


def test_visiting_a_rounded_size_changes_nothing(user):
    user["vram_bytes"].setFocus()
    user.qtbot.keyClick(user["vram_bytes"], Key.Key_Return)
    user.leave()
    assert not user.document.can_undo


def test_typing_keeps_a_layer_pattern_and_undoes_as_one_step(user):
    pattern = [Layer((KeyValue(8, 64, 64, window),)) for window in (512, None)]
    user.document.edit(model=(model := Model(name="Mixed").with_layers(pattern * 4)))
    undo = QAction(user.form, shortcut="Ctrl+Z", triggered=user.document.undo)
    user.form.addAction(undo)
    field = user.type("layers", "128")
    assert list(user.scenario.model.layers) == pattern * 64
    assert user["model"].currentText() == "Custom"
    user.qtbot.keyClick(field, Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert (user.scenario.model, field.text()) == (model, "8")


def test_invalid_text_says_why_and_reverts_on_leaving(user):
    field = user.type("layers", "99999")
    assert "1 to 1,024" in user.problems()[0]
    user.leave()
    assert (field.text(), user.scenario, user.problems()) == ("32", default_scenario(), [])


def test_a_refused_choice_is_put_back_with_its_reason(user, monkeypatch):
    def refuse(*_):
        raise InputError("Not on this card.")

    monkeypatch.setattr(user.document, "apply", refuse)
    user["cache_precision"].setCurrentText("FP8")
    assert (user["cache_precision"].currentData(), user.problems()) == ("auto", ["⚠ Not on this card."])


def test_the_wheel_doubles_tokens_only_with_focus(user):
    def turn():
        buttons = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, 120), *buttons, False)
        QApplication.sendEvent(user["tokens"], event)
        return user.scenario.workload.context

    assert turn() == 4096
    user["tokens"].setFocus()
    assert (turn(), user["tokens"].text().replace(",", "")) == (8192, "8192")


def test_an_optional_size_can_be_emptied(user):
    user.type("weights_bytes", "40 GB")
    assert user.scenario.weights_bytes == 40 * 10**9
    user.type("weights_bytes", "")
    assert user.scenario.weights_bytes is None


def test_a_model_without_heads_disables_them(user):
    user.document.edit(model=Model(name="Latent").with_layers([Layer((Latent(512, 64),))]))
    assert (user["kv_heads"].isEnabled(), user["kv_heads"].lineEdit().placeholderText()) == (False, "–")


def test_a_namesake_of_a_preset_survives_a_visit_to_the_list(user):
    user.document.edit(model=(model := replace(user.scenario.model, source="config.json")))
    user["model"].setFocus()
    user.qtbot.keyClick(user["model"], Key.Key_Return)
    user.leave()
    assert user.scenario.model == model


def test_search_takes_words_in_any_order_and_ranks_whole_ones_first():
    entries = [Entry(name, str) for name in ("Llama 3.1 70B", "Llama 3 70B", "Llama 3 8B")]
    assert [entry.name for entry in matching(entries, "70 3 llama")] == ["Llama 3 70B", "Llama 3.1 70B"]


def test_choosing_a_card_clears_the_override(user):
    user.type("vram_bytes", "10")
    box = user.type("gpu", "t4 tesla")
    user.qtbot.keyClick(QApplication.activePopupWidget(), Key.Key_Return)
    assert (box.currentText(), user.scenario.hardware.smallest.vram_bytes) == ("Tesla T4", None)


def test_cache_only_turns_the_field_into_a_budget(user):
    user["cache_only"].click()
    user.type("vram_bytes", "40")
    assert (user.scenario.hardware.cache_budget_bytes, user.scenario.hardware.smallest.vram_bytes) == (
        40 * GIB,
        None,
    )


def test_a_mix_is_edited_in_its_table_and_scaled_by_batch(user):
    user["mixed_lengths"].click()
    user["add_length"].click()
    user.type("tokens_1", "1k")
    user.type("count", "10")
    assert user.scenario.workload == Workload((Sequences(4096, 5), Sequences(1024, 5)))
    user["remove_length_0"].click()
    assert user.scenario.workload == Workload.uniform(1024, 5)


@pytest.mark.parametrize(("name", "saved"), [("model", library.user_models), ("gpu", library.user_gpus)])
def test_saving_and_deleting_ones_own(user, monkeypatch, name, saved):
    def menu_action(text):
        user[f"{name}_library"].click()
        menu = QApplication.activePopupWidget()
        actions = [action for one in (menu, *menu.findChildren(QMenu)) for action in one.actions()]
        menu.hide()
        next(action for action in actions if text in action.text()).trigger()

    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("Mine", True))
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    menu_action("Save")
    assert [entry.name for entry in saved()] == [user[name].currentText()] == ["Mine"]
    menu_action("Mine")
    assert saved() == []


def test_rare_inputs_fold_away_and_reset(user):
    assert not user["weights_bytes"].isVisible()
    user["advanced"].click()
    user.type("reserve_bytes", "2")
    user.type("weights_bytes", "10")
    user["advanced"].click()
    assert not user["reserve_bytes"].isVisible()
    assert "2 changed" in [label.text() for label in user.form.findChildren(QLabel)]
    user["reset_settings"].click()
    assert user.scenario == default_scenario()


class Knobs(Frozen, frozen=True):
    eager: Annotated[bool, declare("Eager", "")] = False
    flash: Annotated[bool, declare("Flash", "")] | None = None
    block: Annotated[Literal[16, 32], declare("Block", "")] = 16
    split: Annotated[str, declare("Split", "")] = ""
    share: Annotated[float, declare("Share", "", between=(0, 1))] = 0.9


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("eager", Key.Key_Space, True),
        ("flash", Key.Key_Down, True),
        ("block", Key.Key_Down, 32),
        ("split", Key.Key_3, "3"),
        ("share", Key.Key_Up, 0.91),
    ],
)
def test_each_kind_of_input_has_an_editor(qtbot, name, key, value):
    editor, committed = editor_for(inputs(Knobs)[name]), []
    qtbot.addWidget(editor)
    editor.commit = lambda value, _: committed.append(value)
    editor.show_value(getattr(Knobs(), name), Units.BINARY)
    qtbot.keyClick(editor, key)
    assert committed == [value]


def test_the_weights_format_is_disabled_while_a_typed_size_replaces_it(user):
    user.type("weights_bytes", "10")
    assert not user["weight_precision"].isEnabled()
    user.type("weights_bytes", "")
    assert user["weight_precision"].isEnabled()
