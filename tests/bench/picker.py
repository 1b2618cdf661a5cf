"""Typing and moving in the list of models, each key timed until its repaint is done."""

import time
from statistics import quantiles

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from kvgui.storage.catalogue import listings
from kvgui.views.form.model_box import ModelBox
from tests.bench.actions import STALL_MS, costs_ms
from tests.bench.table import Row
from tests.bench.window import FRAME_MS, open_window, settle

QUERIES = ("llama 70", "e", "qwen3 30b fp8", "meta-llama/Llama-2-7b-hf", "gemma3:27b")


def key_ms(box, key):
    started = time.thread_time()
    QTest.keyClick(box, key)
    settle()
    return 1000 * (time.thread_time() - started)


def picker(options):
    window = open_window()
    box = window.findChild(ModelBox)
    box.setFocus()
    total_ms, stall_ms = costs_ms(window, box.showPopup)
    title = (
        f"Open the list of {len(listings())} models for the first time ({total_ms:,.0f} ms to its verdicts)"
    )
    yield Row(f"{title}: longest stall", stall_ms, "ms", max_value=STALL_MS)
    paging = [key_ms(box, key) for key in (Qt.Key.Key_PageDown, Qt.Key.Key_PageUp) for _ in range(20)]
    typing = []
    for query in QUERIES * options.rounds:
        QTest.keyClick(box, Qt.Key.Key_Escape)
        typing += [key_ms(box, letter) for letter in query]
    for kind, times in (("Typing", typing), ("Paging", paging)):
        p95 = quantiles(times, n=20, method="inclusive")[-1]
        yield Row(f"{kind} in the list of models to repaint, 95th percentile", p95, "ms", max_value=FRAME_MS)
    QTest.keyClick(box, Qt.Key.Key_Escape)
    window.close()
