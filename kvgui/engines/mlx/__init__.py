"""mlx-lm: caches that grow in steps, in a Mac's unified memory."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace

from kvgui.domain.mlx_weights import MLX_BITS, is_mlx
from kvgui.domain.model import Model
from kvgui.domain.precision import FORMATS
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.engines.mlx.settings import RELEASES, MlxSettings
from kvgui.engines.protocol import Engine, Opening

if TYPE_CHECKING:
    from kvgui.engines.dialect import Dialect
    from kvgui.engines.plan import Plan
    from kvgui.engines.tactics import Tactics

_USUAL_DOWNLOAD = "mlx-4bit"


class Mlx(Engine):
    settings_type = MlxSettings
    label = "MLX"
    releases = RELEASES
    cache_precisions: ClassVar = {name: FORMATS[name].label for name in ("fp16", "bf16")}
    leaves_out = "Images, draft models, adapters, and freed buffers that MLX keeps for reuse."
    file_types = tuple(MLX_BITS)

    def plan(self, scenario: Scenario) -> "Plan":
        from kvgui.engines.mlx.plan import MlxPlan

        return MlxPlan(self, scenario)

    def tactics(self) -> "Tactics":
        from kvgui.engines.mlx.tactics import MlxTactics

        return MlxTactics()

    def dialect(self) -> "Dialect":
        from kvgui.engines.mlx.dialect import MlxDialect

        return MlxDialect(self)

    def opening(self, model: Model, path: Path) -> Opening | None:
        """Whatever LM Studio keeps that is not GGUF, it runs on MLX."""
        from kvgui.readers.local_models import app_of

        if model.gguf_type or not (_is_converted(model) or app_of(path) == "lm-studio"):
            return None
        return _as_stored

    def names(self, model: Model) -> bool:
        return not model.gguf_type and _is_converted(model)

    def starting_weights(self, scenario: Scenario) -> str:
        if _is_converted(scenario.model) or not scenario.model.parameters:
            return PUBLISHED
        return scenario.weight_precision if scenario.weight_precision in MLX_BITS else _USUAL_DOWNLOAD


def _is_converted(model: Model) -> bool:
    """A 16-bit conversion shows only in its name."""
    return is_mlx(model) or (model.repository or "").startswith("mlx-community/")


def _as_stored(scenario: Scenario) -> Scenario:
    return replace(scenario, weight_precision=PUBLISHED)
