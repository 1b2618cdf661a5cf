"""The two readings of free memory from which SGLang sizes its pools: before and after it loads the model."""

from msgspec import Struct

from kvgui.domain.measured import MeasuredCard
from kvgui.domain.units import MIB
from kvgui.domain.usage import Term
from kvgui.engines.measured import measured_overhead, measured_weights
from kvgui.engines.plan import Overhead
from kvgui.engines.sglang.resolved import Resolved

_CONTEXT = Overhead(700 * MIB, 300 * MIB, 2000 * MIB)


class FreeMemory(Struct, frozen=True):
    """Of one GPU of a pipeline stage. The terms' ranges are those of the readings."""

    card_bytes: int
    taken_before: list[Term]  # what is gone before the model is loaded
    loaded: list[Term]  # what loading takes, a draft included

    @property
    def before_bytes(self) -> int:
        return self.card_bytes - sum([term.size_bytes for term in self.taken_before])

    @property
    def after_bytes(self) -> int:
        return self.before_bytes - sum([term.size_bytes for term in self.loaded])


def free_memory(config: Resolved, weights: list[Term], measured: MeasuredCard) -> FreeMemory:
    """`weights` are the model's on this GPU, and then a draft's. A log's figure stands for them all."""
    context = _CONTEXT.term("CUDA context", lambda: "typical of an idle card")
    taken = [context] if measured.overhead_bytes is None else measured_overhead(measured, context.label, [])
    loaded = weights if measured.weights_bytes is None else [measured_weights(measured, weights[0])]
    return FreeMemory(config.card_bytes, taken, loaded)
