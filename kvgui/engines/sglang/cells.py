"""What one token costs on one GPU of a stage, as in SGLang's model_executor/pool_configurator.py."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from kvgui.domain.generations import Generation
from kvgui.domain.model import Model
from kvgui.domain.stores import Cross, Index, KeyValue, Latent, Part, Recurrent, Store
from kvgui.domain.units import ceil_div
from kvgui.engines.dense import key_value_shape
from kvgui.engines.sglang.cache_types import FP8_TYPES
from kvgui.engines.sglang.resolved import Resolved

_SCALE_GROUP, _SCALE_BYTES = 128, 4  # of FP8 latents and index keys


class Cell(Struct, frozen=True):
    """Equal layers of one pool."""

    part: Part
    label: str
    layers: int
    layer_bytes: float  # for each token
    shape: str
    slides: bool = False  # it is in the sliding pool

    @property
    def size_bytes(self) -> float:
        return self.layers * self.layer_bytes


def token_bytes(cells: list[Cell], sliding: bool = False) -> float:
    return sum([cell.size_bytes for cell in cells if cell.slides == sliding])


def cells_of(config: Resolved, layers: range) -> list[Cell]:
    if config.quirk.all_layers_on_every_stage and config.multimodal:
        layers = range(len(config.model.layers))
    stores = Counter(store for index in layers for store in _charged_stores(config, index))
    multiple = config.quirk.pool_layers_for_each
    cells = [_cell(config, store, count * multiple) for store, count in stores.items()]
    return [*cells, *_workspace(config, list(stores))]


def draft_cells(config: Resolved, cells: list[Cell]) -> list[Cell]:
    """A draft layer is charged like one of the model's full layers, even where it is smaller."""
    if not config.speculation or not (layers := config.speculation.layers):
        return []
    full = [cell for cell in cells if not cell.slides and cell.part is not Part.RUNTIME]
    attending = [cell for cell in full if cell.part is not Part.INDEX]
    if not attending:
        return []
    layer_bytes = token_bytes(full) / sum(cell.layers for cell in attending)
    if config.sparse:  # it has an index of its own, as not all of the model's layers do
        layer_bytes = sum({cell.part: cell.layer_bytes for cell in full}.values())
    slides = config.quirk.draft_slides and config.speculation.uses_own_layers and config.window is not None
    return [Cell(attending[0].part, "Draft cache", layers, layer_bytes, f"{layer_bytes:,.0f} B", slides)]


def _charged_stores(config: Resolved, index: int) -> list[Store]:
    """Outside hybrids every layer is charged, also one that shares a cache or has no attention."""
    model = config.model
    stores: list[Store] = [store for store in model.layers[index].stores if not isinstance(store, Recurrent)]
    if not stores and not config.mixers:
        stores = list(_stand_in(model, index))
    if own := [store for store in stores if not isinstance(store, Cross)]:
        return list(own)
    return [
        KeyValue(store.heads, store.head_dim, store.head_dim) for store in stores if isinstance(store, Cross)
    ]


def _stand_in(model: Model, index: int) -> tuple[Store, ...]:
    """A layer that shares a cache continues the pattern of sliding and full layers before it."""
    owners = [layer.stores for layer in model.layers if layer.stores]
    if not owners:
        return ()
    period = next((place for place, stores in enumerate(owners, 1) if stores[0].part is not Part.SLIDING), 1)
    return owners[index % period]


def _cell(config: Resolved, store: Store, layers: int) -> Cell:
    size_bytes, shape = _layer_bytes(config, store)
    if store.part is not Part.SLIDING:
        return Cell(store.part, store.label, layers, size_bytes, shape)
    slides = config.window is not None
    label = store.label if slides else f"{store.label}, stored in full"
    return Cell(store.part, label, layers, size_bytes, shape, slides)


def _layer_bytes(config: Resolved, store: Store) -> tuple[int, str]:
    cache = config.cache
    match store:
        case KeyValue(_, key_dim, value_dim):
            heads = _heads(config, store)
            shape = f"{key_value_shape(heads, key_dim, value_dim)} × {cache.working}"
            return cache.size_bytes(heads * (key_dim + value_dim)), shape
        case Latent(rank, rope_dim) if _packs_latent(config):
            size_bytes = _scaled_fp8_bytes(rank) + 2 * rope_dim
            return size_bytes, f"{size_bytes} B ({rank} latent in FP8 with scales, {rope_dim} rotary in BF16)"
        case Latent(rank, rope_dim):
            return cache.size_bytes(store.dim), f"({rank} latent + {rope_dim} rotary) × {cache.working}"
        case Index(dim, stride):
            entry_bytes = _index_bytes(config, dim, stride)
            return ceil_div(entry_bytes, stride), f"{entry_bytes} B" + (f" ÷ {stride}" if stride > 1 else "")
    raise AssertionError(f"{store.label} is not kept for each token")


def _heads(config: Resolved, store: KeyValue) -> int:
    return max(1, store.heads // max(1, config.attention_gpus // config.settings.dcp_size))


def _index_bytes(config: Resolved, dim: int, stride: int) -> int:
    """MiniMax's index, which has a key for each token, follows an FP8 cache only on Hopper."""
    if config.sparse:
        return _scaled_fp8_bytes(dim)
    in_fp8 = stride == 1 and config.cache_name == "fp8" and config.generation is Generation.HOPPER
    return (config.cache if in_fp8 else config.native).size_bytes(dim)


def _packs_latent(config: Resolved) -> bool:
    return config.sparse and config.cache_name in FP8_TYPES and config.generation is not Generation.BLACKWELL


def _scaled_fp8_bytes(elements: int) -> int:
    return elements + elements // _SCALE_GROUP * _SCALE_BYTES


def _workspace(config: Resolved, stores: list[Store]) -> Iterator[Cell]:
    """These cards' prefill kernels cannot read NVFP4, so one layer at a time is turned into FP8."""
    heads = [store for store in stores if isinstance(store, KeyValue)]
    if heads and config.cache_name == "nvfp4" and config.generation is Generation.BLACKWELL_RTX:
        size_bytes = _heads(config, heads[0]) * (heads[0].key_dim + heads[0].value_dim)
        yield Cell(Part.RUNTIME, "One layer’s cache in FP8", 1, size_bytes, f"{size_bytes:,} B")
