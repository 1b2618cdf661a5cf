"""What each app must be asked for to load the weights that were priced."""

from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.model import Model, is_repository
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import model_word
from kvgui.readers.spelling import spelled
from kvgui.storage.catalogue import ollama_tags


def gguf_type(scenario: Scenario) -> str:
    """Empty for a checkpoint's own weights."""
    return scenario.weight_precision if scenario.weight_precision in MIXES else scenario.model.gguf_type


def opened_file(model: Model, weights: str) -> str | None:
    if weights not in MIXES and model.source.lower().endswith(".gguf"):
        return model_word(model.source)
    return None


def stem(model: Model) -> str:
    return spelled(model.source if "/" in model.source else model.name).stem


def file_name(model: Model, weights: str) -> str:
    mix = weights if weights in MIXES else model.gguf_type
    usual = f"{stem(model)}-{mix}.gguf" if mix else f"{stem(model)}.gguf"
    return opened_file(model, weights) or model_word(usual)


def gguf_repository(scenario: Scenario) -> str | None:
    """With the type, as in `unsloth/Qwen3-8B-GGUF:Q8_0`."""
    model = scenario.model
    repository = model.download or (model.source if model.gguf_type else "")
    if not is_repository(repository) or repository.lower().endswith(".gguf"):
        return None
    if mix := gguf_type(scenario):
        return f"{repository}:{mix}"
    return repository if model.quantization == "MXFP4" else None


def ollama_tag(scenario: Scenario) -> str | None:
    """Only a tag that is known to have the priced type: the library has no rule for spelling the others."""
    model, tags = scenario.model, ollama_tags()
    mix = gguf_type(scenario) or model.quantization
    if ":" in model.download and model.download not in tags:  # a long tag, which ends in its type
        return model_word(_with_type(model.download, mix)) if mix in MIXES else None
    if model.download in tags:
        candidates = [model.download]
    else:
        candidates = [tag for tag, listed in tags.items() if listed.repository == model.source]
        candidates.sort(key=lambda tag: tag.endswith(":latest"))  # which may move to another model
    return next((tag for tag in candidates if (tags[tag].weight_type or model.quantization) == mix), None)


def _with_type(tag: str, mix: str) -> str:
    """Ollama spells `Q4_K_M` as `q4_K_M`, and `F16` as `fp16`."""
    ending = {"F16": "fp16", "BF16": "bf16"}.get(mix, mix[0].lower() + mix[1:])
    return f"{tag}-{ending}"
