"""vLLM: a pool of equal blocks that all layers draw on."""

import re
from typing import TYPE_CHECKING, Any, ClassVar

from kvgui.domain.measured import model_checksum
from kvgui.domain.scenario import Scenario
from kvgui.domain.traffic import Request
from kvgui.engines.protocol import Engine
from kvgui.engines.vllm.cache_types import CACHE_TYPES
from kvgui.engines.vllm.releases import RELEASES
from kvgui.engines.vllm.settings import VllmSettings

if TYPE_CHECKING:
    from kvgui.engines.dialect import Dialect
    from kvgui.engines.logs import LogReader
    from kvgui.engines.plan import Plan
    from kvgui.engines.replay import Replay
    from kvgui.engines.tactics import Tactics


class Vllm(Engine):
    settings_type = VllmSettings
    label = "vLLM"
    releases = RELEASES
    cache_precisions: ClassVar = {name: kind.label for name, kind in CACHE_TYPES.items()}
    leaves_out = "Whatever requests share beyond one common prefix, and other programs on the card."
    replays_traffic = True
    takes_draft = True
    takes_adapters = True

    def plan(self, scenario: Scenario) -> "Plan":
        from kvgui.engines.vllm.plan import VllmPlan

        return VllmPlan(self, scenario)

    def tactics(self) -> "Tactics":
        from kvgui.engines.vllm.tactics import VllmTactics

        return VllmTactics()

    def dialect(self) -> "Dialect":
        from kvgui.engines.vllm.dialect import VllmDialect

        return VllmDialect(self)

    def log_reader(self) -> "LogReader[Any]":
        from kvgui.engines.vllm.calibration import VllmLogReader

        return VllmLogReader()

    def replay(self, scenario: Scenario, requests: list[Request], users: int | None) -> "Replay":
        from kvgui.engines.vllm.replay.questions import VllmReplay

        return VllmReplay(scenario, requests, users)

    def release_named(self, text: str) -> str:
        """0.11.1 and 0.11.2 changed rules, as patches otherwise do not, so they are not taken for 0.11."""
        return patch[1] if (patch := re.match(r"v?(0\.11\.[12])\b", text)) else super().release_named(text)

    def weights_settings(self, scenario: Scenario) -> tuple[object, ...]:
        settings = scenario.settings_of(VllmSettings)
        loaded_besides = (
            scenario.draft and model_checksum(scenario.draft),
            scenario.adapters,
            settings.quantization,
        )
        own = settings.dtype, settings.language_model_only, bool(settings.draft_tokens)
        return (*own, *filter(None, loaded_besides))

    def uses_host_ram(self, scenario: Scenario) -> bool:
        settings = scenario.settings_of(VllmSettings)
        return bool(settings.cpu_offload_gb or settings.kv_offloading_size)

    def layout_settings(self, scenario: Scenario) -> tuple[object, ...]:
        settings = scenario.settings_of(VllmSettings)
        return (
            settings.pipeline_parallel_size,
            settings.data_parallel_size,
            settings.decode_context_parallel_size,
            settings.enable_expert_parallel,
            float(settings.cpu_offload_gb),
        )
