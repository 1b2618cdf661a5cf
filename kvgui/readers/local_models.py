"""Where other programs keep their models on this computer, and what lies there."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from kvgui.domain.base import InputError
from kvgui.readers import ollama
from kvgui.readers.files import GGUF_PATTERN, Progress, as_name, refuse_special, unwatched
from kvgui.readers.gguf.files import distinct_models, model_name
from kvgui.readers.hugging_face import cached_repository
from kvgui.readers.models import is_hugging_face_folder
from kvgui.storage.json_text import read_json

App = Literal["ollama", "lm-studio"]

HUGGING_FACE, OLLAMA, LM_STUDIO = "Hugging Face", "Ollama", "LM Studio"
OLLAMA_SERVICE_STORE = Path("/usr/share/ollama/.ollama/models")


class Location(NamedTuple):
    source: str
    folder: Path


class LocalModel(NamedTuple):
    name: str
    source: str
    path: Path  # what `read_model` takes


def locations() -> list[Location]:
    """The folders to search, whether or not they exist."""
    cache = _variable("XDG_CACHE_HOME") or Path.home() / ".cache"
    hub = _variable("HF_HUB_CACHE") or _variable("HUGGINGFACE_HUB_CACHE")
    folders = [
        (HUGGING_FACE, hub or (_variable("HF_HOME") or cache / "huggingface") / "hub"),
        (HUGGING_FACE, _variable("LLAMA_CACHE")),
        (OLLAMA, _variable("OLLAMA_MODELS") or Path.home() / ".ollama" / "models"),
        (
            OLLAMA,
            OLLAMA_SERVICE_STORE if sys.platform == "linux" and not _variable("OLLAMA_MODELS") else None,
        ),
        (LM_STUDIO, _lm_studio_folder()),
    ]
    return list(dict.fromkeys(Location(source, folder) for source, folder in folders if folder))


def find_models(location: Location, progress: Progress = unwatched) -> list[LocalModel]:
    """Lists files and reads none, so that a damaged model is still found."""
    source, folder = location
    models = []
    with suppress(OSError):
        if source == OLLAMA:
            manifests = ollama.manifests(folder)
            return [LocalModel(as_name(ollama.model_name(path)), source, path) for path in manifests]
        for name, files in _snapshots(folder) if source == HUGGING_FACE else _repositories(folder):
            progress(0)
            with suppress(OSError):
                ggufs = distinct_models([*files.glob(GGUF_PATTERN), *files.glob(f"*/{GGUF_PATTERN}")])
                models += [LocalModel(as_name(model_name(path.name)), source, path) for path in ggufs]
                if is_hugging_face_folder(files, bool(ggufs)):
                    models.append(LocalModel(as_name(name), source, files))
    return models


def app_of(path: Path) -> App | None:
    """The program that keeps this model, and would therefore run it."""
    if ollama.store_of(path):
        return "ollama"
    folder = Path(os.path.realpath(path.parent))  # the file itself may be a link that LM Studio imported
    return "lm-studio" if folder.is_relative_to(os.path.realpath(_lm_studio_folder())) else None


def _snapshots(hub: Path) -> Iterator[tuple[str, Path]]:
    """Each repository's main revision, or else its newest."""
    for repository in sorted(hub.glob("models--*")):
        with suppress(OSError, ValueError):
            main = _text(repository / "refs" / "main")
            snapshots = (path for path in (repository / "snapshots").iterdir() if path.is_dir())
            snapshot = max(snapshots, key=lambda path: (path.name == main, path.stat().st_mtime))
            yield cached_repository(snapshot), snapshot


def _repositories(folder: Path) -> Iterator[tuple[str, Path]]:
    return ((f"{path.parent.name}/{path.name}", path) for path in sorted(folder.glob("*/*/")))


def _lm_studio_folder() -> Path:
    old, pointer = Path.home() / ".cache" / "lm-studio", _text(Path.home() / ".lmstudio-home-pointer")
    home = _variable("LMSTUDIO_HOME") or Path(pointer or (old if old.is_dir() else Path.home() / ".lmstudio"))
    with suppress(InputError):
        refuse_special(home / "settings.json")
        settings = read_json(home / "settings.json")
        if (
            isinstance(settings, dict)
            and isinstance(folder := settings.get("downloadsFolder"), str)
            and folder
        ):
            return Path(folder)
    return home / "models"


def _variable(name: str) -> Path | None:
    """`~` and `$NAME` are expanded, as huggingface_hub does: only a shell would have done it already."""
    value = os.environ.get(name)
    # Path.expanduser would raise for a user that does not exist.
    return Path(os.path.expandvars(os.path.expanduser(value))) if value else None  # noqa: PTH111


def _text(path: Path) -> str:
    with suppress(OSError, ValueError, InputError):
        refuse_special(path)
        return path.read_text(encoding="utf-8-sig").strip()
    return ""
