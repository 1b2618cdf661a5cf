"""The compute buffer: an allocator's peak, so an estimate. docs/accuracy.md has how close it comes."""

from kvgui.domain.model import Model
from kvgui.domain.stores import Index, KeyValue, Recurrent
from kvgui.domain.units import MIB
from kvgui.domain.usage import Term
from kvgui.engines.llama_cpp.cells import Cells
from kvgui.engines.plan import Overhead

COMPUTE, COMPUTE_KEY = "Compute buffer", "compute"
DRIVER = Overhead(450 * MIB, 200 * MIB, 800 * MIB)  # a CUDA or HIP context and its workspaces
METAL_DRIVER = Overhead(50 * MIB, 0, 200 * MIB)
PROJECTOR_COMPUTE = Overhead(250 * MIB, 50 * MIB, 1024 * MIB)


class Compute:
    def __init__(self, model: Model, flash: bool, unpacks_cache: bool) -> None:
        stores, hidden = model.store_counts, model.hidden_size
        mixer = max((4 * store.conv_channels for store in stores if isinstance(store, Recurrent)), default=0)
        routed = 2 * model.active_experts * hidden
        self._token_bytes = 4 * (max(3 * model.mlp_width, routed, mixer) + 5 * hidden)
        self._logit_bytes = 4 * (model.vocabulary + hidden)
        attends = bool(model.textbook_kv_heads or any(isinstance(store, KeyValue) for store in stores))
        masks = 4 if any(isinstance(store, Index) for store in stores) else 1
        pair_bytes = 2 * masks if flash else 4 * (model.query_heads + 1)
        self._pair_bytes = pair_bytes if attends else 0
        # GPUs attend on a 16-bit copy of one layer's quantized keys and values.
        widths = [
            s.heads * (s.key_dim + s.value_dim) for s in stores if isinstance(s, KeyValue) and not s.window
        ]
        self._cell_bytes = 2 * max(widths, default=0) if unpacks_cache else 0

    def term(self, cells: Cells, on_gpu: bool, has_output: bool) -> Term:
        pair_bytes, cell_bytes = self._pair_bytes, self._cell_bytes if on_gpu else 0
        copy_bytes = cells.per_stream * cells.streams * cell_bytes
        size_bytes = cells.ubatch * (self._token_bytes + pair_bytes * cells.per_stream) + copy_bytes
        # Releases up to early 2026 also reserved logits for the whole micro-batch.
        high_bytes = 2 * size_bytes + (cells.ubatch * self._logit_bytes if has_output else 0)

        def working() -> str:
            each = f"{self._token_bytes:,} B + {cells.per_stream:,} cells × {pair_bytes} B"
            text = f"{cells.ubatch:,} tokens × ({each})"
            return text + (f" + {copy_bytes:,} B for one layer’s cache in 16 bits" if copy_bytes else "")

        return Overhead(size_bytes, (size_bytes - copy_bytes) // 2, high_bytes).term(
            COMPUTE, working, COMPUTE_KEY
        )
