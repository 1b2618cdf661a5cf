"""llama.cpp: caches allocated whole at start-up, and layers placed on GPUs or on the host."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from kvgui.domain.model import Model
from kvgui.domain.precision import FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.engines.llama_cpp.settings import CACHE_TYPES, RELEASES, LlamaCppSettings, settings_in_force
from kvgui.engines.protocol import Engine, Opening

if TYPE_CHECKING:
    from kvgui.engines.dialect import Dialect
    from kvgui.engines.logs import LogReader
    from kvgui.engines.plan import Plan
    from kvgui.engines.tactics import Tactics


class LlamaCpp(Engine):
    settings_type = LlamaCppSettings
    label = "llama.cpp"
    releases = RELEASES
    cache_precisions: ClassVar = {name: FORMATS[name].title for name in CACHE_TYPES}
    leaves_out = (
        "The server’s prompt cache and checkpoints in the host’s RAM (up to 8 GiB by default), draft models, "
        "and whatever else runs on the computer."
    )
    variant = "app"
    file_types = ("Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "IQ4_XS", "Q3_K_M", "Q2_K")
    runs_without_gpu = True

    def plan(self, scenario: Scenario) -> "Plan":
        from kvgui.engines.llama_cpp.plan import LlamaCppPlan

        return LlamaCppPlan(self, scenario)

    def tactics(self) -> "Tactics":
        from kvgui.engines.llama_cpp.tactics import LlamaCppTactics

        return LlamaCppTactics()

    def dialect(self) -> "Dialect":
        from kvgui.engines.llama_cpp.dialect import LlamaCppDialect

        return LlamaCppDialect(self)

    def log_reader(self) -> "LogReader[Any]":
        from kvgui.engines.llama_cpp.calibration import LlamaCppLogReader

        return LlamaCppLogReader()

    def opening(self, model: Model, path: Path) -> Opening | None:
        from kvgui.engines.llama_cpp.opening import opening

        return opening(path) if model.gguf_type else None

    def uses_host_ram(self, scenario: Scenario) -> bool:
        return True

    def layout_settings(self, scenario: Scenario) -> tuple[object, ...]:
        settings = settings_in_force(scenario)
        return settings.n_gpu_layers, settings.n_cpu_moe, settings.tensor_split
