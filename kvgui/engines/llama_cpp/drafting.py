"""What speculative decoding adds: a second context, for a draft model or the model's own MTP layers."""

from collections import Counter

from msgspec.structs import replace

from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.model import Grade, Layer, Model
from kvgui.domain.precision import FORMATS
from kvgui.domain.quantization import requantized
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import Part, Recurrent
from kvgui.domain.usage import Term
from kvgui.domain.weights import IDLE_ROLES, Role
from kvgui.engines.llama_cpp.caches import Cache, CacheLayout
from kvgui.engines.llama_cpp.cells import Cells
from kvgui.engines.llama_cpp.compute import Compute
from kvgui.engines.llama_cpp.quirks import QUIRKS, Quirk
from kvgui.engines.llama_cpp.settings import LlamaCppSettings


class Drafting:
    """All of it is counted on the device that holds the output. Its cache is in 16 bits."""

    def __init__(self, scenario: Scenario, model: Model, settings: LlamaCppSettings) -> None:
        self.doubts: list[str] = []
        self.remarks: list[str] = []
        self.mtp_weights_bytes = self._snapshots = 0
        self._weights: list[Term] = []
        self._caches: list[tuple[Cache, int]] = []
        self._compute: Compute | None = None
        self._flash = settings.flash_attn != "off"
        if draft := scenario.draft:
            if scenario.weight_precision in MIXES and not draft.gguf_type:
                draft = requantized(draft, scenario.weight_precision)
            size_bytes = draft.bytes_without({*IDLE_ROLES, Role.VISION})
            self._weights = [
                Term(Part.WEIGHTS, "Draft weights", size_bytes, lambda: "as stored", draft.weights_grade)
            ]
            self._add_context(draft, Counter(draft.layers))
            self.doubts.append("A draft model has not been measured on llama.cpp.")
        elif settings.mtp and not model.draft_layers:
            self.doubts.append("MTP is not counted: kvgui knows of no such layers in this model.")
        elif settings.mtp:
            attending = (
                layer
                for layer in reversed(model.layers)
                if any(not isinstance(store, Recurrent) for store in layer.stores)
            )
            like = next(attending, model.layers[-1])
            like_bytes = model.draft_layers * sum(weight.stored_bytes for weight in like.weights)
            self.mtp_weights_bytes = model.bytes_by_role.get(Role.DRAFT) or like_bytes
            self._snapshots = settings.draft_tokens
            self._add_context(model, Counter({like: model.draft_layers}))
            self.remarks.append("MTP’s cache and buffers are estimates, and need a file that has its layers.")

    def _add_context(self, model: Model, layers: Counter[Layer]) -> None:
        fp16 = FORMATS["fp16"]
        layout = CacheLayout(model, QUIRKS.get(model.family, Quirk()), fp16, fp16, self._flash)
        self._caches = [
            (replace(cache, label=f"Draft: {cache.label}"), count)
            for layer, count in layers.items()
            for cache in layout.caches(layer)
        ]
        self._compute = Compute(model, self._flash, unpacks_cache=False)

    def with_snapshots(self, cache: Cache) -> Cache:
        """To take back rejected tokens, a recurrent state is kept once more for each (n_rs_seq)."""
        if cache.part is not Part.STATE or not self._snapshots:
            return cache
        copies = 1 + self._snapshots
        return replace(
            cache, row_bytes=cache.row_bytes * copies, row_working=f"{cache.row_working} × {copies} copies"
        )

    def terms(self, cells: Cells, on_gpu: bool) -> list[Term]:
        if self._compute is None:
            return []
        caches = [replace(cache.term(layers, cells), grade=Grade.ESTIMATED) for cache, layers in self._caches]
        compute = replace(self._compute.term(cells, on_gpu, False), label="Draft’s compute buffer", key="")
        return [*self._weights, *caches, compute]
