"""Any model file or folder as a model."""

from pathlib import Path

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.readers.config.model import model_from_config
from kvgui.storage.json_text import MAX_JSON_BYTES, parse_json, read_bytes, read_json

CONFIG = "config.json"
LFS_POINTER = b"version https://git-lfs"


def read_model(path: Path) -> Model:
    if path.is_dir() and not (path / CONFIG).exists():
        raise InputError(f"The folder {path.absolute().name} has no {CONFIG}.")
    return read_config(path / CONFIG if path.is_dir() else path)


def read_config(path: Path) -> Model:
    content = read_bytes(path, MAX_JSON_BYTES)
    if content.startswith(LFS_POINTER):
        raise InputError(
            f"{path.name} is a Git LFS pointer, not the file itself; fetch it with git lfs pull."
        )
    beside = path.with_name("hf_quant_config.json")
    quantization = read_json(beside) if path.name == CONFIG and beside.exists() else None
    model = model_from_config(parse_json(content, path.name), path.name, _name(path), quantization)
    return replace(model, source=path.name[:300])


def read_pasted_config(text: str) -> Model:
    values = parse_json(text.removeprefix("\ufeff"), "The pasted text")
    model = model_from_config(values, "The pasted config", "Pasted model")
    return replace(model, name=f"Pasted {model.family} model"[:300], source="pasted config")


def _name(path: Path) -> str:
    """A config.json is named for its folder, or for its repository in the Hugging Face cache."""
    if path.name != CONFIG:
        return path.stem
    folder = path.absolute().parent
    if folder.parent.name == "snapshots":
        return folder.parent.parent.name.rpartition("--")[2]
    return folder.name or path.stem
