"""Key presses in the real window, each timed until its repaint is done."""

import time
from itertools import product
from statistics import quantiles

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QTabWidget, QWidget

from kvgui.storage.presets import preset, preset_names
from kvgui.viewmodels.preferences import Preferences
from kvgui.views.main_window import MainWindow
from kvgui.views.theme import apply_theme
from tests.bench.table import Row

FRAME_MS = 16
# Up and back down again, so that the axes change and the verdict may too.
KEYS = [(editor, key) for key in (Qt.Key.Key_Up, Qt.Key.Key_Down) for editor in ("tokens", "count") * 5]


def open_window():
    preferences = Preferences(persistent=False)
    apply_theme(QApplication.instance() or QApplication([]), preferences.settings.theme)
    window = MainWindow(preferences)
    window.resize(1280, 720)
    window.show()
    return window


def settle():
    """Twice, because a change of layout asks for its paint in the next pass."""
    QApplication.processEvents()
    QApplication.processEvents()


def press_ms(window, editor_name, key):
    editor = next(editor for editor in window.findChildren(QWidget, editor_name) if editor.isVisible())
    before = window.document.scenario
    started = time.thread_time()
    QTest.keyClick(editor, key)
    settle()
    elapsed = time.thread_time() - started
    if window.document.scenario == before:
        raise RuntimeError(f"{key.name} in {editor_name} changed nothing, so there was nothing to time")
    return 1000 * elapsed


def edit(options):
    window = open_window()
    tabs = window.results.findChild(QTabWidget)
    by_size = sorted(map(preset, preset_names()), key=lambda model: model.parameters)
    for model, tab in product((by_size[0], by_size[-1]), range(tabs.count())):
        window.document.edit(model=model)
        tabs.setCurrentIndex(tab)
        settle()
        presses = KEYS * options.rounds
        p95 = quantiles([press_ms(window, *press) for press in presses], n=20)[-1]
        name = tabs.tabText(tab).replace("&", "")
        yield Row(
            f"Edit to repaint, 95th percentile: {name} tab, {model.name}", p95, "ms", max_value=FRAME_MS
        )
    window.close()
