"""Attention layers: per-head keys and values, latents, compressed caches and their indexers."""

from msgspec.structs import replace

from kvgui.domain.stores import Compressed, Cross, Index, KeyValue, Latent, Store
from kvgui.domain.weights import Role
from kvgui.readers.config.block import Block, Tensor
from kvgui.readers.config.family import Kind
from kvgui.readers.config.patterns import window
from kvgui.readers.config.values import Config

_SLIDING_KINDS = (Kind.SLIDING, Kind.HYBRID_SLIDING)
_CACHE_FILLERS = (".k_proj", ".v_proj", ".kv_a_proj_with_mqa")
_COMPRESS_RATES = {"compressed_sparse_attention": 4, "heavily_compressed_attention": 128}
_OVERLAPPING_STRIDE = 4  # DeepSeek V4 overlaps the entries of its finer layers only
_HEAD_PER_ROPE_DIM = 8  # and by default rotates an eighth of each head


def attention(config: Config, kind: Kind, index: int) -> Block:
    if config.get("o_lora_rank"):
        return _compressed(config, kind, index)
    tokens = _window(config, kind)
    block = _latent(config, index, tokens) if config.get("kv_lora_rank") else _heads(config, kind, tokens)
    if shares_cache(config, index):
        block = Block([], [tensor for tensor in block.tensors if not tensor.name.endswith(_CACHE_FILLERS)])
    return block + _indexer(config, index) if kind is Kind.INDEXED else block


def shares_cache(config: Config, index: int) -> bool:
    shared = config.number("num_kv_shared_layers", 0)
    if shared and index >= config.number("num_hidden_layers") - shared:
        return True
    return bool(config.of_layer("kv_source_layers", index, index) != index)


def cross_attention(config: Config, source_tokens: int | None) -> Block:
    store, tensors = key_value(config, Kind.FULL), _heads(config, Kind.FULL, None).tensors
    return Block([Cross(store.heads, store.key_dim, source_tokens)], tensors)


def key_value(config: Config, kind: Kind, tokens: int | None = None) -> KeyValue:
    def own(name: str, default: int) -> int:
        """Sliding layers may have a geometry of their own."""
        return (config.number(f"swa_{name}", 0) if kind in _SLIDING_KINDS else 0) or default

    query_heads = config.number("num_attention_heads")
    heads = (
        config.number("num_key_value_heads") if config.get("num_key_value_heads") is not None else query_heads
    )
    if config.get("shares_kv_heads") is False:
        heads = query_heads
    if config.get("multi_query") and not config.get("new_decoder_architecture"):
        heads = 1
    dim = (
        config.number("head_dim")
        if config.get("head_dim") is not None
        else _input_width(config) // query_heads
    )
    if kind is Kind.FULL and "per_layer_config" not in config.given:
        dim = config.number("global_head_dim", dim)
        if config.get("attention_k_eq_v"):
            heads = config.number("num_global_key_value_heads", heads)
    dim = own("head_dim", dim)
    value_dim = own("v_head_dim", config.number("v_head_dim", dim))
    return KeyValue(own("num_key_value_heads", heads), dim, value_dim, tokens, kind is Kind.CHUNKED)


def _window(config: Config, kind: Kind) -> int | None:
    if kind is Kind.CHUNKED:
        return config.number("attention_chunk_size")
    if kind in _SLIDING_KINDS:
        return window(config) or config.refuse("sliding_window", "is not set, though some layers slide")
    return None


def _input_width(config: Config) -> int:
    """Zamba's shared block reads the hidden state and the embedding side by side."""
    hidden = config.number("hidden_size")
    return 2 * hidden if config.has("shared_attention") else hidden


def _heads(config: Config, kind: Kind, tokens: int | None) -> Block:
    store, width = key_value(config, kind, tokens), _input_width(config)
    query_heads = config.number("num_attention_heads")
    queries = query_heads * store.key_dim
    if config.has("gated_attention"):
        queries *= 2
    keys_are_values = kind is Kind.FULL and config.get("attention_k_eq_v")
    tensors = [
        Tensor("self_attn.q_proj", Role.QUERY, queries, width),
        Tensor("self_attn.k_proj", Role.KEY, store.heads * store.key_dim, width),
        Tensor(
            "self_attn.v_proj", Role.VALUE, 0 if keys_are_values else store.heads * store.value_dim, width
        ),
        Tensor(
            "self_attn.o_proj",
            Role.ATTENTION_OUT,
            config.number("hidden_size"),
            query_heads * store.value_dim,
        ),
    ]
    return Block([store], tensors)


def _latent(config: Config, index: int, tokens: int | None) -> Block:
    hidden, heads, rank = (
        config.number(key) for key in ("hidden_size", "num_attention_heads", "kv_lora_rank")
    )
    rope_dim = config.number("qk_rope_head_dim", 0)
    key_dim, value_dim = (
        config.number("qk_nope_head_dim") + rope_dim,
        config.number("v_head_dim", hidden // heads),
    )
    if config.has("layers_without_rope") and not config.of_layer("no_rope_layers", index, True):
        rope_dim = 0
    query_rank = config.number("q_lora_rank", 0)
    gates = heads * value_dim if config.get("mla_use_output_gate") else 0
    query_module = "self_attn.q_b_proj" if query_rank else "self_attn.q_proj"
    tensors = [
        Tensor("self_attn.q_a_proj", Role.PROJECTION, query_rank, hidden),
        Tensor(query_module, Role.QUERY, heads * key_dim, query_rank or hidden),
        Tensor("self_attn.kv_a_proj_with_mqa", Role.PROJECTION, rank + rope_dim, hidden),
        Tensor("self_attn.kv_b_proj", Role.QUERY, heads * (key_dim - rope_dim + value_dim), rank),
        Tensor("self_attn.g_proj", Role.QUERY, gates, hidden),
        Tensor("self_attn.o_proj", Role.ATTENTION_OUT, hidden, heads * value_dim),
    ]
    return Block([Latent(rank, rope_dim, tokens, KeyValue(heads, key_dim, value_dim, tokens))], tensors)


def _indexer(config: Config, index: int) -> Block:
    dim = config.number("index_head_dim", 0)
    if not dim or not _owns_index(config, index):
        return Block()
    store = Index(dim, config.number("index_stride", 1) or 1)
    if config.has("index_keeps_angles"):
        rotary = config.factor(
            "rope_parameters.partial_rotary_factor", config.factor("partial_rotary_factor", 1)
        )
        store = replace(store, tail_extra_dim=2 * int(rotary * config.number("head_dim")))
    return Block([store], _index_tensors(config, dim))


def _owns_index(config: Config, index: int) -> bool:
    """Other layers reuse the tokens that an earlier layer's index chose."""
    if config.items("indexer_types"):
        return bool(config.of_layer("indexer_types", index) == "full")
    if pattern := config.get("index_topk_pattern"):
        return isinstance(pattern, str | list) and pattern[index : index + 1] in ("F", ["full"])
    skipped = max(index - config.number("index_skip_topk_offset", 2) + 1, 0)
    return skipped % (config.number("index_topk_freq", 1) or 1) == 0


def _index_tensors(config: Config, dim: int) -> list[Tensor]:
    hidden, heads = config.number("hidden_size"), config.number("index_heads", 1)
    return [
        Tensor(
            "self_attn.indexer.wq_b", Role.PROJECTION, heads * dim, config.number("q_lora_rank", 0) or hidden
        ),
        Tensor("self_attn.indexer.wk", Role.PROJECTION, dim + heads, hidden),
    ]


def _compressed(config: Config, kind: Kind, index: int) -> Block:
    """DeepSeek V4: one vector is both key and value. A short window is kept whole, the rest pooled."""
    hidden, heads, dim = (config.number(key) for key in ("hidden_size", "num_attention_heads", "head_dim"))
    query_rank, out_rank = config.number("q_lora_rank"), config.number("o_lora_rank")
    rope_dim = config.number("qk_rope_head_dim", dim // _HEAD_PER_ROPE_DIM)
    stores: list[Store] = [Latent(dim - rope_dim, rope_dim, config.number("sliding_window"))]
    tensors = [
        Tensor("self_attn.q_a_proj", Role.PROJECTION, query_rank + dim, hidden),
        Tensor("self_attn.q_b_proj", Role.QUERY, heads * dim, query_rank),
        Tensor("self_attn.o_a_proj", Role.ATTENTION_OUT, out_rank, heads * dim),
        Tensor("self_attn.o_b_proj", Role.ATTENTION_OUT, hidden, out_rank * config.number("o_groups")),
    ]
    sources = config.items("kv_source_layer_ids")  # V4.1: later layers read these layers' entries
    if kind is Kind.COMPRESSED and (not sources or index in sources):
        listed = _COMPRESS_RATES.get(config.of_layer("layer_types", index, ""))
        stride = listed or config.whole("compress_ratios", config.of_layer("compress_ratios", index), least=1)
        overlapping = stride == _OVERLAPPING_STRIDE
        stores.append(Compressed(dim, stride, overlapping))
        pooled_dim = 2 * dim if overlapping else dim
        tensors.append(Tensor("self_attn.compressor", Role.PROJECTION, 2 * pooled_dim, hidden))  # and gates
        if overlapping or sources:
            stores.append(Index(config.number("index_head_dim"), stride, overlapping))
            tensors += _index_tensors(config, config.number("index_head_dim"))
    return Block(stores, tensors)
