"""What is loaded beside the model."""

from kvgui.domain.model import Grade, Model
from kvgui.domain.stores import Part
from kvgui.domain.usage import Term
from kvgui.domain.weights import Role
from kvgui.engines.sharding import borrows_embedding, draft_shard
from kvgui.engines.vllm.lora import LORA_KEY, slots_term
from kvgui.engines.vllm.resolved import Resolved
from kvgui.engines.vllm.sharding import split
from kvgui.engines.vllm.speculation import separate_draft

__all__ = ["LORA_KEY", "additions"]

_DRAFT_SLACK_PERCENT = 3


def additions(config: Resolved, layers: range) -> list[Term]:
    """On one GPU of the stage that holds `layers`."""
    terms = []
    if (draft := separate_draft(config)) and layers.stop == len(config.model.layers):
        terms.append(_draft_term(config, draft))
    if config.adapters:
        terms.append(slots_term(config, config.adapters, layers))
    return terms


def _draft_term(config: Resolved, draft: Model) -> Term:
    part = draft_shard(draft, split(config))
    size_bytes = part.split_bytes + part.whole_bytes
    slack_bytes = size_bytes * _DRAFT_SLACK_PERCENT // 100
    # vLLM keeps an embedding that a head ships if it differs from the model's, which only its values tell.
    shipped_bytes = draft.bytes_by_role[Role.EMBEDDING] // config.tensor_gpus
    above_bytes = slack_bytes + (shipped_bytes if borrows_embedding(draft) else 0)

    def working() -> str:
        text = f"{draft.name}: {part.split_bytes:,} B split + {part.whole_bytes:,} B whole"
        return f"{text}; it uses the model’s embedding" if borrows_embedding(draft) else text

    return Term(Part.WEIGHTS, "Draft weights", size_bytes, working, Grade.ESTIMATED, slack_bytes, above_bytes)
