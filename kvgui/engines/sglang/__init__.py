"""SGLang: pools of tokens and of recurrent states, sized from the memory that is free after loading."""

from typing import TYPE_CHECKING, Any, ClassVar

from kvgui.domain.measured import model_checksum
from kvgui.domain.scenario import Scenario
from kvgui.engines.protocol import Engine
from kvgui.engines.sglang.cache_types import CACHE_TYPES
from kvgui.engines.sglang.releases import RELEASES
from kvgui.engines.sglang.settings import SglangSettings

if TYPE_CHECKING:
    from kvgui.engines.dialect import Dialect
    from kvgui.engines.logs import LogReader
    from kvgui.engines.plan import Plan
    from kvgui.engines.tactics import Tactics


class Sglang(Engine):
    settings_type = SglangSettings
    label = "SGLang"
    releases = RELEASES
    cache_precisions: ClassVar = {name: kind.label for name, kind in CACHE_TYPES.items()}
    leaves_out = "Whatever requests share beyond one common prefix, and other programs on the card."
    takes_draft = True

    def plan(self, scenario: Scenario) -> "Plan":
        from kvgui.engines.sglang.plan import SglangPlan

        return SglangPlan(self, scenario)

    def tactics(self) -> "Tactics":
        from kvgui.engines.sglang.tactics import SglangTactics

        return SglangTactics()

    def log_reader(self) -> "LogReader[Any]":
        from kvgui.engines.sglang.calibration import SglangLogReader

        return SglangLogReader()

    def dialect(self) -> "Dialect":
        from kvgui.engines.sglang.dialect import SglangDialect

        return SglangDialect(self)

    def weights_settings(self, scenario: Scenario) -> tuple[object, ...]:
        settings = scenario.settings_of(SglangSettings)
        return (
            settings.dtype,
            settings.quantization,
            settings.enable_multimodal,
            settings.language_model_only,
            settings.speculative_algorithm,
            scenario.draft and model_checksum(scenario.draft),
        )

    def layout_settings(self, scenario: Scenario) -> tuple[object, ...]:
        settings = scenario.settings_of(SglangSettings)
        return settings.pp_size, settings.dp_size, settings.attn_dp_size, settings.ep_size, settings.dcp_size
