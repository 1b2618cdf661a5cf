"""Hugging Face Transformers: a cache that grows with each sequence."""

from typing import TYPE_CHECKING, ClassVar

from kvgui.domain.precision import FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.engines.protocol import Engine
from kvgui.engines.transformers.settings import RELEASES, TransformersSettings

if TYPE_CHECKING:
    from kvgui.engines.plan import Plan


class Transformers(Engine):
    settings_type = TransformersSettings
    label = "Transformers"
    releases = RELEASES
    cache_precisions: ClassVar = {name: FORMATS[name].label for name in ("fp32", "fp16", "bf16")}
    leaves_out = (
        "Beam search, images, gradients, and the unpacking of quantized weights that a GPU cannot run."
    )

    def plan(self, scenario: Scenario) -> "Plan":
        from kvgui.engines.transformers.plan import TransformersPlan

        return TransformersPlan(self, scenario)
