"""What each block of a GGUF model stores, from the file's metadata."""

from kvgui.domain.stores import Compressed, Index, KeyValue, Latent, Mixer, Recurrent, Store
from kvgui.readers.config.values import Config
from kvgui.readers.gguf.architecture import Architecture

_LONG_CONTEXT = 2**20
_FULL_ATTENTION_INTERVAL = 4  # what llama.cpp assumes for a Gated DeltaNet hybrid that states none
_OVERLAPPING_STRIDE = 4  # DeepSeek V4 overlaps and indexes the entries of its finer layers only
_FIRST_SHARED_INDEX, _LAYERS_PER_INDEX = 2, 4  # GLM 5.2: from layer 2 on, each index serves four layers


def per_block(keys: Config, name: str, index: int, default: int = 0) -> int:
    """A number that the file gives either once or for each block."""
    if isinstance(keys.get(name), list):
        value = keys.of_layer(name, index, default)
        return keys.whole(name, int(value) if isinstance(value, bool) else value)
    return keys.number(name, default)


def widest(keys: Config, name: str) -> int:
    count = len(keys.get(name)) if isinstance(keys.get(name), list) else 1
    return max((per_block(keys, name, index) for index in range(count)), default=0)


def block_stores(keys: Config, architecture: Architecture, index: int) -> tuple[Store, ...]:
    if architecture.encoder:
        return ()
    heads = per_block(keys, "attention.head_count_kv", index, per_block(keys, "attention.head_count", index))
    state = _recurrent(keys, architecture)
    if state is None:
        return _attention(keys, architecture, index, heads) if heads else ()
    if architecture.parallel:
        return (*_attention(keys, architecture, index, heads), state)
    if architecture.one_block_per_layer and per_block(keys, "feed_forward_length", index):
        return ()
    attends = bool(heads)
    if architecture.delta_net:
        interval = keys.number("full_attention_interval", 0) or _FULL_ATTENTION_INTERVAL
        recurrent_by_interval = (index + 1) % interval != 0
        attends = not per_block(keys, "attention.recurrent_layers", index, recurrent_by_interval)
    return _attention(keys, architecture, index, heads) if attends else (state,)


def _attention(keys: Config, architecture: Architecture, index: int, heads: int) -> tuple[Store, ...]:
    window = _window(keys, architecture, index)
    key_dim, value_dim = (head_dim(keys, name, bool(window)) for name in ("key", "value"))
    rope_dim = min(keys.number("rope.dimension_count", 0), key_dim - 1)
    if keys.items("attention.compress_ratios"):
        return (
            Latent(key_dim - rope_dim, rope_dim, keys.number("attention.sliding_window")),
            *_pools(keys, index),
        )
    store: Store = KeyValue(heads, key_dim, value_dim, window, architecture.chunked and bool(window))
    if keys.get("attention.key_length_mla"):
        dims = keys.number("attention.key_length_mla"), keys.number("attention.value_length_mla")
        expanded = KeyValue(widest(keys, "attention.head_count"), *dims, window)
        store = Latent(key_dim - rope_dim, rope_dim, window, expanded)
    index_dim = keys.number("attention.indexer.key_length", 0)
    return (store, Index(index_dim)) if index_dim and _owns_index(keys, architecture, index) else (store,)


def head_dim(keys: Config, name: str, sliding: bool = False) -> int:
    own = keys.number(f"attention.{name}_length_swa", 0) if sliding else 0
    query_heads = per_block(keys, "attention.head_count", 0) or widest(keys, "attention.head_count") or 1
    return own or keys.number(f"attention.{name}_length", 0) or keys.number("embedding_length") // query_heads


def _window(keys: Config, architecture: Architecture, index: int) -> int | None:
    """A window in the file means nothing until the architecture, or a list of layers, says who slides."""
    pattern = "attention.sliding_window_pattern"
    window = keys.number("attention.sliding_window", architecture.window) or None
    if isinstance(keys.get(pattern), list):
        return window if per_block(keys, pattern, index) else None
    if architecture.period is None:
        return None
    return window if architecture.slides(index, keys.number(pattern, architecture.period)) else None


def _owns_index(keys: Config, architecture: Architecture, index: int) -> bool:
    shared = architecture.long_context_shares_index and keys.number("context_length", 0) >= _LONG_CONTEXT
    in_turn = index < _FIRST_SHARED_INDEX or (index - _FIRST_SHARED_INDEX) % _LAYERS_PER_INDEX == 0
    return bool(per_block(keys, "attention.indexer.types", index, in_turn or not shared))


def _pools(keys: Config, index: int) -> list[Store]:
    stride, dim = per_block(keys, "attention.compress_ratios", index), head_dim(keys, "key")
    if stride == _OVERLAPPING_STRIDE:
        return [
            Compressed(dim, stride, overlapping=True),
            Index(keys.number("attention.indexer.key_length"), stride, overlapping=True),
        ]
    return [Compressed(dim, stride)] if stride else []


def _recurrent(keys: Config, architecture: Architecture) -> Recurrent | None:
    if kernel := keys.number("shortconv.l_cache", 0):
        keys.whole("shortconv.l_cache", kernel, least=2)  # a kernel of one would keep nothing
        return Recurrent(Mixer.SHORT_CONV, 0, keys.number("embedding_length"), kernel)
    if not (kernel := keys.number("ssm.conv_kernel", 0)):
        return None
    if dim := keys.number("kda.head_dim", 0):
        width = widest(keys, "attention.head_count") * dim
        return Recurrent(Mixer.KDA, width * dim, 3 * width, kernel)
    inner, state, groups = (
        keys.number("ssm.inner_size"),
        keys.number("ssm.state_size"),
        keys.number("ssm.group_count", 0),
    )
    shape = inner * state, inner + 2 * groups * state, kernel
    if architecture.delta_net:
        return Recurrent(Mixer.DELTA_NET, *shape)
    return Recurrent(Mixer.MAMBA2, *shape, groups, 2 * state) if groups else Recurrent(Mixer.MAMBA1, *shape)
