"""What records of vLLM have to cover. Its back end, and so its blocks, follow the card and cache type."""

from collections.abc import Iterator

from kvgui.domain.stores import Index
from kvgui.engines.evidence import Aspect, Evidence, Feature
from kvgui.engines.vllm.resolved import Resolved

EVIDENCE = Evidence("vllm", "vLLM")


def features(config: Resolved, confirmed_by_log: bool) -> Iterator[Feature]:
    """A log from the user's own card that gave the predicted layout is evidence for that card."""
    if not confirmed_by_log:
        yield _card(config)
    cache = config.cache  # an uncommon one is doubted on all but plain attention anyway
    yield Feature(Aspect.CACHE, config.cache_name, f"The {cache.label} cache", by_store=cache.common)
    yield from _parallelism(config)


def _card(config: Resolved) -> Feature:
    model, gpu = config.model, config.gpu
    generation = config.generation.value or gpu.architecture
    if any(isinstance(store, Index) for store in model.store_counts):
        # Such a family brings its own back ends (vllm/models/), so others say nothing about it.
        words = f"The {model.family} family with GPUs like the {gpu.short_name}"
        return Feature(Aspect.CARD, f"{generation} {model.family}", words)
    return Feature(Aspect.CARD, generation, f"A GPU like the {gpu.short_name}", by_store=True)


def _parallelism(config: Resolved) -> Iterator[Feature]:
    settings = config.settings
    if config.tensor_gpus > 1:
        yield Feature(Aspect.PARALLELISM, "tensor", "Tensor parallelism", by_store=True)
    if config.stages > 1:
        yield Feature(Aspect.PARALLELISM, "pipeline", "Pipeline parallelism", by_store=True)
    if settings.decode_context_parallel_size > 1:
        yield Feature(Aspect.PARALLELISM, "context", "Context parallelism", by_store=True)
    # These two move weights, and leave the cache of each GPU as it is.
    if config.replicas > 1:
        yield Feature(Aspect.PARALLELISM, "data", "Data parallelism")
    if settings.enable_expert_parallel:
        yield Feature(Aspect.PARALLELISM, "expert", "Expert parallelism")
