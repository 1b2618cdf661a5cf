"""A config.json, and the weight files beside it, as a model."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.readers.config.model import model_from_config
from kvgui.readers.files import CONFIG, Progress, as_name, read_values
from kvgui.readers.source import Source

_DTYPES = {"F32": "float32", "F16": "float16", "BF16": "bfloat16"}


def read_folder(folder: Path, progress: Progress, chosen: Path | None = None) -> Model:
    """`chosen` is a weight file that the user picked, where the folder may hold several sets."""
    repository = cached_repository(folder)
    name = (repository or folder.absolute().name).rpartition("/")[2] or "config"
    model = read_files(folder, name, progress, chosen)
    return replace(model, source=as_name(repository)) if repository else model


def read_files(folder: Source, name: str, progress: Progress, chosen: Source | None = None) -> Model:
    values = read_values(folder / CONFIG)
    beside = folder / "hf_quant_config.json"
    quantization = read_values(beside) if beside.exists() else None
    model = replace(model_from_config(values, CONFIG, name, quantization), source=CONFIG)
    if not chosen and not any(folder.glob("*.safetensors*")):
        return model

    from kvgui.readers import safetensors, stored_weights

    index = safetensors.read_index(folder)
    files = safetensors.weight_files(folder, index, chosen)
    tensors = safetensors.read_tensors(files, progress)
    sizes = {name: tensor.size_bytes for name, tensor in tensors.items()}
    if not any(sizes.values()):
        sized = stored_weights.with_total_size(model, index.total_bytes, index.weight_map) if index else model
        return model if sized is model else replace(sized, source=safetensors.INDEX)
    if any(".lora_" in name for name in sizes) and chosen:
        raise InputError(f"{chosen.name} is a LoRA adapter; open its base model instead.")
    dtype = _DTYPES.get(tensors[max(sizes, key=sizes.__getitem__)].dtype)
    if dtype and not _states_dtype(values):  # the weights then load as they are stored
        model = model_from_config(values | {"dtype": dtype}, CONFIG, model.name, quantization)
    source = f"{len(files)} safetensors files" if len(files) > 1 else as_name(files[0].name)
    return replace(stored_weights.with_tensor_sizes(model, sizes), source=source)


def cached_repository(folder: Path) -> str:
    """The repository of a snapshot in the Hugging Face cache, and nothing for any other folder."""
    snapshots = folder.absolute().parent
    if snapshots.name == "snapshots" and snapshots.parent.name.startswith("models--"):
        return snapshots.parent.name.removeprefix("models--").replace("--", "/")
    return ""


def _states_dtype(values: dict[str, Any]) -> bool:
    parts = [values, *(part for part in values.values() if isinstance(part, dict))]
    return any(part.get("dtype") or part.get("torch_dtype") for part in parts)
