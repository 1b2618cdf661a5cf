"""Speculative decoding with its defaults filled in, as in SGLang's arg_groups/speculative_hook.py."""

from msgspec import Struct

from kvgui.domain.model import Model
from kvgui.engines.sglang.quirks import Quirk
from kvgui.engines.sglang.settings import SglangSettings

OWN_LAYERS = ("EAGLE", "NEXTN")  # without a draft model, these use the model's own draft layers
NGRAM, STANDALONE = "NGRAM", "STANDALONE"
_CHAIN, _TREE = (3, 1, 4), (5, 4, 8)  # steps, branches and tokens
_NGRAM_TOKENS = 12


class Speculation(Struct, frozen=True):
    algorithm: str
    steps: int
    branches: int
    tokens: int
    draft: Model | None  # a second checkpoint
    layers: int  # that have a cache of their own
    is_budgeted: bool  # otherwise their cache comes out of what the memory share leaves free

    @property
    def uses_own_layers(self) -> bool:
        return self.algorithm in OWN_LAYERS and not self.draft


def speculation(
    settings: SglangSettings, model: Model, draft: Model | None, quirk: Quirk
) -> Speculation | None:
    if not (algorithm := settings.speculative_algorithm.strip().upper()):
        return None
    steps, branches, tokens = _TREE if model.family == "llama" and algorithm != STANDALONE else _CHAIN
    if algorithm == NGRAM:
        draft, layers, tokens = None, 0, _NGRAM_TOKENS
    else:
        layers = (draft.draft_layers or len(draft.layers)) if draft else model.draft_layers
    if settings.speculative_num_steps is not None:
        steps = settings.speculative_num_steps
    branches = settings.speculative_eagle_topk or branches
    tokens = settings.speculative_num_draft_tokens or tokens
    if branches == 1 and algorithm in (*OWN_LAYERS, STANDALONE, "EAGLE3"):
        tokens = steps + 1  # whatever was asked for
    return Speculation(
        algorithm, steps, branches, tokens, draft, layers, bool(draft) or not quirk.unbudgeted_draft
    )
