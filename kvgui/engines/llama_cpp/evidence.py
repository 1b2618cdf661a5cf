"""What records of llama.cpp have to cover. Its cache is laid out alike on every card."""

from collections.abc import Iterator

from kvgui.domain.precision import FORMATS
from kvgui.engines.evidence import Aspect, Evidence, Feature

EVIDENCE = Evidence("llama_cpp", "llama.cpp")


def features(key_type: str, value_type: str, gpus: int) -> Iterator[Feature]:
    """A type sets the bytes of a row, and a split moves whole layers, whatever those layers store."""
    for name in dict.fromkeys((key_type, value_type)):
        yield Feature(Aspect.CACHE, name, f"The {FORMATS[name].label} cache")
    if gpus > 1:
        yield Feature(Aspect.PARALLELISM, "layer", "A split by layer")
