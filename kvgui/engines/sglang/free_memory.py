"""The two readings of free memory from which SGLang sizes its pools: before and after it loads the model.

The constants are fitted to public logs by tools/sglang/fit_free_memory.py; see docs/sglang-logs.md.
"""

from functools import cache

import msgspec
from msgspec import Struct

from kvgui.domain.hardware import Gpu
from kvgui.domain.measured import MeasuredCard
from kvgui.domain.usage import Term
from kvgui.engines.measured import measured_overhead, measured_weights
from kvgui.engines.plan import Overhead
from kvgui.engines.sglang.resolved import Resolved
from kvgui.storage.bundled import RESOURCES

LOADING_KEY = "loading"
_BEFORE_LABEL = "Taken before loading"
_LINKED_ARCHITECTURES = ("sm80", "sm90", "sm10", "gfx9")  # the chips that have NVLink or Infinity Fabric
CAUSES = {
    "context": "for the GPU’s context",
    "large_chip": "for a data-centre chip",
    "peers": "for talking to other GPUs",
    "links": "for fast links",
    "amd_links": "for AMD’s links",
}


class Fit(Struct, frozen=True):
    cause_bytes: dict[str, int]
    lowest: float  # what was taken before loading, as a multiple of the estimate
    highest: float
    loading_bytes: int  # what loading usually took beyond the weights
    highest_loading_share: float  # of the weights; the large excesses were those of large models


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
    if measured.overhead_bytes is None:
        taken = [taken_before(_fit(), causes(config.gpu, config.tensor_gpus * config.stages))]
    else:
        taken = measured_overhead(measured, _BEFORE_LABEL, [])
    if measured.weights_bytes is None:
        loaded = [*weights, loading(_fit(), sum([term.size_bytes for term in weights]))]
    else:
        loaded = [measured_weights(measured, weights[0])]
    return FreeMemory(config.card_bytes, taken, loaded)


def causes(gpu: Gpu, gpus: int) -> list[str]:
    """Those that apply where `gpus` such cards share a model."""
    large, shared = gpu.architecture.startswith(_LINKED_ARCHITECTURES), gpus > 1
    applies = {
        "context": True,
        "large_chip": large,
        "peers": shared,
        "links": large and shared,
        "amd_links": large and shared and gpu.architecture.startswith("gfx"),
    }
    return [cause for cause in CAUSES if applies[cause]]


def taken_before(fit: Fit, present: list[str]) -> Term:
    def working() -> str:
        parts = " + ".join(f"{fit.cause_bytes[cause]:,} B {CAUSES[cause]}" for cause in present)
        return f"{parts}, fitted to public logs"

    size_bytes = sum([fit.cause_bytes[cause] for cause in present])
    overhead = Overhead(size_bytes, round(size_bytes * fit.lowest), round(size_bytes * fit.highest))
    return overhead.term(_BEFORE_LABEL, working)


def loading(fit: Fit, weights_bytes: int) -> Term:
    high_bytes = max(fit.loading_bytes, round(weights_bytes * fit.highest_loading_share))
    overhead = Overhead(fit.loading_bytes, 0, high_bytes)
    return overhead.term("Loading buffers", lambda: "the median of public logs", LOADING_KEY)


@cache
def _fit() -> Fit:
    return msgspec.json.decode((RESOURCES / "sglang_free_memory.json").read_bytes(), type=Fit)
