"""The formula splits by head, over whole nodes."""

from collections.abc import Iterator, Sequence

from kvgui.domain.generations import stores_fp8
from kvgui.domain.hardware import Gpu
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.engines.tactics import CLUSTER_GPUS, NODE_GPUS, Tactics
from kvgui.engines.trial import Layout


class FormulaTactics(Tactics):
    most_gpus = CLUSTER_GPUS
    caveat = "The formula only splits by head; engines have more layouts."

    def cache_precisions(self, gpu: Gpu) -> Sequence[str]:
        return ["fp16", "fp8" if stores_fp8(gpu) else "int8"]

    def layouts(self, scenario: Scenario, model: Model, most_gpus: int) -> Iterator[Layout]:
        counts = (count for count in range(1, most_gpus + 1) if count <= NODE_GPUS or count % NODE_GPUS == 0)
        return (Layout(count) for count in counts if model.query_heads % count == 0)
