"""The tensors that llama.cpp allocates for each store."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.model import Layer, Model
from kvgui.domain.precision import Format
from kvgui.domain.stores import Cross, Index, KeyValue, Latent, Part, Pooled, Recurrent, Store
from kvgui.domain.units import ceil_div, counted
from kvgui.domain.usage import Term
from kvgui.engines.llama_cpp.cells import Cells, padded
from kvgui.engines.llama_cpp.quirks import Quirk

Extent = Callable[[Cells], tuple[int, int]]  # cells in a stream, and streams


class Cache(Struct, frozen=True):
    part: Part
    label: str
    row_bytes: int
    row_working: str
    extent: Extent

    @lru_cache(maxsize=256)  # noqa: B019 (cards with as many layers share the term, and it holds little)
    def term(self, layers: int, cells: Cells) -> Term:
        rows, streams = self.extent(cells)

        def working() -> str:
            held = (
                counted(streams, "slot")
                if self.part is Part.STATE
                else f"{rows:,} cells × {counted(streams, 'stream')}"
            )
            return f"{counted(layers, 'layer')} × {self.row_working} × {held}"

        return Term(self.part, self.label, layers * self.row_bytes * rows * streams, working)


class CacheLayout:
    def __init__(self, model: Model, quirk: Quirk, key: Format, value: Format, flash: bool) -> None:
        self._quirk, self._key, self._value = quirk, key, value
        depth = len(model.layers)
        self._slides = not quirk.ignores_window and quirk.slides_only_with_layers in (None, depth)
        self._known: dict[Store, list[Cache]] = {}
        self.stores = {store: self._as_kept(store) for store in model.store_counts}
        kept = self.stores.values()
        # Without flash attention V is stored transposed, in rows as wide as the model's widest.
        widths = [store.heads * store.value_dim for store in kept if isinstance(store, KeyValue)]
        self._least_value_width = 0 if flash else max(widths, default=0)
        self._value_dim = max((store.value_dim for store in kept if isinstance(store, KeyValue)), default=0)
        self._pads_empty_layers = bool(self._least_value_width) and not any(
            isinstance(s, Recurrent) for s in kept
        )
        # DeepSeek V4's caches have a stream for each slot, even when unified.
        self._by_slot = any(
            isinstance(store, Latent) and not store.expanded and store.window for store in kept
        )

    def caches(self, layer: Layer) -> Iterator[Cache]:
        if not layer.stores and not layer.shares_cache and self._pads_empty_layers:
            yield self._rows(
                Part.FULL, "Layers without attention", 0, self._least_value_width, self._extent(None)
            )
        for store in layer.stores:
            if store not in self._known:
                self._known[store] = list(self._caches(self.stores[store]))
            yield from self._known[store]

    def _as_kept(self, store: Store) -> Store:
        if isinstance(store, Latent) and store.expanded and self._quirk.expands_latent:
            return store.expanded
        return replace(store, window=None) if isinstance(store, KeyValue) and not self._slides else store

    def _caches(self, store: Store) -> Iterator[Cache]:
        match store:
            case KeyValue(heads, key_dim, value_dim, window):
                values = max(heads * value_dim, self._least_value_width)
                yield self._rows(store.part, store.label, heads * key_dim, values, self._extent(window))
            case Latent():
                yield self._rows(store.part, store.label, store.dim, 0, self._extent(store.window))
            case Pooled(dim, stride):
                values = self._value_dim if isinstance(store, Index) and self._quirk.index_has_values else 0
                yield self._rows(store.part, store.label, dim, values, self._extent(None, stride))
                if store.tail_tokens:
                    yield _state(f"{store.label}: tail", store.tail_tokens * store.tail_dim)
            case Recurrent(_, elements, channels, kernel):
                yield _state(f"{store.label} state", elements + (kernel - 1) * channels)
            case Cross():  # computed anew from the encoder's output
                pass

    def _rows(self, part: Part, label: str, keys: int, values: int, extent: Extent) -> Cache:
        working = f"{keys:,} K × {self._key.working}"
        if values:
            working = f"({working} + {values:,} V × {self._value.working})"
        return Cache(
            part, label, self._key.size_bytes(keys) + self._value.size_bytes(values), working, extent
        )

    def _extent(self, window: int | None, stride: int = 1) -> Extent:
        def extent(cells: Cells) -> tuple[int, int]:
            streams = cells.slots if self._by_slot else cells.streams
            if window:
                return cells.sliding(window, cells.slots // streams), streams
            return padded(ceil_div(cells.per_stream, stride)), streams

        return extent


def _state(label: str, elements: int) -> Cache:
    return Cache(
        Part.STATE, label, 4 * elements, f"{elements:,} elements × 4 B", lambda cells: (1, cells.slots)
    )
