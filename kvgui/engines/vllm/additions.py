"""What is loaded beside the model."""

from kvgui.domain.usage import Term
from kvgui.engines.vllm.resolved import Resolved

LORA_KEY = "lora"


def additions(config: Resolved, layers: range) -> list[Term]:
    """On one GPU of the stage that holds `layers`."""
    return []
