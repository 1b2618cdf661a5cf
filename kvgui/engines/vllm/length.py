"""The longest request that vLLM accepts, and the one that it assumes. It follows vLLM's config/model.py."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.model import Model
from kvgui.engines.protocol import release_number
from kvgui.engines.vllm.releases import Rule, rules_of
from kvgui.engines.vllm.resolved import Resolved
from kvgui.engines.vllm.settings import VllmSettings

_STRETCHING = ("linear", "dynamic")
_READS_ROPE_PARAMETERS = (0, 12)  # earlier releases know them only as rope_scaling
_Tokens = Annotated[int, Meta(ge=1, le=MAX_TOKENS)]


class Rope(Struct, frozen=True):
    rope_type: str = ""
    type: str = ""  # the older name of rope_type
    factor: Annotated[float, Meta(gt=0, le=MAX_TOKENS)] = 1.0
    original_max_position_embeddings: _Tokens | None = None

    @property
    def kind(self) -> str:
        return self.rope_type or self.type


class TextOverrides(Struct, frozen=True, forbid_unknown_fields=True):
    max_position_embeddings: _Tokens | None = None
    rope_scaling: Rope | None = None
    rope_parameters: Rope | None = None
    rope_theta: float | None = None


class Overrides(TextOverrides, frozen=True):
    """The part of `--hf-overrides` that kvgui follows."""

    text_config: TextOverrides = TextOverrides()


def overrides_in(text: str) -> Overrides | None:
    """None if the text is anything else."""
    try:
        return msgspec.json.decode(text or "{}", type=Overrides)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None


def length_limit(config: Resolved) -> int | None:
    """Above it vLLM refuses `--max-model-len`; None where there is no limit."""
    if config.settings.allow_long_max_model_len:
        return None
    return _derived_length(config.model, config.settings, config.release)


def yarn_leaves_limit(config: Resolved) -> bool:
    """Whether YaRN would reach further than the limit, as it did in earlier releases."""
    overrides = overrides_in(config.settings.hf_overrides) or Overrides()
    positions, rope = _overridden(config.model, overrides, config.release)
    if not positions or rope.kind != "yarn" or Rule.YARN_KEEPS_LIMIT not in config.rules:
        return False
    return (rope.original_max_position_embeddings or positions) * rope.factor > positions


def default_length(model: Model, settings: VllmSettings, release: str) -> int | None:
    """Without `--max-model-len`. It is also the most that `auto` comes to."""
    starts_short = model.rope_scaling == "longrope" and Rule.LONGROPE_STARTS_SHORT in rules_of(release)
    if starts_short and model.original_context:
        return model.original_context
    return _derived_length(model, settings, release)


def _derived_length(model: Model, settings: VllmSettings, release: str) -> int | None:
    positions, rope = _overridden(model, overrides_in(settings.hf_overrides) or Overrides(), release)
    if positions is None or _is_already_scaled(model):
        return positions
    if rope.kind == "yarn" and Rule.YARN_KEEPS_LIMIT not in rules_of(release):
        positions = int((rope.original_max_position_embeddings or positions) * rope.factor)
    elif rope.kind in _STRETCHING:
        positions = int(positions * rope.factor)
    return max(1, min(positions, MAX_TOKENS))


def _overridden(model: Model, overrides: Overrides, release: str) -> tuple[int | None, Rope]:
    """The config's max_position_embeddings and rope scaling."""
    positions = model.max_context
    if positions and model.rope_scaling in _STRETCHING and not _is_already_scaled(model):
        positions = round(positions / model.rope_factor)  # the reader has multiplied them
    rope = Rope(
        model.rope_scaling, factor=model.rope_factor, original_max_position_embeddings=model.original_context
    )
    for section in (overrides, overrides.text_config):
        positions = section.max_position_embeddings or positions
        rope = section.rope_scaling or rope
        if release_number(release) >= _READS_ROPE_PARAMETERS:
            rope = section.rope_parameters or rope
    return positions, rope


def _is_already_scaled(model: Model) -> bool:
    return model.family.startswith("gemma3")
