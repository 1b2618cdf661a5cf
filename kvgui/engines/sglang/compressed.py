"""The pools of DeepSeek V4 and V4.1, as in SGLang's DSV4PoolConfigurator."""

from collections import Counter

from kvgui.domain.stores import Compressed, Index, Latent, Part, Store
from kvgui.domain.units import round_up
from kvgui.engines.sglang.cells import Cell
from kvgui.engines.sglang.resolved import Resolved

_ROW_BYTES, _PAGE_ALIGNMENT_BYTES = 584, 576  # a row has 448 values in FP8, 64 in BF16, and scales
_FP8_INDEX_BYTES, _FP4_INDEX_BYTES = 132, 68
_FLOAT32_BYTES = 4
_DENSE_STRIDES = (1, 2)  # V4.1's, whose index is in FP4


def compressed_cells(config: Resolved, layers: range) -> list[Cell]:
    cells = []
    for store, count in _stores(config, layers).items():
        if isinstance(store, Latent):
            size_bytes = _row_bytes(config, 1)
            cells.append(Cell(store.part, store.label, count, size_bytes, f"{size_bytes:g} B", slides=True))
        elif isinstance(store, Compressed | Index):
            index_bytes = _FP4_INDEX_BYTES if store.stride in _DENSE_STRIDES else _FP8_INDEX_BYTES
            size_bytes = index_bytes if isinstance(store, Index) else _row_bytes(config, store.stride)
            shape = f"{size_bytes:g} B ÷ {store.stride}"
            cells.append(Cell(store.part, store.label, count, size_bytes / store.stride, shape))
            if store.overlapping:  # each sliding page has a ring of the tokens that wait to be pooled
                size_bytes = (
                    _ring(config, store.stride) * store.tail_dim * _FLOAT32_BYTES / config.page_tokens
                )
                cells.append(
                    Cell(Part.STATE, f"{store.label}: tail", count, size_bytes, f"{size_bytes:g} B", True)
                )
    return cells + _draft_cells(config, cells, len(layers))


def waiting_bytes(config: Resolved, layers: range) -> int:
    """Rings of tokens that wait to be pooled: one for each request that may run, and spare ones."""
    size_bytes = 0
    for store, count in _stores(config, layers).items():
        if isinstance(store, Compressed) and store.stride > 1 and not store.overlapping:
            rows = ((config.asked_requests or 0) + 2) * _ring(config, store.stride) + 1
            size_bytes += count * round_up(rows, store.stride) * store.tail_dim * _FLOAT32_BYTES
    return size_bytes


def padding_bytes(config: Resolved, layers: range) -> int:
    """V4.1's spare pages, which unlike other models' are in the budget."""
    page = config.page_tokens
    size_bytes = 0.0
    for store, count in _stores(config, layers).items():
        if isinstance(store, Compressed) and store.stride in _DENSE_STRIDES:
            index_bytes = 2 * page // store.stride * _FP4_INDEX_BYTES
            size_bytes += count * (page * _row_bytes(config, store.stride) + index_bytes)
    return int(size_bytes)


def _stores(config: Resolved, layers: range) -> Counter[Store]:
    return Counter(store for index in layers for store in config.model.layers[index].stores)


def _row_bytes(config: Resolved, stride: int) -> float:
    rows = max(1, config.page_tokens // stride)
    return round_up(rows * _ROW_BYTES, _PAGE_ALIGNMENT_BYTES) / rows


def _ring(config: Resolved, stride: int) -> int:
    """The tokens in a ring. A draft needs more, since its guesses may be taken back."""
    tokens = 8 if stride == 4 else stride
    if not config.speculation:
        return tokens
    return 1 << (config.speculation.tokens + 1).bit_length() if stride == 2 else 2 * tokens


def _draft_cells(config: Resolved, cells: list[Cell], layers: int) -> list[Cell]:
    """A draft is charged as one layer of the average size, in each pool."""
    if not config.speculation or not layers:
        return []
    drafts = []
    for part, slides in (Part.COMPRESSED, False), (Part.SLIDING, True):
        size_bytes = sum(cell.size_bytes for cell in cells if cell.slides == slides) / layers
        drafts.append(Cell(part, f"Draft’s {part.lower()}", 1, size_bytes, f"{size_bytes:,.1f} B", slides))
    return drafts
