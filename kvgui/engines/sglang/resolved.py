"""The settings with every default filled in, as SGLang does from the model and the card."""

from kvgui.domain.generations import Generation
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.engines.sglang.settings import SglangSettings


class Resolved:
    def __init__(self, scenario: Scenario, model: Model, release: str) -> None:
        self.model, self.release = model, release
        self.settings = settings = scenario.settings_of(SglangSettings)
        self.gpu, self.card_bytes = scenario.hardware.gpu, scenario.hardware.card_bytes
        self.generation = Generation.of(self.gpu.architecture)
        self.gpus, self.stages, self.replicas = scenario.hardware.count, settings.pp_size, settings.dp_size
        self.tensor_gpus = max(1, self.gpus // (self.stages * self.replicas))
        self.attention_groups = settings.attn_dp_size
        self.attention_gpus = max(1, self.tensor_gpus // self.attention_groups)
