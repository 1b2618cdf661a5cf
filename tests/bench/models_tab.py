"""The Models page in the real window: the time until its first rows, and until it is filled."""

import time
from statistics import median

from msgspec.structs import replace
from PySide6.QtWidgets import QApplication

from kvgui.domain.workload import Workload
from kvgui.engines.registry import ENGINES, switch_engine
from tests.bench.table import Row
from tests.bench.window import open_window, settle

FIRST_ROWS_MS, FILL_MS = 100, 230


def times_ms(window, scenario):
    """From opening the tab, in processor time."""
    tabs = window.results.tabs
    tabs.show_tab("chart")
    window.document.apply(scenario)
    settle()
    started, times = time.process_time(), []
    tabs.show_tab("models")
    models = tabs.currentWidget().page.models
    for reached in (lambda: models.current, lambda: models.complete):
        while not reached():
            QApplication.processEvents()
            time.sleep(0.005)
        times.append(1000 * (time.process_time() - started))
    return times


def models_tab(options):
    window = open_window()
    first = window.document.scenario
    for name, engine in ENGINES.items():
        asked = switch_engine(first, name)
        workloads = (
            Workload.uniform(4096 - fewer, 1) for fewer in range(1 if options.quick else options.rounds)
        )
        firsts, fills = zip(*(times_ms(window, replace(asked, workload=w)) for w in workloads), strict=True)
        yield Row(f"Models page, first rows: {engine.label}", median(firsts), "ms", max_value=FIRST_ROWS_MS)
        yield Row(f"Models page filled: {engine.label}", median(fills), "ms", max_value=FILL_MS)
    window.close()
