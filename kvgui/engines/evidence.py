"""Doubt by default: an answer goes unmarked only where agreeing records cover its features.

Each engine's own `evidence.py` says what its features are. `tools/write_evidence.py` collects those of the
records that kvgui agrees with into resources/evidence.
"""

from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from functools import cache

import msgspec
from msgspec import Struct

from kvgui.domain.hardware import Gpu
from kvgui.domain.model import CUSTOM, Model
from kvgui.domain.stores import Compressed, Cross, Index, KeyValue, Latent, Recurrent, Store
from kvgui.storage.bundled import RESOURCES

FOLDER = RESOURCES / "evidence"
PARAMETER_COUNTS = FOLDER / "parameter_counts.json"  # checked apart from the cache
_PLAIN_FAMILY = "llama"  # what an engine would load a bare shape as


class Aspect(StrEnum):
    FAMILY = auto()
    RELEASE = auto()
    CARD = auto()
    CACHE = auto()
    PARALLELISM = auto()


class Feature(Struct, frozen=True):
    aspect: Aspect
    value: str
    words: str  # the subject of "… has not been measured"
    by_store: bool = False  # it has to have been measured with each kind of store that the model has


class StoreKind(Struct, frozen=True):
    """Stores that differ only in size."""

    key: str
    words: str


Covered = dict[Aspect, dict[str, frozenset[str]]]  # for each feature, the kinds of store it was seen with


class Evidence(Struct, frozen=True):
    name: str  # of its file in FOLDER
    measured_on: str  # for the user

    def gaps(self, model: Model, features: Iterable[Feature]) -> Iterator[str]:
        """A sentence for each feature that is not covered. A kind of store is named only once."""
        covered, unnamed = _covered(self.name), store_kinds(model)
        for feature in features:
            seen = covered.get(feature.aspect, {}).get(feature.value)
            if seen is None:
                yield f"{feature.words} has not been measured on {self.measured_on}."
            elif feature.by_store and (missing := [kind for kind in unnamed if kind.key not in seen]):
                unnamed = [kind for kind in unnamed if kind not in missing]
                layers = " or ".join(kind.words for kind in missing)
                yield f"{feature.words} has not been measured on {self.measured_on} with {layers}."


TENSOR_PARALLELISM = Feature(Aspect.PARALLELISM, "tensor", "Tensor parallelism", by_store=True)
PIPELINE_PARALLELISM = Feature(Aspect.PARALLELISM, "pipeline", "Pipeline parallelism", by_store=True)
CONTEXT_PARALLELISM = Feature(Aspect.PARALLELISM, "context", "Context parallelism", by_store=True)
EXPERT_PARALLELISM = Feature(Aspect.PARALLELISM, "expert", "Expert parallelism")


def card_feature(model: Model, gpu: Gpu, generation: str) -> Feature:
    """A family with a sparse index brings its own back ends, so other families do not vouch for it."""
    if any(isinstance(store, Index) for store in model.store_counts):
        words = f"The {model.family} family with GPUs like the {gpu.short_name}"
        return Feature(Aspect.CARD, f"{generation} {model.family}", words)
    return Feature(Aspect.CARD, generation, f"A GPU like the {gpu.short_name}", by_store=True)


def family_feature(model: Model) -> Feature:
    if is_bare_shape(model):
        return Feature(Aspect.FAMILY, _PLAIN_FAMILY, "A model of no known family", by_store=True)
    return Feature(Aspect.FAMILY, model.family, f"The {model.family} family", by_store=True)


def release_feature(release: str) -> Feature:
    return Feature(Aspect.RELEASE, release, f"Release {release}", by_store=True)


def is_bare_shape(model: Model) -> bool:
    """Typed in from nothing, as opposed to read from a file that calls its family "custom"."""
    return model.family == CUSTOM and not model.hidden_size


def store_kinds(model: Model) -> list[StoreKind]:
    return list(dict.fromkeys(map(_kind, model.store_counts)))


def parameters_were_counted(model: Model) -> bool:
    return is_bare_shape(model) or model.family in _counted_families()


def _kind(store: Store) -> StoreKind:
    match store:
        case KeyValue(window=None):
            return StoreKind("full", "full attention")
        case KeyValue(chunked=True):
            return StoreKind("chunked", "chunked attention")
        case KeyValue():
            return StoreKind("sliding", "sliding attention")
        case Latent(window=None):
            return StoreKind("latent", "latent attention")
        case Latent():
            return StoreKind("sliding_latent", "sliding latent attention")
        case Cross():
            return StoreKind("cross", "cross-attention")
        case Index():
            return StoreKind("index", "a sparse index")
        case Compressed():
            return StoreKind("compressed", "a compressed cache")
        case Recurrent(mixer):
            return StoreKind(mixer.name.lower(), f"{mixer} layers")


@cache
def _covered(name: str) -> Covered:
    return msgspec.json.decode((FOLDER / f"{name}.json").read_bytes(), type=Covered)


@cache
def _counted_families() -> frozenset[str]:
    return msgspec.json.decode(PARAMETER_COUNTS.read_bytes(), type=frozenset[str])
