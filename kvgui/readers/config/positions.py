"""How long a context the config allows, and how its rotary positions were stretched to get there."""

from kvgui.domain.inputs import MAX_TOKENS
from kvgui.readers.config.values import Config

_OLD_NAMES = {"default": "", "mrope": "", "su": "longrope"}


def max_context(config: Config) -> int | None:
    """Only linear and dynamic scaling stretch the stated limit; the other kinds have it worked in."""
    limit = config.number("max_position_embeddings", 0)
    for rope in map(config.section, ("rope_scaling", "rope_parameters")):
        if _kind(rope) in ("linear", "dynamic") and not config.has("limit_is_scaled"):
            return min(int(limit * rope.factor("factor", 1)), MAX_TOKENS) or None
    return min(limit, MAX_TOKENS) or None


def rope_scaling(config: Config) -> str:
    return _kind(_scaled_rope(config))


def rope_factor(config: Config) -> float:
    return _scaled_rope(config).factor("factor", 1)


def original_context(config: Config) -> int | None:
    key = "original_max_position_embeddings"
    return min(_scaled_rope(config).number(key, 0) or config.number(key, 0), MAX_TOKENS) or None


def _scaled_rope(config: Config) -> Config:
    ropes = map(config.section, ("rope_scaling", "rope_parameters", "rope_parameters.full_attention"))
    return next(filter(_kind, ropes), Config(config.file, {}, {}, config.family))


def _kind(rope: Config) -> str:
    kind = str(rope.get("rope_type") or rope.get("type") or "")
    return _OLD_NAMES.get(kind, kind)
