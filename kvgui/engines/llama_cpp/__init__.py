"""llama.cpp: caches allocated whole at start-up, and layers placed on GPUs or on the host."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.model import Model
from kvgui.domain.precision import FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.settings import Settings
from kvgui.engines.llama_cpp.apps import LmStudioSettings, OllamaSettings, settings_in_force
from kvgui.engines.llama_cpp.settings import CACHE_TYPES, RELEASES, LlamaCppSettings
from kvgui.engines.protocol import Engine, Opening

if TYPE_CHECKING:
    from kvgui.engines.dialect import Dialect
    from kvgui.engines.logs import LogReader
    from kvgui.engines.plan import Plan
    from kvgui.engines.tactics import Tactics


class LlamaCpp(Engine):
    settings_type: ClassVar[type[Settings]] = LlamaCppSettings
    label = "llama.cpp"
    releases: ClassVar[tuple[str, ...]] = RELEASES
    cache_precisions: ClassVar = {name: FORMATS[name].title for name in CACHE_TYPES}
    leaves_out = (
        "The server’s prompt cache and checkpoints in the host’s RAM (up to 8 GiB by default), "
        "and whatever else runs on the computer."
    )
    takes_draft = True
    file_types = ("Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "IQ4_XS", "Q3_K_M", "Q2_K")
    runs_without_gpu = True

    def plan(self, scenario: Scenario) -> "Plan":
        from kvgui.engines.llama_cpp.plan import LlamaCppPlan

        return LlamaCppPlan(self, scenario)

    def tactics(self) -> "Tactics":
        from kvgui.engines.llama_cpp.tactics import LlamaCppTactics

        return LlamaCppTactics()

    def dialect(self) -> "Dialect":
        from kvgui.engines.llama_cpp.command.server import ServerDialect

        return ServerDialect(self)

    def log_reader(self) -> "LogReader[Any] | None":
        from kvgui.engines.llama_cpp.calibration import LlamaCppLogReader

        return LlamaCppLogReader()

    def opening(self, model: Model, path: Path) -> Opening | None:
        from kvgui.engines.llama_cpp.opening import opening

        return opening(path, self.name) if model.gguf_type else None

    def uses_host_ram(self, scenario: Scenario) -> bool:
        return True

    def layout_settings(self, scenario: Scenario) -> tuple[object, ...]:
        settings = settings_in_force(scenario)
        placed = settings.n_gpu_layers, settings.n_cpu_moe, settings.tensor_split
        return (*placed, settings.override_tensor) if settings.override_tensor else placed


class _App(LlamaCpp):
    """A program that downloads GGUF files and runs llama.cpp on them."""

    releases = ()

    def log_reader(self) -> None:
        """Its log is llama.cpp's, whose reader takes it."""

    def starting_weights(self, scenario: Scenario) -> str:
        from kvgui.engines.llama_cpp.downloads import usual_download

        return (
            scenario.weight_precision
            if scenario.weight_precision in MIXES
            else usual_download(scenario.model)
        )


class Ollama(_App):
    settings_type = OllamaSettings
    label = "Ollama"

    def plan(self, scenario: Scenario) -> "Plan":
        from kvgui.engines.llama_cpp.app_plans import OllamaPlan

        return OllamaPlan(self, scenario)

    def dialect(self) -> "Dialect":
        from kvgui.engines.llama_cpp.command.ollama import OllamaDialect

        return OllamaDialect(self)

    def names(self, model: Model) -> bool:
        return ":" in model.download

    def tactics(self) -> "Tactics":
        from kvgui.engines.llama_cpp.tactics import OllamaTactics

        return OllamaTactics()


class LmStudio(_App):
    settings_type = LmStudioSettings
    label = "LM Studio"

    def plan(self, scenario: Scenario) -> "Plan":
        from kvgui.engines.llama_cpp.app_plans import LmStudioPlan

        return LmStudioPlan(self, scenario)

    def dialect(self) -> "Dialect":
        from kvgui.engines.llama_cpp.command.lm_studio import LmStudioDialect

        return LmStudioDialect(self)
