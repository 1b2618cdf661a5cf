"""Ollama's store: manifests that name the blobs of a model."""

import re
from pathlib import Path
from typing import Any

import msgspec

from kvgui.domain.base import InputError
from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.model import Model
from kvgui.readers.files import Progress, read_values

_MEDIA_TYPE = "application/vnd.ollama.image."


class _Layer(msgspec.Struct, rename="camel"):
    media_type: str
    digest: str


class _Manifest(msgspec.Struct):
    layers: list[_Layer] | None


def is_manifest(values: Any) -> bool:
    return isinstance(values, dict) and "schemaVersion" in values and "layers" in values


def store_of(path: Path) -> Path | None:
    """The store that a manifest or a blob lies in, wherever that store is."""
    folders = (folder.parent for folder in path.absolute().parents if folder.name in ("manifests", "blobs"))
    return next((store for store in folders if (store / "manifests").is_dir()), None)


def manifests(store: Path) -> list[Path]:
    found = (store / "manifests").glob("*/*/*/*")
    return sorted(path for path in found if path.is_file() and not path.name.startswith("."))


def manifest_of(path: Path) -> Path | None:
    """Given a manifest, itself; given a model's blob, the first manifest that names it."""
    path = path.absolute()
    if not (store := store_of(path)):
        return None
    if path.parent.name != "blobs":
        return path
    for manifest in manifests(store):
        try:
            if path in _blobs(manifest, "model"):
                return manifest
        except InputError:
            continue
    return None


def model_name(manifest: Path) -> str:
    """As `ollama list` spells it."""
    name = "/".join(manifest.absolute().parent.parts[-3:])
    return f"{name.removeprefix('registry.ollama.ai/').removeprefix('library/')}:{manifest.name}"


def read_manifest(manifest: Path, progress: Progress) -> Model:
    from kvgui.readers.gguf.files import read_gguf

    name = model_name(manifest)
    if not (files := _blobs(manifest, "model")):
        cause = "is not in GGUF format" if _blobs(manifest, "tensor") else "has no weights on this computer"
        raise InputError(f"Ollama’s {name} {cause}, so kvgui cannot read it.")
    if not files[0].exists():
        raise InputError(f"The weights of {name} are missing from Ollama’s store; pull it again.")
    model = read_gguf(files[0], progress, name, _blobs(manifest, "projector"))
    return msgspec.structs.replace(model, source="Ollama")


def num_ctx(path: Path) -> int | None:
    """The context that the model's own parameters ask for, given its manifest or its blob."""
    return parameter(path, "num_ctx")


def parameter(path: Path, name: str, least: int = 1) -> int | None:
    """A whole number among the model's own parameters."""
    manifest = manifest_of(path)
    for blob in _blobs(manifest, "params") if manifest else []:
        params = read_values(blob)
        value = params.get(name) if isinstance(params, dict) else None
        if type(value) is int and least <= value <= MAX_TOKENS:
            return value
    return None


def _blobs(manifest: Path, kind: str) -> list[Path]:
    try:
        layers = msgspec.convert(read_values(manifest), _Manifest).layers or []
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"Ollama’s manifest {manifest.name} is damaged: {error}.") from error
    digests = [layer.digest for layer in layers if layer.media_type == _MEDIA_TYPE + kind]
    if not all(re.fullmatch(r"sha256[:-]\w{1,64}", digest) for digest in digests):
        raise InputError(f"Ollama’s manifest {manifest.name} is damaged: a digest is not a SHA-256.")
    if not (store := store_of(manifest)):
        raise InputError(
            f"{manifest.name} is an Ollama manifest outside its store, so its weights are unknown."
        )
    return [store / "blobs" / digest.replace(":", "-") for digest in digests]
