"""The GPUs page in the real window: the time until it is filled, and the longest stall meanwhile."""

import time
from statistics import median

from msgspec.structs import replace
from PySide6.QtWidgets import QApplication

from kvgui.domain.workload import Workload
from kvgui.engines.registry import ENGINES, switch_engine
from kvgui.storage.presets import preset
from kvgui.viewmodels.jobs import is_working
from tests.bench.table import Row
from tests.bench.window import LARGEST_PRESETS, open_window, settle

FILL_MS, STALL_MS = 217, 50  # half of the 434 ms that kvgui 1.0 took for Kimi K3 on vLLM
FIRST_ROWS_MS = 100


def apply_and_wait(window, scenario):
    """Until the advice has come, whose time is not the page's."""
    window.document.apply(scenario)
    settle()
    while is_working(window):
        time.sleep(0.005)
        QApplication.processEvents()


def fill_ms(window, scenario):
    """From opening the tab, in processor time, which other programs do not disturb."""
    tabs, longest = window.results.tabs, 0
    tabs.setCurrentIndex(0)
    apply_and_wait(window, scenario)
    started = time.process_time()
    tabs.show_tab("gpus")
    page, done = tabs.currentWidget().page, False
    while not done:
        done, before = page.current, time.thread_time()
        QApplication.processEvents()
        longest = max(longest, time.thread_time() - before)
        time.sleep(0.005)
    return 1000 * (time.process_time() - started), 1000 * longest


def first_rows_ms(window, scenario):
    apply_and_wait(window, scenario)
    started = time.process_time()
    window.results.tabs.show_tab("gpus")
    while not window.results.tabs.currentWidget().page.rows:
        QApplication.processEvents()
        time.sleep(0.002)
    return 1000 * (time.process_time() - started)


def finder(options):
    window, stalls = open_window(), []
    first = window.document.scenario
    largest = switch_engine(first.with_model(preset(LARGEST_PRESETS[0])), "vllm")
    yield Row("First rows of the GPUs page", first_rows_ms(window, largest), "ms", max_value=FIRST_ROWS_MS)
    for engine in ENGINES:
        medians = {}
        for name in LARGEST_PRESETS:
            asked = switch_engine(first.with_model(preset(name)), engine)
            workloads = (
                Workload.uniform(32768, 64 + extra) for extra in range(1 if options.quick else options.rounds)
            )
            fills, longest = zip(
                *(fill_ms(window, replace(asked, workload=w)) for w in workloads), strict=True
            )
            medians[name] = median(fills)
            stalls += longest
        worst = max(medians, key=medians.get)
        yield Row(
            f"GPUs page filled: {ENGINES[engine].label} (worst: {worst})",
            medians[worst],
            "ms",
            max_value=FILL_MS,
        )
    yield Row("Longest stall while the GPUs page fills", max(stalls), "ms", max_value=STALL_MS)
    window.close()
