"""Tensors that live only while Transformers reads a prompt. docs/accuracy.md has how they were counted."""

from collections.abc import Callable

from kvgui.domain.model import Grade, Model
from kvgui.domain.stores import Index, Mixer, Part, Recurrent
from kvgui.domain.units import counted
from kvgui.domain.usage import Term
from kvgui.domain.workload import Workload
from kvgui.engines.transformers.settings import TransformersSettings

# Without their optional kernels, recurrent layers scan in float32 chunks.
_SCAN_BYTES_PER_CHANNEL = {Mixer.MAMBA1: 60, Mixer.MAMBA2: 60, Mixer.DELTA_NET: 20, Mixer.KDA: 20}
# For each query head and pair of tokens: 16-bit scores, their float32 copy and its softmax.
_EAGER_SCORE_BYTES = 10
_INDEX_SCORE_BYTES = 5


class Prefill:
    def __init__(self, model: Model, settings: TransformersSettings, element_bytes: int) -> None:
        self.model, self.settings, self.element_bytes = model, settings, element_bytes
        stores = model.store_counts
        # Gate, up and their product beside the residual stream; experts also copy each token in and out.
        routed = model.mlp_width + 2 * model.active_experts * model.hidden_size if model.active_experts else 0
        mlp_bytes = element_bytes * (3 * model.mlp_width + routed + 4 * model.hidden_size)
        scans = [
            store.conv_channels * _SCAN_BYTES_PER_CHANNEL.get(store.mixer, 0)
            for store in stores
            if isinstance(store, Recurrent)
        ]
        self.token_bytes = max([mlp_bytes, *scans])
        self.is_plain = self.token_bytes == mlp_bytes and not routed
        self.shortest_window = min(filter(None, (getattr(store, "window", 0) for store in stores)), default=0)
        self.score_bytes = _INDEX_SCORE_BYTES if any(isinstance(store, Index) for store in stores) else 0
        if settings.attention == "eager" and model.textbook_kv_heads:
            self.score_bytes = _EAGER_SCORE_BYTES

    def terms(self, workload: Workload) -> list[Term]:
        context, batch, heads = workload.context, workload.batch, self.model.query_heads

        def tokens(power: str = "") -> str:
            return f"{context:,}{power} tokens × {counted(batch, 'sequence')}"

        activations = _estimated(
            "Prefill activations",
            self.token_bytes * context * batch,
            lambda: f"{self.token_bytes:,} B in the widest layer × {tokens()}",
            self.is_plain,
        )
        scores = _estimated(
            "Attention scores",
            self.score_bytes * heads * context**2 * batch,
            lambda: f"{self.score_bytes} B × {counted(heads, 'query head')} × {tokens('²')}",
            is_plain=False,
        )
        masks = self._masks(workload)
        mask = _estimated(
            "Attention mask",
            masks * context**2,
            lambda: f"{counted(masks, 'mask')} × {context:,}² tokens × 1 B",
        )
        return [activations, scores, mask]

    def logits(self, workload: Workload) -> Term:
        positions = workload.batch * (workload.context if self.settings.all_logits else 1)
        element_bytes = self.element_bytes + (0 if self.settings.all_logits else 4)  # generate() copies them
        return _estimated(
            "Logits",
            positions * self.model.vocabulary * element_bytes,
            lambda: (
                f"{counted(positions, 'position')} × {self.model.vocabulary:,} tokens × {element_bytes} B"
            ),
        )

    def _masks(self, workload: Workload) -> int:
        """SDPA needs one only where attention is not plainly causal: past a window, or with padding."""
        if self.settings.attention == "flash_attention_2":
            return 0
        if len(workload.lengths) > 1:
            return workload.batch
        return int(0 < self.shortest_window < workload.context)


def _estimated(label: str, size_bytes: int, working: Callable[[], str], is_plain: bool = True) -> Term:
    """The upper margin also covers the allocator's fragmentation."""
    below_bytes, above_bytes = (
        (size_bytes // 10, size_bytes * 2 // 5) if is_plain else (size_bytes // 2, size_bytes * 2 // 3)
    )
    return Term(Part.RUNTIME, label, size_bytes, working, Grade.ESTIMATED, below_bytes, above_bytes)
