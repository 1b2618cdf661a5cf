"""What records of SGLang have to cover. Its back end, and so its pages, follow the card and cache type."""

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
from kvgui.engines.sglang.releases import RELEASES
from kvgui.engines.sglang.resolved import Resolved

# The releases are far apart, so the records of one say nothing about the other.
EVIDENCE = {release: Evidence(f"sglang_{release}", f"SGLang {release}") for release in RELEASES}


def features(config: Resolved) -> Iterator[Feature]:
    yield card_feature(config.model, config.gpu, config.generation.value or config.gpu.architecture)
    cache = config.cache_name
    sized_as = "bf16" if cache == "fp16" else cache
    yield Feature(Aspect.CACHE, sized_as, f"The {config.cache.label} cache", by_store=True)
    yield from _parallelism(config)
    if drafts := config.speculation:
        method = "own layers" if drafts.uses_own_layers else drafts.algorithm[:40]
        words = "Drafting with the model’s own layers" if drafts.uses_own_layers else f"Drafting by {method}"
        yield Feature(Aspect.CACHE, f"draft: {method}", words, by_store=True)


def _parallelism(config: Resolved) -> Iterator[Feature]:
    settings = config.settings
    if config.tensor_gpus > 1:
        yield TENSOR_PARALLELISM
    if config.stages > 1:
        yield PIPELINE_PARALLELISM
    if config.attention_groups > 1:
        yield Feature(Aspect.PARALLELISM, "attention", "Data-parallel attention", by_store=True)
    if settings.dcp_size > 1:
        yield CONTEXT_PARALLELISM
    if settings.ep_size > 1:  # it moves weights, and leaves the cache of each GPU as it is
        yield EXPERT_PARALLELISM
