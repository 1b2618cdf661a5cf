"""GGUF files: which of them are models, and the vision projector that goes with one."""

import re
from collections.abc import Iterable, Sequence
from math import prod

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Model, within_limits
from kvgui.domain.weights import Role, Weight, merged
from kvgui.readers.files import GGUF_PATTERN, Progress, well_formed
from kvgui.readers.gguf.header import Header, read_header, read_split, unsplit_name
from kvgui.readers.gguf.model import model_from_gguf
from kvgui.readers.source import AnySource, Source


def read_gguf(
    path: Source, progress: Progress, name: str = "", projectors: Sequence[Source] | None = None
) -> Model:
    """Without `projectors`, one is looked for beside the file."""
    header = read_split(path, progress)
    if header.metadata.get("general.architecture") == "clip":
        raise InputError(f"{path.name} is a vision projector; open the model that it belongs to instead.")
    model = model_from_gguf(header, path.name, name or model_name(path.name))
    for candidate in projectors_in(path.parent) if projectors is None else projectors:
        try:
            projector = read_header(candidate)
        except InputError as error:
            doubt = well_formed(f"The vision projector is not counted: {error}")
            return replace(model, doubts=(*model.doubts, doubt))
        if projectors or _suits(projector, model):
            parameters = sum(prod(tensor.shape) for tensor in projector.tensors)
            vision = Weight(Role.VISION, parameters, sum(tensor.size_bytes for tensor in projector.tensors))
            return within_limits(replace(model, weights=merged((*model.weights, vision))), candidate.name)
    return model


def distinct_models(files: Iterable[AnySource]) -> list[AnySource]:
    """One file for each model: no projectors, and of a split model only one shard."""
    firsts: dict[AnySource, AnySource] = {}
    for path in sorted(files, key=str):
        if not _is_projector(path) and not path.name.startswith("._"):  # macOS leaves those on other drives
            firsts.setdefault(path.parent / unsplit_name(path.name), path)
    return list(firsts.values())


def model_name(file_name: str) -> str:
    return re.sub(r"(?i)(?<=.)\.gguf.*", "", unsplit_name(file_name))


def _is_projector(path: Source) -> bool:
    return "mmproj" in path.name.lower()


def projectors_in(folder: Source) -> list[Source]:
    """Repositories offer one in several precisions, of which 16 bits is the usual choice."""
    found = filter(_is_projector, folder.glob(GGUF_PATTERN))
    return sorted(found, key=lambda file: ("f16" not in file.name.lower(), file.name))


def _suits(projector: Header, model: Model) -> bool:
    """A folder of downloads may hold another model's projector, which ends in another width."""
    width = projector.metadata.get("clip.vision.projection_dim", model.hidden_size)
    outputs = (tensor.shape[-1:] for tensor in projector.tensors if tensor.name.startswith("mm."))
    return width == model.hidden_size or (model.hidden_size,) in outputs
