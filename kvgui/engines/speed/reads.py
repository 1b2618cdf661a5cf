"""What a decode step reads of a model."""

from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec import Struct

from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.model import Layer, Model
from kvgui.domain.stores import Compressed, Cross, Index, KeyValue, Latent, Recurrent
from kvgui.domain.weights import IDLE_ROLES, Role

SPARSE_TOKENS = 2048  # the top-k of DeepSeek V3.2 and GLM 5, taken for every model with a sparse index
_STATE_BYTES = 2 * 4  # an element is read and written back, in float32
_ROUTING_OVERLAP = 0.85  # below 1, since the tokens of a batch favour the same experts
_UNREAD_ROLES = IDLE_ROLES | {Role.VISION, Role.LOOKUP}


class CacheRead(Struct, frozen=True):
    """One GPU's part of the rows that one sequence reads in some layers."""

    row_bytes: float
    row_flops: float
    stride: int = 1  # tokens in a row
    most_tokens: int = MAX_TOKENS

    def rows(self, tokens: float) -> float:
        return min(tokens, self.most_tokens) / self.stride


def is_read(role: Role, model: Model) -> bool:
    """Of an embedding one row is read, unless it is the output matrix too."""
    return model.ties_embeddings if role is Role.EMBEDDING else role not in _UNREAD_ROLES


def woken_share(model: Model, batch: float) -> float:
    """Of the experts, those that at least one token of the batch chooses."""
    if not 0 < model.active_experts < model.experts:
        return 1
    return float(1 - (1 - model.active_experts / model.experts) ** (batch**_ROUTING_OVERLAP))


def cache_reads(
    model: Model, layers: Mapping[Layer, int], element_bytes: float, gpus: int = 1, context_gpus: int = 1
) -> tuple[CacheRead, ...]:
    """`gpus` divide the heads among them, and `context_gpus` of those the tokens."""
    keepers = sum(1 for layer in model.layers if layer.stores)
    readers = keepers + sum(1 for layer in model.layers if layer.shares_cache and not layer.stores)
    counts: Counter[CacheRead] = Counter()
    for layer, count in layers.items():
        for read in _layer_reads(model, layer, element_bytes, gpus, context_gpus):
            counts[read] += count
    # A layer that shares a cache reads as much as the average layer that keeps one.
    times = readers / max(1, keepers)
    return tuple(
        CacheRead(read.row_bytes * n * times, read.row_flops * n * times, read.stride, read.most_tokens)
        for read, n in counts.items()
    )


def _layer_reads(
    model: Model, layer: Layer, element_bytes: float, gpus: int, context_gpus: int
) -> Iterator[CacheRead]:
    queries = model.query_heads / gpus
    own_top_k = SPARSE_TOKENS if any(isinstance(store, Index) for store in layer.stores) else MAX_TOKENS
    # A latent layer without an index of its own uses an earlier layer's choice.
    any_top_k = SPARSE_TOKENS if any(isinstance(store, Index) for store in model.store_counts) else MAX_TOKENS
    for store in layer.stores:
        match store:
            case KeyValue(heads, key_dim, value_dim, window):
                width = key_dim + value_dim
                row_bytes = max(1, heads / gpus) * width * element_bytes / context_gpus
                yield CacheRead(row_bytes, 2 * queries * width, most_tokens=window or own_top_k)
            case Cross(heads, dim, source):
                row_bytes = max(1, heads / gpus) * 2 * dim * element_bytes
                yield CacheRead(row_bytes, 4 * queries * dim, most_tokens=source or MAX_TOKENS)
            case Latent(rank, _, window):
                row_bytes, flops = store.dim * element_bytes / context_gpus, 2 * queries * (store.dim + rank)
                yield CacheRead(row_bytes, flops, most_tokens=window or any_top_k)
            case Index(dim, stride):
                yield CacheRead(dim * element_bytes, 0, stride)
            case Compressed(dim, stride):
                yield CacheRead(dim * element_bytes, 4 * queries * dim, stride, own_top_k)
            case Recurrent(_, elements):
                yield CacheRead(elements * _STATE_BYTES / gpus, 0, most_tokens=1)
