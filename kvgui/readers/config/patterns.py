"""The kind of each layer: as the config lists them, or else by the family's pattern."""

from collections.abc import Callable, Iterable

from kvgui.domain.model import MAX_LAYERS
from kvgui.readers.config.family import Kind
from kvgui.readers.config.values import Config

_LISTED_KINDS = {
    Kind.FULL: ("full_attention", "attention"),
    Kind.SLIDING: ("sliding_attention",),
    Kind.CHUNKED: ("chunked_attention",),
    Kind.INDEXED: (
        "indexed_attention",
        "deepseek_sparse_attention",
        "qwen_sparse_attention",
        "minimax_m3_sparse",
    ),
    Kind.COMPRESSED: ("compressed_sparse_attention", "heavily_compressed_attention"),
    Kind.LINEAR: ("linear_attention", "mamba", "conv"),
    Kind.HYBRID: ("hybrid",),
    Kind.HYBRID_SLIDING: ("hybrid_sliding",),
    Kind.MLP: ("mlp",),
    Kind.MOE: ("moe",),
}
_KINDS_BY_NAME = {name: kind for kind, names in _LISTED_KINDS.items() for name in names}
_LETTERS = {"M": Kind.LINEAR, "*": Kind.FULL, "-": Kind.MLP, "E": Kind.MOE}


def layer_kinds(config: Config) -> list[Kind]:
    if config.items("layer_types") and not config.has("encoder_only"):
        kinds = _named(config, "layer_types", config.items("layer_types"), _KINDS_BY_NAME)
        # Some lists go on to name the draft layers.
        count = len(kinds) if config.has("one_block_per_layer") else _count(config, len(kinds))
        config.of_layer("layer_types", count - 1)  # refuses a list that is too short
        kinds = [config.family.full if kind is Kind.FULL else kind for kind in kinds[:count]]
    else:
        kinds = _PATTERNS[config.family.pattern](config)
    if config.has("last_layer_full"):
        kinds[-1] = Kind.FULL
    crossing = config.items("cross_attention_layers")
    return [Kind.CROSS if index in crossing else kind for index, kind in enumerate(kinds)]


def window(config: Config) -> int:
    if config.has("window_saved_one_longer"):
        return config.number("sliding_window_size", 0) or config.number("sliding_window") - 1
    switched_off = config.get("use_sliding_window") is False
    return 0 if switched_off else config.number("sliding_window", 0)


def ignores_window(config: Config, kinds: list[Kind]) -> bool:
    """Whether a hybrid's config sets a window that none of its layers has."""
    slides = Kind.SLIDING in kinds or Kind.HYBRID_SLIDING in kinds
    return bool(config.family.mixer and not slides and window(config))


def _count(config: Config, listed: int | None = None) -> int:
    count = (
        config.number("num_hidden_layers") if "num_hidden_layers" in config.given or not listed else listed
    )
    if config.has("two_attentions"):
        count *= 2
    if count > MAX_LAYERS:
        config.refuse("num_hidden_layers", f"is {count:,}, more than the limit of {MAX_LAYERS:,}")
    return count


def _named(config: Config, key: str, names: Iterable[object], kinds: dict[str, Kind]) -> list[Kind]:
    found: list[Kind] = []
    for name in names:
        if not isinstance(name, str) or name not in kinds:
            config.refuse(key, f"has a kind of layer that kvgui does not understand, {name!r:.60}")
        if len(found) == MAX_LAYERS:
            config.refuse(key, f"lists more layers than the limit of {MAX_LAYERS:,}")
        found.append(kinds[name])
    return found


def _where(config: Config, is_full: Callable[[int], object]) -> list[Kind]:
    family = config.family
    return [family.full if is_full(index) else family.other for index in range(_count(config))]


def all_alike(config: Config) -> list[Kind]:
    return _where(config, lambda _: True)


def by_keys(config: Config) -> list[Kind]:
    if config.get("hybrid_override_pattern"):
        return letters(config)
    if config.get("full_attention_interval"):
        return [Kind.LINEAR if kind is Kind.SLIDING else kind for kind in periodic(config)]
    if window(config):
        return periodic(config) if config.get("period") else _where(config, lambda _: False)
    return [Kind.CHUNKED] * _count(config) if config.get("attention_chunk_size") else all_alike(config)


def periodic(config: Config) -> list[Kind]:
    """One full layer in each period: the last, unless an offset says otherwise."""
    no_window = config.family.other is Kind.SLIDING and not window(config)
    no_chunks = config.family.other is Kind.CHUNKED and not config.get("attention_chunk_size")
    if no_window or no_chunks:
        return all_alike(config)
    if config.family.other is Kind.CHUNKED and config.items("no_rope_layers"):
        return _where(config, lambda index: not config.of_layer("no_rope_layers", index))
    spelled = config.get("period")  # EXAONE spells it out: "LLLG"
    period = len(spelled) if spelled and isinstance(spelled, str) else config.number("period")
    offset = config.number("offset", period - 1)
    return _where(config, lambda index: index % period == offset)


def periodic_from_the_end(config: Config) -> list[Kind]:
    last = _count(config) - 1
    return _where(config, lambda index: (last - index) % config.number("period") == 0)


def late_layers_slide(config: Config) -> list[Kind]:
    return _where(config, lambda index: not window(config) or index < config.number("max_window_layers", 0))


def early_layers_alternate(config: Config) -> list[Kind]:
    early = config.number("max_window_layers", 0) if window(config) else 0
    return _where(config, lambda index: index >= early or index % 2)


def third_then_periodic(config: Config) -> list[Kind]:
    """Zamba: two recurrent layers and a hybrid one, and only then does the period begin."""
    period, offset = config.number("period"), config.number("offset", 0)
    return _where(config, lambda index: index == 2 or (index > 2 and (index - 3) % period == offset))


def full_by_index(config: Config, first: int = 0) -> list[Kind]:
    full_layers = config.items("full_layers") or listed_only(config)
    return _where(config, lambda index: index + first in full_layers)


def full_by_number(config: Config) -> list[Kind]:
    return full_by_index(config, first=1)


def flagged_full(config: Config) -> list[Kind]:
    return _where(config, lambda index: config.of_layer("attn_type_list", index, index % 2 == 0))


def flagged_slide(config: Config) -> list[Kind]:
    if not config.items("hybrid_layer_pattern"):
        return listed_only(config)
    return _where(config, lambda index: not config.of_layer("hybrid_layer_pattern", index))


def flagged_index(config: Config) -> list[Kind]:
    key = "sparse_attention_config.sparse_attention_freq"
    return [Kind.INDEXED if config.of_layer(key, index) else Kind.FULL for index in range(_count(config))]


def letters(config: Config) -> list[Kind]:
    key = "hybrid_override_pattern"
    return _named(config, key, config.text(key), _LETTERS) or listed_only(config)


def compress_ratios(config: Config) -> list[Kind]:
    if not config.items("compress_ratios"):
        return listed_only(config)
    ratios = (config.of_layer("compress_ratios", index) for index in range(_count(config)))
    return [Kind.COMPRESSED if ratio else Kind.SLIDING for ratio in ratios]


def ropeless_layers_slide(config: Config) -> list[Kind]:
    period = config.number("period")
    return _where(
        config,
        lambda index: not window(config) or config.of_layer("no_rope_layers", index, (index + 1) % period),
    )


def listed_only(config: Config) -> list[Kind]:
    config.refuse("layer_types", "is missing, and this family’s layers cannot be told apart without it")


_PATTERNS: dict[str, Callable[[Config], list[Kind]]] = {
    pattern.__name__: pattern
    for pattern in (
        all_alike,
        by_keys,
        periodic,
        periodic_from_the_end,
        late_layers_slide,
        full_by_index,
        full_by_number,
        flagged_full,
        flagged_slide,
        flagged_index,
        letters,
        compress_ratios,
        ropeless_layers_slide,
        early_layers_alternate,
        third_then_periodic,
        listed_only,
    )
}
