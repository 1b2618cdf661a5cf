"""Takes every picture in docs/images from the real window: `python3 packaging/dev.py pictures`."""

import os
import tempfile
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtWidgets import QApplication

from kvgui.domain.scenario import Profile
from kvgui.domain.traffic import FORMAT_1_CLASSES, Traffic
from kvgui.engines.registry import switch_engine
from kvgui.storage.defaults import default_scenario
from kvgui.viewmodels.preferences import Preferences
from kvgui.views.app import wait_for_answers
from kvgui.views.exports import Exports
from kvgui.views.main_window import MainWindow
from kvgui.views.theme import apply_theme
from tests.bench.__main__ import FOLDER_VARIABLES
from tests.readers.logs import OLD_MOE
from tests.scenarios import scenario

IMAGES = Path(__file__).parent.parent / "docs" / "images"


def on_vllm(*arguments, **options):
    return switch_engine(scenario(*arguments, **options), "vllm")


def scenes():
    served = on_vllm("llama-3.1-70b", 8192, 32, "h100", 4)
    rivals = replace(served, cache_precision="fp8"), on_vllm("qwen3-32b", 8192, 32, "h100", 2)
    return {
        "first-launch": (Profile(default_scenario()), "chart"),
        "window": (Profile(served), "chart"),
        "fit": (Profile(on_vllm("llama-3.1-70b", 32768, 16, "h100", 4)), "chart"),
        "models": (Profile(switch_engine(scenario("qwen3-8b", 16384), "ollama")), "models"),
        "gpus": (Profile(on_vllm("deepseek-v3", 32768, 64, "h100", 8)), "gpus"),
        "compare": (Profile(served, rivals), "compare"),
        "traffic": (
            Profile(on_vllm("llama-3.1-8b", 4096, 8), traffic=Traffic(32, classes=FORMAT_1_CLASSES)),
            "traffic",
        ),
    }


def main():
    app = QApplication([])
    apply_theme(app, "light")
    window = MainWindow(Preferences(persistent=False), autosave=False)
    window.resize(1280, 720)
    window.show()
    for name, (profile, tab) in scenes().items():
        window.file.show(profile)
        window.results.tabs.show_tab(tab)
        wait_for_answers(window)
        window.grab().save(str(IMAGES / f"{name}.png"))

    window.file.show(scenes()["window"][0])
    window.results.tabs.show_tab("chart")
    Exports(window, window.document, lambda _notice: None).copy_chart()
    app.clipboard().image().save(str(IMAGES / "share.png"))

    window.files.open_text(OLD_MOE)
    wait_for_answers(window)
    app.activeModalWidget().grab().save(str(IMAGES / "log.png"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(dict.fromkeys(FOLDER_VARIABLES, home), QT_QPA_PLATFORM="offscreen")
        main()
