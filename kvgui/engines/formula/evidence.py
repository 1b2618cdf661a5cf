"""The formula allocates nothing, so records only have to confirm that a family's layers were read rightly."""

from collections.abc import Iterator

from kvgui.domain.model import Model
from kvgui.domain.stores import Cross, KeyValue, Latent, Store
from kvgui.engines.evidence import Evidence, Feature, family_feature, is_bare_shape

EVIDENCE = Evidence("formula", "Transformers or vLLM")


def features(model: Model) -> Iterator[Feature]:
    """The layers of a bare shape are whatever was typed."""
    if not is_bare_shape(model):
        yield family_feature(model)


def splits_as_measured(store: Store, gpus: int) -> bool:
    """vLLM's records confirm heads that divide or replicate evenly, and latents that stay whole."""
    if isinstance(store, KeyValue | Cross):
        return store.heads % gpus == 0 or gpus % store.heads == 0
    return gpus == 1 or isinstance(store, Latent)
