"""A GGUF file brings with it the app that keeps it."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Scenario
from kvgui.engines.llama_cpp.apps import OllamaSettings
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.protocol import Opening
from kvgui.engines.registry import with_settings
from kvgui.readers import ollama
from kvgui.readers.local_models import app_of


def opening(path: Path, engine: str) -> Opening | None:
    """None where another of the three engines keeps the file."""
    if (app_of(path) or LlamaCppSettings.engine) != engine:
        return None
    context, own = None, {}
    if engine == OllamaSettings.engine:
        with suppress(InputError):  # damaged parameters do not hide a sound model
            context = ollama.num_ctx(path)
            own = {
                "n_gpu_layers": ollama.parameter(path, "num_gpu", least=0),
                "ubatch_size": ollama.parameter(path, "num_batch"),
            }

    def opened(scenario: Scenario) -> Scenario:
        scenario = with_settings(
            scenario, **{name: value for name, value in own.items() if value is not None}
        )
        if not context:
            return scenario
        return with_settings(
            replace(scenario, workload=scenario.workload.with_context(context)), num_ctx=None
        )

    return opened
