"""What a checkpoint is for: generating, embedding, classifying, or drafting for another model."""

from kvgui.domain.model import DraftMethod, Task
from kvgui.readers.config.values import Config

_CLASSIFIERS = ("Classification", "RewardModel", "ForRanking", "ForScore")
# Architectures that generate, though they are named like a bare stack of layers.
_GENERATORS = ("HeadModel", "ChatModel", "GLMModel", "OmniModel", "DraftModel", "LMModel")
# The first word that a head's architecture has gives its method.
_DRAFT_WORDS: dict[str, DraftMethod] = {
    "eagle3": "eagle3",
    "dflash": "dflash",
    "assistantfor": "assistant",
    "eagle": "eagle",
}


def task_of(wrapper: Config, config: Config) -> Task:
    architecture = _architecture(wrapper)
    if architecture.endswith(_CLASSIFIERS):
        return "classify"
    # A repository's own code may name a generator anything, and says so in auto_map.
    generates = architecture.endswith(_GENERATORS) or wrapper.get("auto_map.AutoModelForCausalLM")
    is_bare = architecture.endswith("Model") and not generates and not config.get("is_encoder_decoder")
    is_encoder = config.has("encoder_only") and not config.get("is_decoder")
    return "embed" if is_bare or is_encoder else "generate"


def draft_method_of(wrapper: Config, name: str) -> DraftMethod:
    architecture = (wrapper.text("speculators_model_type") or _architecture(wrapper)).lower()
    if architecture.startswith("eagle") and architecture.endswith("forconditionalgeneration"):
        return ""  # NVIDIA's Eagle reads images
    for word, method in _DRAFT_WORDS.items():
        if word in architecture:
            return method
    # The first EAGLE heads pass for one-layer models, so vLLM too goes by their names.
    if wrapper.get("num_hidden_layers") == 1 and wrapper.get("draft_vocab_size"):
        return "eagle3"
    return "eagle" if wrapper.get("num_hidden_layers") == 1 and "eagle" in name.lower() else ""


def _architecture(wrapper: Config) -> str:
    return str(next(iter(wrapper.items("architectures")), ""))
