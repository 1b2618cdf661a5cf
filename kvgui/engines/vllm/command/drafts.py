"""`--speculative-config`, read and printed."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.inputs import inputs
from kvgui.domain.model import DraftMethod
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Reading, model_word
from kvgui.engines.named_drafts import draft_named
from kvgui.engines.registry import with_settings
from kvgui.engines.vllm.command.values import object_of
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.recipes.words import Flag

FLAG = "--speculative-config"
_NGRAM = ("ngram", "ngram_gpu", "[ngram]")
_HEADS: dict[str, DraftMethod] = {"eagle": "eagle", "eagle3": "eagle3", "dflash": "dflash"}
_METHOD_OF_DRAFT = {"": "draft_model", "assistant": "mtp"}
_FOLLOWED_KEYS = {"method", "model", "num_speculative_tokens"}
_HARMLESS_KEYS = {
    "prompt_lookup_max",
    "prompt_lookup_min",
    "revision",
    "code_revision",
    "disable_by_batch_size",
    "disable_padded_drafter_batch",
    "draft_sample_method",
    "rejection_sample_method",
    "use_local_argmax_reduction",
}


class Speculation(Struct, frozen=True):
    method: str
    model: str
    tokens: int


def read_speculation(flag: Flag, reading: Reading) -> None:
    config = {key: value for key, value in object_of(flag).items() if value is not None}
    tokens = inputs(VllmSettings)["draft_tokens"].parse(str(config.get("num_speculative_tokens", 1)))
    reading.extras["speculation"] = Speculation(
        str(config.get("method", "")), str(config.get("model", "")), tokens
    )
    others = sorted(config.keys() - _FOLLOWED_KEYS - _HARMLESS_KEYS)
    reading.unmodelled += [f"{FLAG}.{key}"[:60] for key in others]


def with_speculation(scenario: Scenario, reading: Reading) -> Scenario:
    """What cannot be followed is noted in `reading`."""
    if not (asked := reading.extras.get("speculation")):
        return scenario
    by_ngram = (asked.method or asked.model) in _NGRAM
    by_mtp = asked.method.endswith("mtp")
    tokens, draft = asked.tokens, None
    if not (by_ngram or (by_mtp and asked.model in ("", reading.model))):
        if asked.model and (by_mtp or asked.method in ("", "draft_model", *_HEADS)):
            chosen = reading.extras.get("chosen_draft", scenario.draft)
            is_head = asked.method not in ("", "draft_model")
            draft = draft_named(asked.model, chosen, is_head, _HEADS.get(asked.method, ""))
            if draft is None:
                reading.notices.append(
                    f"kvgui does not know the draft {asked.model[:100]!r}; open its config."
                )
        if draft is None:
            tokens = 0
            reading.unmodelled.append(FLAG)
    return with_settings(replace(scenario, draft=draft), draft_tokens=tokens, draft_by_ngram=by_ngram)


def speculative_config(scenario: Scenario) -> dict[str, Any] | None:
    settings, draft = scenario.settings_of(VllmSettings), scenario.draft
    if not settings.draft_tokens:
        return None
    config = {"method": "ngram" if settings.draft_by_ngram else "mtp"}
    if draft and not settings.draft_by_ngram:
        method = _METHOD_OF_DRAFT.get(draft.draft_method, draft.draft_method)
        config = {"method": method, "model": model_word(draft.source if "/" in draft.source else draft.name)}
    return {**config, "num_speculative_tokens": settings.draft_tokens}
