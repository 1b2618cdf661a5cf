"""One layer, put together from its attention, mixer and feed-forward blocks."""

from typing import Any

from kvgui.domain.model import MAX_LAYERS
from kvgui.domain.units import round_up
from kvgui.domain.weights import Role
from kvgui.readers.config.attention import attention, cross_attention
from kvgui.readers.config.block import Block, Tensor
from kvgui.readers.config.family import Kind
from kvgui.readers.config.feed_forward import feed_forward
from kvgui.readers.config.mixers import ngram_memory, recurrent
from kvgui.readers.config.values import Config

_RECURRENT_KINDS = (Kind.LINEAR, Kind.HYBRID, Kind.HYBRID_SLIDING)
_WITHOUT_ATTENTION = (Kind.LINEAR, Kind.MLP, Kind.MOE)
_SEARCH_WIDTH_STEP = 256  # Nemotron Super rounds each feed-forward width up to a multiple of this
# Keys that some families give as a list with one entry per layer, and the key that they then stand for.
_PER_LAYER_KEYS = {
    "intermediate_size": "intermediate_size",
    "moe_intermediate_size": "moe_intermediate_size",
    "num_shared_expert": "num_shared_expert",
    "moe_topk": "moe_topk",
    "num_key_value_heads": "num_key_value_heads",
    "num_attention_heads_per_layer": "num_attention_heads",
}


def layer_config(config: Config, index: int) -> Config:
    """The config as one layer sees it."""
    values: dict[str, Any] = {
        name: config.of_layer(key, index)
        for key, name in _PER_LAYER_KEYS.items()
        if type(config.get(key)) is list
    }
    for number, overrides in config.section("per_layer_config", MAX_LAYERS).given.items():
        if number.lstrip("0") == str(index).lstrip("0") and isinstance(overrides, dict):
            values |= overrides
    if config.items("block_configs"):
        values |= _searched_block(config.overridden({"block": config.of_layer("block_configs", index)}))
    return config.overridden(values)


def read_layer(config: Config, kinds: list[Kind], index: int) -> Block:
    kind, hidden = kinds[index], config.number("hidden_size")
    block = recurrent(config, kind) + ngram_memory(config, index) if kind in _RECURRENT_KINDS else Block()
    transformer = Block()
    if kind is Kind.CROSS:
        transformer = cross_attention(config, 0)  # empty until there is an image
    elif kind not in _WITHOUT_ATTENTION and not config.get("block.attention.no_op"):
        transformer = attention(config, kind, index)
    if config.get("is_encoder_decoder"):
        transformer += cross_attention(config, config.number("max_source_positions", 0) or None)
    if not config.has("one_block_per_layer") or kind in (Kind.MLP, Kind.MOE):
        transformer += Block([], feed_forward(config, kind, index))
    if config.has("shared_attention"):
        transformer = _shared(config, transformer, kind, kinds[:index].count(Kind.HYBRID))
    if config.has("encoder_only") and not config.get("is_decoder"):
        transformer = Block([], transformer.tensors)
    norms = Tensor("norm", Role.NORM, hidden * (1 if config.has("one_block_per_layer") else 2))
    return transformer + block + Block([], [norms, *_residual_extras(config, index)])


def _searched_block(config: Config) -> dict[str, Any]:
    """Nemotron Super: an architecture search left each layer its own head count and width."""
    for key in ("attention.replace_with_linear", "attention.window_length", "ffn.replace_with_linear"):
        if config.get(f"block.{key}"):
            config.refuse("block_configs", f"uses {key}, which kvgui does not understand")
    group = config.number("block.attention.n_heads_in_group", 1) or 1
    width = int(2 * config.factor("block.ffn.ffn_mult", 1) * config.number("hidden_size") / 3)
    return {
        "block": config.get("block"),
        "num_key_value_heads": config.number("num_attention_heads") // group,
        "intermediate_size": 0 if config.get("block.ffn.no_op") else round_up(width, _SEARCH_WIDTH_STEP),
    }


def _shared(config: Config, transformer: Block, kind: Kind, earlier_uses: int) -> Block:
    """Zamba: the first hybrid layers own the transformer block; each adds a projection and adapters."""
    if kind is not Kind.HYBRID:
        return Block()
    hidden, rank = config.number("hidden_size"), config.number("adapter_rank", 0)
    adapted = hidden + 2 * config.number("intermediate_size")
    if config.get("use_shared_attention_adapter"):
        adapted += 3 * (2 * hidden + 2 * hidden)  # queries, keys and values, from and to the double width
    own = [Tensor("linear", Role.PROJECTION, hidden, hidden), Tensor("adapters", Role.MLP, adapted, rank)]
    owned = transformer.tensors if earlier_uses < config.number("num_mem_blocks", 1) else []
    return Block(transformer.stores, [*owned, *own])


def _residual_extras(config: Config, index: int) -> list[Tensor]:
    """Per-layer embeddings (Gemma), hyper-connections (Qwen) and n-gram tables (DeepSeek)."""
    hidden, width = config.number("hidden_size"), config.number("hidden_size_per_layer_input", 0)
    connections = config.number("hc_lowrank", 0) * config.number("hc_count", 0)
    low_rank = config.number("laurel_rank", 0) + 2 * connections
    tensors = [Tensor("per_layer_projection", Role.PROJECTION, 2 * (width + low_rank), hidden)]
    if index in (engram_layers := config.items("engram_layer_ids")):
        rows = config.of_layer("engram_num_embeddings", engram_layers.index(index))
        shape = config.whole("engram_num_embeddings", rows), config.number("engram_head_dim")
        tensors.append(Tensor("engram.embed", Role.PROJECTION, *shape))
    return tensors
