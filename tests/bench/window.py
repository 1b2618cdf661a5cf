"""Key presses in the real window, each timed until its repaint is done."""

import gc
import itertools
import time
from statistics import quantiles

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from kvgui.engines.registry import ENGINES, switch_engine
from kvgui.storage.presets import preset, preset_names
from kvgui.viewmodels.preferences import Preferences
from kvgui.views.form.hardware_section import HardwareSection
from kvgui.views.form.workload_section import WorkloadSection
from kvgui.views.main_window import MainWindow
from kvgui.views.theme import apply_theme
from tests.bench.table import Row

FRAME_MS = 16
LARGEST_PRESETS = ("kimi-k3", "deepseek-v4-pro")
# Up and back down again, so that the axes change and the verdict may too.
KEYS = [(editor, key) for key in (Qt.Key.Key_Up, Qt.Key.Key_Down) for editor in ("tokens", "count") * 5]


def open_window():
    preferences = Preferences(persistent=False)
    apply_theme(QApplication.instance() or QApplication([]), preferences.settings.theme)
    gc.freeze()  # as the app does after its imports, so that no collection walks through all of Qt
    window = MainWindow(preferences)
    window.resize(1280, 720)
    window.show()
    return window


def settle():
    """Twice, because a change of layout asks for its paint in the next pass."""
    QApplication.processEvents()
    QApplication.processEvents()


def press_ms(window, editor_name, key, section=WorkloadSection):
    editors = window.findChild(section).findChildren(QWidget, editor_name)
    editor = next(editor for editor in editors if editor.isVisible())
    before = window.document.scenario
    started = time.thread_time()
    QTest.keyClick(editor, key)
    settle()
    elapsed = time.thread_time() - started
    if window.document.scenario == before:
        raise RuntimeError(f"{key.name} in {editor_name} changed nothing, so there was nothing to time")
    return 1000 * elapsed


def workload_ms(window, rounds):
    return [press_ms(window, *press) for press in KEYS * rounds]


def plan_ms(window, rounds):
    """Each press meets a plan that was never made before, since the card is a byte larger every time."""
    times, hardware = [], window.document.scenario.hardware
    for _ in range(10 * rounds):
        for count, key in ((1, Qt.Key.Key_Up), (9, Qt.Key.Key_Down)):
            hardware = hardware.with_count(count).with_vram(hardware.card_bytes + 1)
            window.document.edit(hardware=hardware)
            settle()
            times.append(press_ms(window, "gpu_count", key, HardwareSection))
    return times


def edit(options):
    """For each engine, tab and kind of edit, the preset with the worst 95th percentile."""
    window = open_window()
    tabs, document = window.results.tabs, window.document
    first, rounds = document.scenario, max(1, options.rounds // 4)
    cases = [(tab, "workload", workload_ms) for tab in tabs.names() if tab != "fit"] + [
        ("chart", "GPU count", plan_ms)
    ]
    card_sizes = itertools.count(180 * 2**30, 2**20)
    for engine in ENGINES:
        for tab, kind, measure in cases:
            document.apply(switch_engine(first, engine))
            if tab not in tabs.names(offered_only=True):
                continue
            tabs.show_tab(tab)
            p95 = {}
            for model in map(preset, LARGEST_PRESETS[-1:] if options.quick else preset_names()):
                # So large that most start, and another on each tab, so that no answer is remembered.
                hardware = first.hardware.with_count(8).with_vram(next(card_sizes))
                document.apply(switch_engine(replace(first.with_model(model), hardware=hardware), engine))
                settle()
                p95[model.name] = quantiles(measure(window, rounds), n=20, method="inclusive")[-1]
            worst = max(p95, key=p95.get)
            title = f"{ENGINES[engine].label}, {kind}, {tab} tab (worst: {worst})"
            yield Row(f"Edit to repaint, 95th percentile: {title}", p95[worst], "ms", max_value=FRAME_MS)
    window.close()
