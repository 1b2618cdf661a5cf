"""What each app must be asked for to load the weights that were priced."""

from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.model import Model, is_repository
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import model_word
from kvgui.readers.spelling import spelled
from kvgui.storage.catalogue import ollama_tags

_USUAL_TYPE = "Q4_K_M"
_ALWAYS_TYPED = (
    "-instruct",
    "-it",
    "-chat",
    "-text",
)  # the library has these tags only with a type after them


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
    """The tag that was asked for, or else one of the library's that has the priced type."""
    model, tags = scenario.model, ollama_tags()
    mix = gguf_type(scenario) or model.quantization

    def has_type(tag: str) -> bool:
        if tag in tags:
            return (tags[tag].weight_type or model.quantization) == mix
        return mix == _USUAL_TYPE and not tag.endswith(_ALWAYS_TYPED)

    if ":" in model.download:
        if has_type(model.download) or model.gguf_type:
            return model_word(model.download)
        return model_word(_with_type(model.download, mix)) if mix in MIXES else None
    if gguf_repository(scenario) or model.gguf_type:
        return None
    found = [tag for tag, listed in tags.items() if listed.repository == model.source and has_type(tag)]
    return min(found, key=lambda tag: tag.endswith(":latest"), default=None)  # "latest" moves on


def _with_type(tag: str, mix: str) -> str:
    """Ollama spells `Q4_K_M` as `q4_K_M`, and `F16` as `fp16`."""
    ending = {"F16": "fp16", "BF16": "bf16"}.get(mix, mix[0].lower() + mix[1:])
    return f"{tag}-{ending}"
