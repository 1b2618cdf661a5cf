"""Any model file or folder as a model. Each format's reader loads only when it is needed."""

import re
from pathlib import Path

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.readers import hugging_face
from kvgui.readers.config.model import model_from_config
from kvgui.readers.files import (
    CONFIG,
    GGUF_MAGIC,
    GGUF_PATTERN,
    Progress,
    as_name,
    first_bytes,
    read_piped_values,
    refuse_pointer,
    unwatched,
)
from kvgui.readers.source import Source
from kvgui.storage.json_text import parse_json, refuse_crowded

NAMES_SHOWN = 5
_SAFETENSORS_START = re.compile(rb"(?s).{4}\0{4}\s*\{")  # the header's length, and its first brace
_ZIP_MAGIC = b"PK\x03\x04"


def read_model(path: Path, progress: Progress = unwatched) -> Model:
    try:
        return _read_folder(path, progress) if path.is_dir() else _read_file(path, progress)
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error


def read_pasted_config(text: str) -> Model:
    refuse_crowded(text.encode(errors="replace"), "The pasted text")
    values = parse_json(text.removeprefix("\ufeff"), "The pasted text")
    model = model_from_config(values, "The pasted config", "Pasted model")
    return replace(model, name=as_name(f"Pasted {model.family} model"), source="pasted config")


def is_hugging_face_folder(folder: Source, has_gguf: bool) -> bool:
    """Repositories of GGUF files often carry the original's config, which describes other weights."""
    return (folder / CONFIG).exists() and (not has_gguf or any(folder.glob("*.safetensors")))


def some_names(names: list[str]) -> str:
    return ", ".join(names if len(names) <= NAMES_SHOWN else [*names[:NAMES_SHOWN], "…"])


def _read_folder(folder: Path, progress: Progress) -> Model:
    files = list(folder.glob(GGUF_PATTERN))
    if is_hugging_face_folder(folder, bool(files)):
        return hugging_face.read_folder(folder, progress)
    name = folder.absolute().name
    if not files:
        if (folder / "adapter_config.json").exists():
            raise InputError(f"The folder {name} holds a LoRA adapter; open its base model instead.")
        raise InputError(f"The folder {name} has no {CONFIG} and no GGUF file.")

    from kvgui.readers.gguf.files import distinct_models, read_gguf

    models = distinct_models(files) or files[:1]
    if len(models) > 1:
        names = some_names([path.name for path in models])
        raise InputError(f"The folder {name} holds {len(models)} GGUF models; open one of them: {names}.")
    return read_gguf(models[0], progress)


def _read_file(path: Path, progress: Progress) -> Model:
    start = first_bytes(path)
    refuse_pointer(path, start)
    if start.startswith(GGUF_MAGIC) or path.suffix.lower() == ".gguf":
        from kvgui.readers import ollama
        from kvgui.readers.gguf.files import read_gguf

        manifest = ollama.manifest_of(path) if path.name.startswith("sha256-") else None
        return ollama.read_manifest(manifest, progress) if manifest else read_gguf(path, progress)
    if path.suffix.lower() == ".safetensors" or _SAFETENSORS_START.match(start):
        return _read_with_config(path, progress, chosen=path)
    if path.name == CONFIG:
        return hugging_face.read_folder(path.parent, progress)
    if start.startswith(_ZIP_MAGIC):
        raise InputError(f"{path.name} is a PyTorch or zip archive; open the model’s {CONFIG} instead.")
    values = read_piped_values(path)
    if isinstance(values, dict) and "weight_map" in values:
        return _read_with_config(path, progress)

    from kvgui.readers import ollama

    if ollama.is_manifest(values):
        return ollama.read_manifest(path, progress)
    return replace(model_from_config(values, path.name, path.stem), source=as_name(path.name))


def _read_with_config(path: Path, progress: Progress, chosen: Path | None = None) -> Model:
    if path.name.startswith("adapter"):
        raise InputError(f"{path.name} is a LoRA adapter; open its base model instead.")
    if not path.with_name(CONFIG).exists():
        raise InputError(
            f"{path.name} does not describe the model by itself, and no {CONFIG} lies beside it."
        )
    return hugging_face.read_folder(path.parent, progress, chosen)
