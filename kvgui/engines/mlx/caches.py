"""The caches that mlx-lm builds for a model's stores, and what --kv-bits does to them."""

from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.model import Model
from kvgui.domain.precision import Format
from kvgui.domain.stores import Index, KeyValue, Latent, Mixer, Recurrent, Store
from kvgui.domain.usage import Term
from kvgui.domain.workload import Workload
from kvgui.engines.dense import Rows, rows_of
from kvgui.engines.mlx import families
from kvgui.engines.mlx.growth import Moment, chunked_room, full_room, rotating_room


class Kind(Enum):
    FULL = auto()
    ROTATING = auto()
    CHUNKED = auto()
    OTHER = auto()  # recurrent state, and whatever kvgui counts without padding


class Cache(Struct, frozen=True):
    store: Store
    layers: int
    kind: Kind
    window: int = 0

    def room(self, moment: Moment) -> int:
        match self.kind:
            case Kind.FULL:
                return full_room(moment)
            case Kind.ROTATING:
                return rotating_room(self.window, moment)
            case Kind.CHUNKED:
                return chunked_room(self.window, moment)
            case Kind.OTHER:
                return moment.tokens

    def terms(self, moment: Moment, batch: int, elements: Format, native: Format) -> Iterator[Term]:
        room = self.room(moment)
        for rows in self._rows(elements, native):
            if self.kind is not Kind.OTHER:
                rows = replace(rows, rows_for=lambda _: room, noun="allocated token")
            yield rows.term(Workload.uniform(moment.tokens, batch))

    def _rows(self, elements: Format, native: Format) -> Iterator[Rows]:
        """The first Mamba keeps its state in the model's precision, and not in float32."""
        store = self.store
        if isinstance(store, Recurrent) and store.mixer is Mixer.MAMBA1:
            count, label = store.state_elements, f"{store.label} state"
            working = f"{count:,} elements × {native.working}"
            yield Rows(
                store.part, label, self.layers, native.size_bytes(count), working, lambda _: 1, noun=""
            )
            store = replace(store, state_elements=0)
        yield from rows_of(store, self.layers, elements, native)


def caches_of(model: Model, max_kv_size: int | None) -> list[Cache]:
    limit = None if families.makes_own_cache(model) else max_kv_size
    found = []
    for store, layers in model.store_counts.items():
        match store:
            case Recurrent():
                found.append(Cache(_state(store), layers, Kind.OTHER))
            case KeyValue() | Latent():
                found.append(_attention(model, store, layers, limit))
            case Index(stride=1) if model.family in families.DOUBLED_INDEX:
                found.append(Cache(replace(store, dim=2 * store.dim), len(model.layers), Kind.FULL))
            case Index(stride=1):
                found.append(Cache(store, layers, Kind.FULL))
            case _:
                found.append(Cache(store, layers, Kind.OTHER))
    return found


def _attention(model: Model, store: KeyValue | Latent, layers: int, limit: int | None) -> Cache:
    if isinstance(store, Latent) and store.expanded and model.family in families.EXPANDS_LATENT:
        store = store.expanded
    if not families.keeps_windows(model):
        store = replace(store, window=limit)
    if not store.window:
        return Cache(store, layers, Kind.FULL)
    is_chunked = isinstance(store, KeyValue) and store.chunked
    return Cache(store, layers, Kind.CHUNKED if is_chunked else Kind.ROTATING, store.window)


def _state(store: Recurrent) -> Recurrent:
    """A convolution keeps the inputs before the present one."""
    return replace(store, conv_kernel=store.conv_kernel - 1)


def quantization_failure(model: Model, caches: list[Cache], group: int) -> str | None:
    """Why mlx-lm raises an exception once it has to quantize these caches."""
    if model.family in families.LISTED_CACHES:
        return None
    if model.family in families.OWN_ATTENTION:
        return f"the {model.family} family’s attention cannot read a quantized cache"
    for cache in caches:
        match cache.kind, cache.store:
            case Kind.ROTATING, _:
                return "it cannot quantize a rotating cache"
            case Kind.FULL, Latent():
                return "latent attention cannot read a quantized cache"
            case Kind.FULL, KeyValue(key_dim=keys, value_dim=values) if keys % group or values % group:
                return (
                    f"groups of {group} do not divide heads that are {keys if keys % group else values} wide"
                )
    return None
