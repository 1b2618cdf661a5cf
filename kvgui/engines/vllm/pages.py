"""Each store's page: the bytes that one layer needs in one block, on one GPU."""

from collections.abc import Iterator
from enum import Enum, auto
from math import lcm

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.generations import Generation
from kvgui.domain.stores import (
    Compressed,
    Cross,
    Index,
    KeyValue,
    Latent,
    Mixer,
    Part,
    Pooled,
    Recurrent,
    Store,
)
from kvgui.domain.units import ceil_div, round_up
from kvgui.engines.sharding import copied_channels
from kvgui.engines.vllm.releases import Rule
from kvgui.engines.vllm.resolved import SMALLEST_BLOCK_TOKENS, Resolved
from kvgui.engines.vllm.speculation import draft_layers

_INDEX_SCALE_BYTES = 4  # an index key is FP8 with one float32 scale
_PACKED_PAGE_ALIGNMENT = 576
_NARROW_PAGE_ALIGNMENT = 512
_CHECKPOINTING = (Generation.HOPPER, Generation.BLACKWELL, Generation.BLACKWELL_RTX)
_CHECKPOINTING_MIXERS = (Mixer.DELTA_NET, Mixer.KDA, Mixer.SHORT_CONV, Mixer.NGRAM)
_MXFP8_GROUP, _NVFP4_GROUP = 32, 16  # elements that share a scale of one byte
# DeepSeek V4's compressor keeps the tokens that wait to be pooled in float32, in short blocks of their own.
_TAIL_ELEMENT_BYTES = 4
_TAIL_BLOCK_TOKENS = 8
_OVERLAPPING_TAIL_BLOCK_TOKENS = 4


class Retention(Enum):
    """Which of a sequence's blocks a layer still needs."""

    FULL = auto()
    SLIDING = auto()
    CHUNKED = auto()
    CROSS = auto()
    STATE = auto()
    RING = auto()


WINDOWS = (Retention.SLIDING, Retention.CHUNKED)


class Page(Struct, frozen=True):
    part: Part
    retention: Retention
    block_tokens: int
    size_bytes: int
    window: int = 0
    checkpoints: int = 0  # state blocks saved during a prefill
    variety: str = ""  # pages of different varieties never share a group
    heads: tuple[int, ...] = ()  # their number and size; a mixed model's groups keep unlike ones apart


def layer_pages(config: Resolved) -> list[tuple[int, Page]]:
    """Every page, with the index of its layer."""
    model, layers = config.model, [layer.stores for layer in config.model.layers]
    layers += draft_layers(config)
    block_tokens, state_page_bytes = _block_size(config)
    boundary = config.cache.plain_boundary_layers
    known: dict[tuple[tuple[Store, ...], bool], list[Page]] = {}
    pages = []
    for index, stores in enumerate(layers):
        at_boundary = not boundary <= index < len(layers) - boundary
        if (own := known.get((stores, at_boundary))) is None:
            own = known[stores, at_boundary] = [
                page
                for store in stores
                for page in _pages(config, store, block_tokens, state_page_bytes, at_boundary)
            ]
        place = min(index, len(model.layers) - 1)
        for page in own:
            pages.append((place, page))
    return pages


def latent_row_bytes(config: Resolved, store: Latent) -> int:
    """DeepSeek's own FP8 layout keeps the rotary part in 16 bits, and scales beside the rest."""
    if config.cache_name != "fp8_ds_mla":
        return store.dim * int(config.cache.key_bits) // 8
    if store.window and config.narrow_rows:
        return store.dim + store.dim // _MXFP8_GROUP
    if store.window:
        return round_up(store.rank + store.rank // 64, 8) + 2 * store.rope_dim
    return store.rank + store.rank // 32 + 2 * (store.rope_dim or 64)


def compressed_row_bytes(config: Resolved, window: Latent) -> int:
    """A summary is stored like a token of the window, unless in NVFP4 (models/deepseek_v41/attention.py)."""
    if config.nvfp4_rows:
        return window.dim // 2 + window.dim // _NVFP4_GROUP
    return latent_row_bytes(config, window)


def _page_alignment(config: Resolved) -> int:
    return _NARROW_PAGE_ALIGNMENT if config.narrow_rows else _PACKED_PAGE_ALIGNMENT


def _block_size(config: Resolved) -> tuple[int, int]:
    """Tokens per block, and the page that states are padded to: a hybrid's block must hold one state."""
    settings = config.settings
    tokens = settings.block_size or config.preferred_block_tokens
    if settings.sliding_layers_unquantized and config.cache.key_bits < config.native.key_bits:
        tokens = round_up(
            ceil_div(SMALLEST_BLOCK_TOKENS * int(config.native.key_bits), int(config.cache.key_bits)), tokens
        )
    if not (config.recurrent and config.attends):
        return tokens, 0
    stores = config.model.store_counts
    states = [store for store in stores if isinstance(store, Recurrent)]
    token_bytes = max(_token_bytes(config, store) for store in stores if isinstance(store, KeyValue | Latent))
    needed_tokens = ceil_div(max(_state_bytes(config, store) for store in states), token_bytes)
    tokens = max(tokens, round_up(needed_tokens, _hybrid_alignment(config, tokens, states)))
    return tokens, tokens * token_bytes


def _hybrid_alignment(config: Resolved, block_tokens: int, states: list[Recurrent]) -> int:
    """What a hybrid's block is a multiple of (platforms/interface.py)."""
    if Rule.BACK_END_ALIGNS_HYBRIDS not in config.rules:
        tokens = 64 if config.latent else SMALLEST_BLOCK_TOKENS
    elif config.latent and Rule.LATENT_HYBRIDS_ALIGN_TO_128 in config.rules:
        tokens = max(block_tokens, 128)
    else:
        tokens = block_tokens
    if config.keeps_every_state:
        return lcm(tokens, config.quirk.chunk_tokens)
    if config.prefix_caching and any(
        store.mixer is Mixer.DELTA_NET and _saves_checkpoint(config, store) for store in states
    ):
        return lcm(tokens, 64)
    return tokens


def _token_bytes(config: Resolved, store: KeyValue | Latent, plain: bool = False) -> int:
    if isinstance(store, Latent):
        if not (config.quirk.expands_latent and store.expanded):
            return latent_row_bytes(config, store)
        store = replace(store.expanded, value_dim=store.expanded.key_dim)  # values are padded to the keys
    plain = plain or bool(store.window and config.settings.sliding_layers_unquantized)
    kind = config.native if plain else config.cache
    return max(1, store.heads // config.tensor_gpus) * kind.head_bytes(store.key_dim, store.value_dim)


def _state_bytes(config: Resolved, store: Recurrent) -> int:
    gpus, input_bytes = config.tensor_gpus, int(config.native.key_bits) // 8
    if store.mixer is Mixer.NGRAM:
        return store.conv_channels * (store.conv_kernel + config.settings.draft_tokens) * input_bytes
    channels = (store.conv_channels + copied_channels(store, gpus)) // gpus
    steps = store.conv_kernel - 1 + config.settings.draft_tokens
    by_default = config.settings.mamba_ssm_cache_dtype == "auto"
    element_bytes = 4 if store.mixer is Mixer.KDA and by_default else config.state_bytes
    return channels * steps * input_bytes + store.state_elements // gpus * element_bytes


def _saves_checkpoint(config: Resolved, store: Recurrent) -> bool:
    """Whether a prefill keeps one more state. At first most mixers needed a kernel of the newer cards."""
    rules = config.rules
    if store.mixer is Mixer.MAMBA2:
        return Rule.MAMBA2_CHECKPOINTS in rules
    if Rule.TRITON_CHECKPOINTS in rules and store.mixer in _CHECKPOINTING_MIXERS:
        return True
    has_kernel = store.mixer is not Mixer.KDA or config.model.precision == "bf16"
    return has_kernel and config.generation in _CHECKPOINTING and config.quirk.checkpoints_with in rules


def _pages(config: Resolved, store: Store, tokens: int, state_page_bytes: int, plain: bool) -> Iterator[Page]:
    match store:
        case Recurrent():
            size_bytes = state_page_bytes or _state_bytes(config, store)
            checkpoints = int(_saves_checkpoint(config, store))
            yield Page(Part.STATE, Retention.STATE, tokens, size_bytes, 0, checkpoints, store.mixer)
        case Cross(heads, dim):
            yield Page(
                store.part, Retention.CROSS, tokens, tokens * _token_bytes(config, KeyValue(heads, dim, dim))
            )
        case Latent(window=window) if window and not store.expanded:
            tokens = config.quirk.window_block_tokens
            size_bytes = round_up(tokens * latent_row_bytes(config, store), _page_alignment(config))
            yield Page(store.part, Retention.SLIDING, tokens, size_bytes, window)
        case KeyValue() | Latent():
            retention = Retention.FULL
            if store.window:
                retention = Retention.CHUNKED if getattr(store, "chunked", False) else Retention.SLIDING
                if (
                    config.settings.sliding_layers_unquantized
                    and config.cache.key_bits < config.native.key_bits
                ):
                    tokens = tokens * int(config.cache.key_bits) // int(config.native.key_bits)
            size_bytes = tokens * _token_bytes(config, store, plain)
            geometry: tuple[int, ...] = ()
            if isinstance(store, KeyValue):
                geometry = max(1, store.heads // config.tensor_gpus), store.key_dim
            yield Page(store.part, retention, tokens, size_bytes, store.window or 0, heads=geometry)
        case Pooled():
            yield from _pooled_pages(config, store, tokens)


def _pooled_pages(config: Resolved, store: Index | Compressed, tokens: int) -> Iterator[Page]:
    windowed = [s for s in config.model.store_counts if isinstance(s, Latent) and s.window and not s.expanded]
    alignment = _page_alignment(config) if windowed else 1
    if isinstance(store, Compressed) and windowed:
        row_bytes = compressed_row_bytes(config, windowed[0])
    else:
        row_bytes = store.dim + _INDEX_SCALE_BYTES if config.latent else 2 * store.dim
    yield Page(
        store.part, Retention.FULL, tokens, round_up(ceil_div(tokens, store.stride) * row_bytes, alignment)
    )
    if not store.tail_tokens:
        return
    if not config.quirk.ring_tails:
        tokens = _OVERLAPPING_TAIL_BLOCK_TOKENS if store.overlapping else _TAIL_BLOCK_TOKENS
        size_bytes = round_up(tokens * store.tail_dim * _TAIL_ELEMENT_BYTES, alignment)
        yield Page(Part.STATE, Retention.SLIDING, tokens, size_bytes, store.tail_tokens)
    elif not windowed:
        row_bytes = 2 * (store.tail_dim if config.latent else store.dim)
        yield Page(Part.STATE, Retention.RING, store.stride, store.stride * row_bytes)
    elif isinstance(store, Compressed):
        size_bytes = _TAIL_BLOCK_TOKENS * store.tail_dim * _TAIL_ELEMENT_BYTES
        yield Page(Part.STATE, Retention.RING, _TAIL_BLOCK_TOKENS, size_bytes)
