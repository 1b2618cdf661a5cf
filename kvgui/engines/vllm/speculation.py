"""Speculative decoding: the layers that a draft adds to the cache, and the drafts that vLLM refuses."""

from collections.abc import Iterator

from kvgui.domain.stores import KV_PARTS, Compressed, Store
from kvgui.engines.vllm.resolved import Resolved


def draft_layers(config: Resolved) -> list[tuple[Store, ...]]:
    """The layers that join the model's before grouping."""
    if not (config.settings.draft_tokens and config.attends):
        return []
    return [_draft_stores(config)] * config.model.draft_layers


def refusals(config: Resolved) -> Iterator[str]:
    if config.settings.draft_tokens and not config.model.draft_layers:
        yield "This model has no multi-token-prediction layers to draft with."


def doubts(config: Resolved) -> Iterator[str]:
    yield from ()


def _draft_stores(config: Resolved) -> tuple[Store, ...]:
    """A draft layer attends like the fullest of the model's own, but pools nothing."""
    attending = [
        tuple(
            store
            for store in layer.stores
            if store.part in KV_PARTS
            and not getattr(store, "overlapping", 0)
            and not isinstance(store, Compressed)
        )
        for layer in config.model.layers
    ]
    return max(reversed(attending), key=len)
