"""How many cells each cache has: the flags that a workload leads to, and llama.cpp's rounding of them."""

from msgspec import Struct

from kvgui.domain.units import round_up
from kvgui.domain.workload import Workload
from kvgui.engines.llama_cpp.settings import LlamaCppSettings

MAX_SLOTS = 256
DEFAULT_UBATCH = 512


def padded(cells: int) -> int:
    return round_up(cells, 256)


class Cells(Struct, frozen=True):
    ctx_size: int
    slots: int
    unified: bool
    ubatch: int
    swa_full: bool

    @classmethod
    def of(cls, workload: Workload, settings: LlamaCppSettings) -> "Cells":
        unified, slots = bool(settings.kv_unified), settings.parallel or workload.batch
        ctx_size = settings.ctx_size or (workload.tokens if unified else workload.context * slots)
        ubatch = settings.ubatch_size or DEFAULT_UBATCH
        return cls(ctx_size, slots, unified, min(ubatch, settings.batch_size, ctx_size), settings.swa_full)

    @property
    def streams(self) -> int:
        return 1 if self.unified else self.slots

    @property
    def per_stream(self) -> int:
        return padded(padded(self.ctx_size) // self.streams)

    def sliding(self, window: int, sequences: int) -> int:
        """Cells in a stream that `sequences` share."""
        return (
            self.per_stream
            if self.swa_full
            else padded(min(self.per_stream, window * sequences + self.ubatch))
        )

    def shortfall(self, workload: Workload) -> str | None:
        """Why the workload does not fit the cells, whatever the memory."""
        if workload.batch > self.slots:
            return f"There are only {self.slots:,} slots; raise --parallel."
        if (workload.tokens if self.unified else workload.context) > self.per_stream:
            holder = "The cache" if self.unified else "A slot"
            return f"{holder} holds only {self.per_stream:,} tokens; raise --ctx-size."
        return None
