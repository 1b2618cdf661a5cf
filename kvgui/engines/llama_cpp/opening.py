"""A GGUF file brings with it the app that keeps it."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Scenario
from kvgui.engines.llama_cpp.settings import App
from kvgui.engines.protocol import Opening
from kvgui.engines.registry import with_settings
from kvgui.readers import ollama
from kvgui.readers.local_models import app_of

_APPS: dict[str | None, App] = {None: "llama-server", "ollama": "Ollama", "lm-studio": "LM Studio"}


def opening(path: Path) -> Opening:
    keeper, context = app_of(path), None
    with suppress(InputError):  # damaged parameters do not hide a sound model
        context = ollama.num_ctx(path) if keeper == "ollama" else None

    def opened(scenario: Scenario) -> Scenario:
        scenario = with_settings(scenario, app=_APPS[keeper])
        if not context:
            return scenario
        return with_settings(
            replace(scenario, workload=scenario.workload.with_context(context)), ctx_size=None
        )

    return opened
