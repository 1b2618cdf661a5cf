"""The model that a name stands for. Nothing here opens a connection."""

import re

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.gguf_mixes import MIXES, USUAL_DOWNLOAD
from kvgui.domain.model import Model
from kvgui.domain.named import Named
from kvgui.domain.quantization import PUBLISHED, at_bits, requantized
from kvgui.readers.files import as_name, without_credentials
from kvgui.readers.relatives import (
    implied_weights,
    mlx_weights,
    namesake,
    normalized,
    relative,
    stem_of,
    unusual_bits,
)
from kvgui.readers.spelling import Spelling, spelled
from kvgui.storage.catalogue import listing, ollama_tags
from kvgui.storage.library import user_models
from kvgui.storage.looked_up import kept
from kvgui.storage.presets import preset, preset_names

_TYPE_BY_BITS = {"1": "IQ1_M", "2": "Q2_K", "3": "Q3_K_M", "4": "Q4_K_M", "5": "Q5_K_M", "6": "Q6_K"}


class UnknownModel(InputError):
    def __init__(self, name: str) -> None:
        self.name = as_name(name)
        look_up = "look it up on Hugging Face, or " if hub_name(name) else ""
        super().__init__(f"kvgui knows no model like {self.name[:100]!r}; {look_up}open its config.")


class HubName(Struct, frozen=True):
    repository: str
    file: str | None = None  # a GGUF file or type


def hub_name(text: str) -> HubName | None:
    """What to ask Hugging Face for, if the name says."""
    name = spelled(text)
    if name.tag and (repository := _repository_of_tag(name.tag)[0]):
        return HubName(repository)
    return HubName(name.repository, name.file or name.gguf_type or None) if name.repository else None


def model_named(text: str) -> Named:
    """A preset, a repository, a model of the user's own, or else a relative's shape, marked."""
    text = without_credentials(text)
    if (slug := text.lower().replace(" ", "-")) in preset_names():
        return Named(preset(slug))
    name = spelled(text)
    if "mmproj" in name.file.lower():
        raise InputError(
            f"{as_name(name.file)[:100]!r} is a vision or audio projector; name the model's own file."
        )
    if not (name.repository or name.is_gguf or "/" in text):
        if own := [model for model in user_models() if model.name.lower() == text.strip().lower()]:
            return Named(own[0])
        if not namesake(name.stem) and f"{name.stem.lower()}:latest" in ollama_tags():
            name = spelled(f"{name.stem}:latest")
    if (
        name.is_gguf
        and name.repository
        and (file := kept(name.repository, name.file or name.gguf_type or None))
    ):
        return Named(file)
    if not (model := _gguf_model(name) if name.is_gguf else _checkpoint(name, text.strip())):
        raise UnknownModel(text)
    return named_weights(text, model, name) if name.is_gguf else Named(model)


def named_weights(text: str, model: Model, name: Spelling | None = None) -> Named:
    """`model` with the weights that the name implies, for when it is known to be the one meant."""
    if model.gguf_type:
        return Named(model)  # the file itself; the header of a UD-Q4_K_XL says Q4_K_M
    name = name or spelled(text)
    if not name.is_gguf:
        implied = mlx_weights(text) or implied_weights(name.stem)
        return Named(
            model, implied if implied not in ("", "bf16", "fp16") and not model.quantization else PUBLISHED
        )
    gguf_type = name.gguf_type or (_repository_of_tag(name.tag)[1] if name.tag else "")
    if gguf_type and gguf_type.removesuffix("_MOE") == model.quantization:
        return Named(model)
    if gguf_type in MIXES:
        return Named(model, gguf_type)
    if gguf_type:
        nearest = _TYPE_BY_BITS.get(re.sub(r"\D", "", gguf_type)[0], "Q8_0")
        return Named(model, nearest, f"{nearest} stands in for {gguf_type}; open the file or type its size.")
    if model.quantization == "MXFP4":
        return Named(model)
    if name.file:
        return Named(
            model, PUBLISHED, "It names no type for the weights, so they are as published; choose one."
        )
    return Named(model, USUAL_DOWNLOAD, f"It names no type for the weights, so {USUAL_DOWNLOAD} is assumed.")


def settles_weights(model: Model) -> bool:
    """Whether it was named as one build, such as an Ollama tag or `-AWQ`, and not as the model in general."""
    stem = spelled(model.source).stem
    return bool(model.download or implied_weights(stem) or unusual_bits(stem))


def is_name_of(text: str, model: Model) -> bool:
    """Whether `model` is the very one, such as a folder or file of that name that the user has opened."""
    name = spelled(text)
    if name.repository and model.repository:
        return name.repository.lower() == model.repository.lower()
    if model.borrowed_from or (model.download and not name.is_gguf):
        return text == (model.download or model.source)  # another's build may have the same stem
    own = (spelled(model.source), spelled(model.name))
    if model.gguf_type and name.gguf_type not in ("", model.gguf_type):
        return False
    return bool(name.stem) and normalized(name.stem) in (normalized(spelling.stem) for spelling in own)


def _checkpoint(name: Spelling, text: str) -> Model | None:
    if name.repository:
        return _exact(name.repository) or _borrowed(name.stem, name.repository)
    if listed := namesake(name.stem):
        return _exact(listed.repository)
    return _borrowed(name.stem, text)


def _gguf_model(name: Spelling) -> Model | None:
    """A GGUF build has the shape of the model that it is named after, whoever made it."""
    download = name.tag or name.repository
    if name.tag and (repository := _repository_of_tag(name.tag)[0]):
        model = _exact(repository) or _borrowed(repository.rpartition("/")[2], repository)
    elif listed := namesake(name.stem):
        model = listed.model()
    elif (slug := name.stem.lower()) in preset_names():
        model = preset(slug)
    else:
        model = _borrowed(name.stem, name.stem)
    return model and replace(model, download=as_name(download))


def _exact(repository: str) -> Model | None:
    """A look-up read the files themselves, so it goes before the catalogue."""
    return kept(repository) or (listed.model() if (listed := listing(repository)) else None)


def _repository_of_tag(tag: str) -> tuple[str, str]:
    """And its usual type. Ollama's short tags are the instruction-tuned builds, which long ones spell out."""
    tags = ollama_tags()
    found = tags.get(tag) or tags.get(re.sub(r"-(instruct|it|chat)$", "", tag))
    return (found.repository, found.weight_type) if found else ("", "")


def _borrowed(stem: str, source: str) -> Model | None:
    if not (listed := namesake(stem) or relative(stem)):
        return None
    model, weights = listed.model(), implied_weights(stem)
    doubt = f"{stem[:100]} is not in the catalogue; its shape is borrowed from {listed.repository}"
    if converted := mlx_weights(source):
        model = requantized(model, converted)
        doubt += f", with {model.quantization} weights"
    elif bits := unusual_bits(stem):
        model = replace(at_bits(model, bits), wants_fp8_cache=False)
        doubt += f", with {bits:g} bits a weight"
    elif weights != (own := implied_weights(stem_of(listed))) and (weights or own not in ("bf16", "fp16")):
        model = replace(requantized(model, weights or "bf16"), wants_fp8_cache=False)
        doubt += f", with {(weights or 'bf16').upper()} weights"
    return replace(
        model,
        name=as_name(stem),
        source=as_name(source),
        borrowed_from=listed.repository,
        doubts=(f"{doubt}.", *model.doubts),
    )
