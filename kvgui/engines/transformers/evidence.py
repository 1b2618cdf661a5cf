"""What records of Transformers have to cover. Its tensors have the same shapes on every card.

No record says which GPU gets which layer. That moves the cache without resizing it, so a plan for several
GPUs grades their shares as estimates.
"""

from collections.abc import Iterator

from kvgui.domain.model import Model
from kvgui.domain.precision import FORMATS
from kvgui.engines.evidence import Aspect, Evidence, Feature

EVIDENCE = Evidence("transformers", "Transformers")


def features(model: Model) -> Iterator[Feature]:
    """Some recurrent states stay in float32 whatever the model's precision."""
    words = f"A model in {FORMATS[model.precision].label}"
    yield Feature(Aspect.CACHE, model.precision, words, by_store=True)
