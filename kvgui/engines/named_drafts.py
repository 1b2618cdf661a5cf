"""The draft model that a command names."""

from pathlib import Path

from msgspec.structs import replace

from kvgui.domain.model import DraftMethod, Model

_HEAD_WORDS = ("eagle", "dflash", "assistant", "speculator", "mtp", "draft")


def draft_named(name: str, chosen: Model | None, is_head: bool, method: DraftMethod) -> Model | None:
    """`method` is for a file that does not say its own. The readers load late: drafts are rare."""
    from kvgui.readers.models import read_model
    from kvgui.readers.names import UnknownModel, is_name_of, model_named

    if _is_on_this_computer(name):
        draft = read_model(Path(name))
        return replace(draft, draft_method=draft.draft_method or method)
    if chosen and (name in (chosen.name, chosen.source) or is_name_of(name, chosen)):
        return chosen
    try:
        draft = model_named(name).model
    except UnknownModel:
        return None
    # A head is named after the model that it drafts for, whose shape it does not have.
    named_as_head = draft.borrowed_from and any(word in name.lower() for word in _HEAD_WORDS)
    return None if (is_head or named_as_head) and not draft.draft_method else draft


def _is_on_this_computer(name: str) -> bool:
    on_a_share = name.replace("\\", "/").startswith("//")  # to look there would open a connection
    try:
        return not on_a_share and Path(name).exists()
    except OSError:
        return False
