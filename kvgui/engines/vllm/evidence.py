"""What records of vLLM have to cover. Its back end, and so its blocks, follow the card and cache type."""

from collections.abc import Iterator

from kvgui.engines.evidence import (
    CONTEXT_PARALLELISM,
    EXPERT_PARALLELISM,
    PIPELINE_PARALLELISM,
    TENSOR_PARALLELISM,
    Aspect,
    Evidence,
    Feature,
    card_feature,
)
from kvgui.engines.vllm.resolved import Resolved

EVIDENCE = Evidence("vllm", "vLLM")


def features(config: Resolved, confirmed_by_log: bool) -> Iterator[Feature]:
    """A log from the user's own card that gave the predicted layout is evidence for that card."""
    if not confirmed_by_log:
        yield card_feature(config.model, config.gpu, config.generation.value or config.gpu.architecture)
    cache = config.cache  # an uncommon one is doubted on all but plain attention anyway
    yield Feature(Aspect.CACHE, config.cache_name, f"The {cache.label} cache", by_store=cache.common)
    yield from _parallelism(config)


def _parallelism(config: Resolved) -> Iterator[Feature]:
    settings = config.settings
    if config.tensor_gpus > 1:
        yield TENSOR_PARALLELISM
    if config.stages > 1:
        yield PIPELINE_PARALLELISM
    if settings.decode_context_parallel_size > 1:
        yield CONTEXT_PARALLELISM
    # These two move weights, and leave the cache of each GPU as it is.
    if config.replicas > 1:
        yield Feature(Aspect.PARALLELISM, "data", "Data parallelism")
    if settings.enable_expert_parallel:
        yield EXPERT_PARALLELISM
