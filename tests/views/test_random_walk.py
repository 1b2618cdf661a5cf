"""A seeded user who does anything at all. For a longer walk, set KVGUI_WALK to SEED,STEPS."""

import gc
import json
import os
import random
import sys
from collections import Counter

import pytest
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QTableView,
    QWidget,
)

from kvgui.cli import estimate as command_line
from kvgui.domain.inputs import inputs
from kvgui.domain.shape import Shape
from kvgui.domain.workload import Sequences
from kvgui.engines.formula.settings import FormulaSettings
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.transformers.settings import TransformersSettings
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.profiles.files import load_profile
from kvgui.reports.answer import answer_of
from kvgui.storage.catalogue import listings
from kvgui.storage.json_text import readable_json
from kvgui.viewmodels import jobs
from kvgui.viewmodels.document import UNDO_STEPS
from kvgui.viewmodels.profile_file import examples
from kvgui.views import dialogs
from kvgui.views.dialogs import Button

SEED, STEPS = map(int, os.environ.get("KVGUI_WALK", "1,2000").split(","))
STEPS_BETWEEN_PAINTS = 20
FORM = (Shape, Sequences, FormulaSettings, TransformersSettings, VllmSettings, LlamaCppSettings)

NUMBERS = ("1", "2", "3", "4", "8", "16", "64", "128", "8k", "128k", "0.5", "0.9", "24 GiB", "80GB", "3,1")
NONSENSE = ("", " ", "0", "-1", "1e99", "nan", "1,5", "99999999", "<b>x", "%s", "'", "四", "--a b")
PASTES = (
    "vllm serve Qwen/Qwen3-32B -tp 2 --max-model-len 16384 --kv-cache-dtype fp8",
    "vllm serve deepseek-ai/DeepSeek-R1 -tp 4 -pp 2 -dcp 2 --enforce-eager --unheard-of 3",
    "vllm serve x --gpu-memory-utilization 7",
    "llama-server -m model-Q4_K_M.gguf -c 32768 -np 4 -ngl 20 -ctk q8_0 -fa on",
    "llama-server -m a.gguf -ts 3,1 --n-cpu-moe 12 --swa-full",
    "llama-server -c 'unclosed",
    "python -m sglang.launch_server --model-path Qwen/Qwen3.5-9B --tp 2 --mem-fraction-static 0.8",
    "services:\n  llm:\n    image: ollama/ollama\n    environment: [OLLAMA_NUM_PARALLEL=4]",
    '{"model_type": "llama", "num_hidden_layers": 4, "num_attention_heads": 8, "hidden_size": 512}',
    '{"model_type": ',
)


class Walker:
    def __init__(self, window, folder, capture):
        self.window, self.folder, self.capture = window, folder, capture
        self.random = random.Random(SEED)
        self.done = Counter()
        self.edited = set()
        self.moves = {
            self.type: 30,
            self.step: 5,
            self.choose: 12,
            self.click: 12,
            self.switch_engine: 4,
            self.search: 8,
            self.undo: 6,
            self.redo: 3,
            self.change_tab: 4,
            self.change_units: 1,
            self.pin: 2,
            self.use_a_row: 1,
            self.take_advice: 1,
            self.paste: 3,
            self.close_dialogs: 1,
            self.open: 2,
            self.save_and_compare: 4,
        }

    def walk(self, steps):
        for step, move in enumerate(self.random.choices(list(self.moves), self.moves.values(), k=steps)):
            self.done[move.__name__] += move() is not False
            self.dismiss()
            if step % STEPS_BETWEEN_PAINTS == 0:
                settle()

    def visit_experts(self):
        """Their field needs one engine and one kind of model at once, which chance seldom brings."""
        self.window.files.open_text("llama-server -hf unsloth/Qwen3-30B-A3B-GGUF:Q4_K_M")
        settle()
        for _ in self.usable(QAbstractSpinBox):
            self.type()
            self.dismiss()

    def type(self):
        field = self.any(QAbstractSpinBox)
        self.write(field, self.random.choice(NUMBERS if self.random.random() < 0.7 else NONSENSE))
        QTest.keyClick(field, self.random.choice((Qt.Key.Key_Return, Qt.Key.Key_Tab, Qt.Key.Key_Escape)))

    def step(self):
        QTest.keyClick(self.any(QAbstractSpinBox), self.random.choice((Qt.Key.Key_Up, Qt.Key.Key_Down)))

    def choose(self, box=None):
        box = box or self.any(QComboBox)
        if box.count():
            box.setCurrentIndex(index := self.random.randrange(box.count()))
            box.activated.emit(index)

    def click(self):
        button = self.any(QAbstractButton)
        if hasattr(button, "menu") and button.menu():  # it would wait for a choice
            return False
        if button.objectName() == "look_up":  # it would go online
            return False
        opened = button.isCheckable() and button.isChecked() and button.objectName() == "advanced"
        return not opened and button.click()

    def switch_engine(self):
        self.choose(self.window.findChild(QComboBox, "engine"))

    def search(self):
        boxes = [box for box in self.usable(QComboBox) if box.isEditable()]
        box = self.random.choice(boxes)
        names = [box.itemText(index) for index in range(box.count())] or [*listings()]
        self.write(box, self.random.choice(names)[: self.random.choice((3, 12))])
        QTest.keyClick(box, Qt.Key.Key_Return)

    def undo(self):
        before, asking = self.window.document.profile, self.window.document.unknown
        # While a name is in question, Undo only drops the question.
        if self.trigger("Undo") and self.random.random() < 0.3 and not asking:
            self.trigger("Redo")
            assert self.window.document.profile == before

    def redo(self):
        for _ in range(self.random.randrange(4)):
            self.trigger("Undo")
        return self.trigger("Redo")

    def change_tab(self):
        tabs = self.window.results.tabs
        tabs.show_tab(self.random.choice(tabs.names(offered_only=True)))

    def change_units(self):
        self.trigger(self.random.choice(("GiB", "GB")))

    def pin(self):
        self.trigger("Pin for")

    def use_a_row(self):
        self.window.results.tabs.show_tab(self.random.choice(("models", "gpus")))
        tables = self.usable(QTableView, self.window.results)
        if not tables:  # a name is in question
            return False
        table = tables[0]
        while jobs.is_working(self.window) and not table.model().rowCount():
            QTest.qWait(1)
        if not table.model().rowCount():
            return False
        cell = table.model().index(self.random.randrange(min(5, table.model().rowCount())), 0)
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(cell).center())
        return True

    def take_advice(self):
        strip = self.window.results.advice
        for pause in strip.findChildren(jobs.Pause):
            if pause.isActive():
                pause.stop()
                pause.timeout.emit()
        while not strip.advisor.current:
            QTest.qWait(1)
        buttons = self.usable(QAbstractButton, strip)
        return bool(buttons) and self.random.choice(buttons).click()

    def paste(self):
        QApplication.clipboard().setText(self.random.choice(PASTES))
        self.trigger("Paste")
        while self.window.files.runner.busy:
            QTest.qWait(1)

    def close_dialogs(self):
        for dialog in self.usable(QDialog):
            dialog.close()

    def open(self):
        if self.random.random() < 0.5:
            self.window.files.open_example(self.random.choice(list(examples().values())))
        else:
            self.trigger(self.random.choice(("Open…", "New")))

    def save_and_compare(self):
        window = self.window
        self.trigger("Save As" if self.random.random() < 0.3 else "Save")
        assert not window.isWindowModified()
        assert load_profile(window.file.path) == window.document.profile
        answer = json.loads(self.estimate("--json"))
        assert answer == json.loads(readable_json(answer_of(window.document.estimate)))
        printed = " ".join(self.estimate("--units", window.document.units.value).split())
        window.results.tabs.show_tab("fit")  # which catches up only when it is shown
        estimate = window.document.estimate
        starts = not estimate.usage.will_not_start
        limits = {"figure_1": estimate.max_sequences, "figure_2": estimate.max_context, "figure_3": starts}
        for name in ("reason", "figure_0", *filter(limits.get, limits)):  # a size stands in for a zero
            assert " ".join(window.findChild(QLabel, name).text().split()) in printed

    def estimate(self, *options):
        assert command_line.run([str(self.window.file.path), *options]) == 0
        return self.capture.readouterr().out

    def some_path(self, *_):
        return self.folder / f"профиль {self.random.randrange(4)}.kvprofile"

    def usable(self, kind, parent=None):
        widgets = (parent or self.window).findChildren(kind)
        return [widget for widget in widgets if widget.isVisible() and widget.isEnabled()]

    def any(self, kind):
        """One that has not had its turn, while there are any."""
        widgets = self.usable(kind)
        widget = self.random.choice([w for w in widgets if w.objectName() not in self.edited] or widgets)
        self.edited.add(widget.objectName())
        return widget

    def write(self, field, text):
        field.setFocus()
        line = field.findChild(QLineEdit)
        line.selectAll()
        line.insert(text)

    def trigger(self, title):
        actions = (a for menu in self.window.menuBar().findChildren(QMenu) for a in menu.actions())
        action = next(a for a in actions if a.text().replace("&", "").startswith(title))
        enabled = action.isEnabled()
        action.trigger()
        return enabled

    def dismiss(self):
        """A dialog gets a few edits of its own, and then either answer."""
        while popup := QApplication.activePopupWidget():
            popup.close()
        while dialog := QApplication.activeModalWidget():
            fields = self.usable(QAbstractSpinBox, dialog)
            for field in self.random.sample(fields, min(2, len(fields))):
                self.write(field, self.random.choice(NUMBERS + NONSENSE))
            if fields and self.random.random() < 0.5:
                dialog.accept()
            dialog.reject()


def settle():
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def footprint(walker):
    """Qt objects and Python's memory blocks, in the same state each time and with the caches emptied."""
    window = walker.window
    walker.close_dialogs()
    window.files.new()
    tabs = window.results.tabs
    for name in reversed(tabs.names()):
        tabs.show_tab(name)
        settle()
    while jobs.is_working(window) or jobs.running_jobs():
        QTest.qWait(5)
    settle()
    for name, module in list(sys.modules.items()):
        if name.startswith("kvgui."):
            for value in vars(module).values():
                if callable(value) and hasattr(value, "cache_clear") and not isinstance(value, type):
                    value.cache_clear()
    gc.collect()
    return len(window.findChildren(QObject)) + len(QApplication.allWidgets()), sys.getallocatedblocks()


@pytest.fixture
def walker(window, tmp_path, capsys, monkeypatch):
    walker = Walker(window, tmp_path, capsys)
    monkeypatch.setattr(dialogs, "choose_save_path", walker.some_path)
    monkeypatch.setattr(dialogs, "choose_file", walker.some_path)
    monkeypatch.setattr(dialogs, "ask", lambda *_: Button.Discard)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: ("", ""))
    monkeypatch.setattr(QDialog, "exec", lambda dialog: dialog.open() or walker.dismiss() or dialog.result())
    return walker


def test_a_random_walk_breaks_nothing_and_leaks_nothing(walker):
    walker.walk(STEPS // 2)
    objects, blocks = footprint(walker)
    walker.walk(STEPS // 2)
    later_objects, later_blocks = footprint(walker)
    walker.visit_experts()
    assert all(walker.done[move.__name__] for move in walker.moves)
    assert {name for struct in FORM for name in inputs(struct)} <= walker.edited
    # Rows are kept for reuse, so a few more may appear; a leak at each step is far beyond these margins.
    assert later_objects < 1.1 * objects and later_blocks < 1.02 * blocks


def test_the_history_is_bounded(walker, window):
    field = window.findChild(QWidget, "tokens")
    for tokens in range(1, UNDO_STEPS + 20):
        walker.write(field, str(tokens))
        QTest.keyClick(field, Qt.Key.Key_Return)
    assert sum(walker.trigger("Undo") for _ in range(UNDO_STEPS + 20)) == UNDO_STEPS
