"""Everything else that one does in the window: the time to its last answer, and the longest stall."""

import time

from PySide6.QtWidgets import QApplication

from kvgui.domain.scenario import Profile
from kvgui.profiles.files import load_profile
from kvgui.viewmodels.jobs import is_working
from kvgui.views.exports import Exports
from tests.bench.inputs import input_folder, sizes_of
from tests.bench.table import Row
from tests.bench.window import open_window
from tests.scenarios import scenario

STALL_MS = 50
COMMAND = "vllm serve Qwen/Qwen3-32B -tp 2 --max-model-len 32768 --kv-cache-dtype fp8"


def costs_ms(window, action):
    """Processor time of all threads, and the longest that the window's own thread was busy at a stretch."""
    started, stalls = time.process_time(), []
    step, idle_passes = action, 0
    while idle_passes < 3:
        before = time.thread_time()
        step()
        stalls.append(time.thread_time() - before)
        step, idle_passes = QApplication.processEvents, 0 if is_working(window) else idle_passes + 1
        time.sleep(0.01)
    return 1000 * (time.process_time() - started), 1000 * max(stalls)


def cases(window, folder, sizes):
    """A title, the profile to start from, and what the user does."""
    profiles = {size: load_profile(folder / f"{size}.kvprofile") for size in sizes}
    small = profiles["small"]
    served = Profile(scenario("llama-3.1-8b", 32_768, gpu="h100", engine="vllm"))
    exports = Exports(window, window.document, lambda _notice: None)

    def opening(name):
        return lambda: window.files.open(folder / name)

    def showing(tab):
        return lambda: window.results.tabs.show_tab(tab)

    yield "Open a config", small, opening("config.json")
    yield "Paste a launch command", small, lambda: window.files.open_text(COMMAND)
    yield "Advice, small model", small, lambda: window.document.apply(scenario("llama-2-13b"))
    hopeless = scenario("kimi-k3", 131_072, 64, "h100", 8, engine="vllm")
    yield "Advice, largest model", small, lambda: window.document.apply(hopeless)
    for size, profile in profiles.items():
        yield f"Open a {size} GGUF", small, opening(f"{size}.gguf")
        yield f"Open a {size} safetensors folder", small, opening(size)
        yield f"Open a {size} log", small, opening(f"{size}.log")
        yield f"Open a {size} trace, and replay it to all answers", served, opening(f"{size}.csv")
        yield f"Open a {size} profile", served, opening(f"{size}.kvprofile")
        yield f"Save a {size} profile", profile, lambda: window.file.save(folder / "saved.kvprofile")
        yield f"Compare page, {size} profile", profile, showing("compare")
        yield f"Copy the summary, {size} profile", profile, exports.copy_summary
        yield f"Copy the chart, {size} profile", profile, exports.copy_chart


def actions(options):
    window = open_window()
    for title, profile, action in cases(window, input_folder(options), sizes_of(options)):
        window.results.tabs.show_tab("chart")
        costs_ms(window, lambda profile=profile: window.file.show(profile))
        total_ms, stall_ms = costs_ms(window, action)
        if dialog := QApplication.activeModalWidget():
            dialog.close()
        yield Row(f"{title} ({total_ms:,.0f} ms in all): longest stall", stall_ms, "ms", max_value=STALL_MS)
    window.file.new()
    window.close()
