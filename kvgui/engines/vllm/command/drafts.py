"""`--speculative-config`, read and printed."""

from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.inputs import inputs
from kvgui.domain.model import DraftMethod, Model
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Reading, model_word
from kvgui.engines.registry import with_settings
from kvgui.engines.vllm.command.values import object_of
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.recipes.words import Flag

FLAG = "--speculative-config"
_NGRAM = ("ngram", "ngram_gpu", "[ngram]")
_HEADS: dict[str, DraftMethod] = {"eagle": "eagle", "eagle3": "eagle3", "dflash": "dflash"}
_METHOD_OF_DRAFT = {"": "draft_model", "assistant": "mtp"}
_HEAD_WORDS = ("eagle", "dflash", "assistant", "speculator", "mtp", "draft")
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
            draft = _draft(asked, reading.extras.get("chosen_draft", scenario.draft))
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


def _draft(asked: Speculation, chosen: Model | None) -> Model | None:
    """The readers load late, since few commands have a draft."""
    from kvgui.readers.models import read_model
    from kvgui.readers.names import UnknownModel, is_name_of, model_named

    if _is_on_this_computer(asked.model):
        draft = read_model(Path(asked.model))
        return replace(draft, draft_method=draft.draft_method or _HEADS.get(asked.method, ""))
    if chosen and (asked.model in (chosen.name, chosen.source) or is_name_of(asked.model, chosen)):
        return chosen
    try:
        draft = model_named(asked.model).model
    except UnknownModel:
        return None
    # A head is named after the model that it drafts for, whose shape it does not have.
    named_as_head = draft.borrowed_from and any(word in asked.model.lower() for word in _HEAD_WORDS)
    is_head = named_as_head or asked.method not in ("", "draft_model")
    return None if is_head and not draft.draft_method else draft


def _is_on_this_computer(name: str) -> bool:
    on_a_share = name.replace("\\", "/").startswith("//")  # to look there would open a connection
    try:
        return not on_a_share and Path(name).exists()
    except OSError:
        return False
