"""The type of weights that an app downloads for a model."""

from kvgui.domain.gguf_mixes import MIXES, USUAL_DOWNLOAD
from kvgui.domain.model import Model
from kvgui.domain.quantization import PUBLISHED
from kvgui.storage.catalogue import ollama_tags


def usual_download(model: Model) -> str:
    """A GGUF file stays as it is, and so do experts that were trained in MXFP4."""
    if model.gguf_type or model.quantization.startswith("MXFP4") or not model.parameters:
        return PUBLISHED
    tagged = (tag.weight_type for tag in ollama_tags().values() if tag.repository == model.source)
    return next((kind for kind in tagged if kind in MIXES), USUAL_DOWNLOAD)
