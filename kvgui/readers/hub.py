"""A model by its repository on Hugging Face. This is the only way in which kvgui uses the network."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.readers import hugging_face
from kvgui.readers.files import CONFIG, Progress, as_name, unwatched
from kvgui.readers.gguf.files import distinct_models, model_name, projectors_in, read_gguf
from kvgui.readers.gguf.header import unsplit_name
from kvgui.readers.hub_source import HubPath
from kvgui.readers.models import is_hugging_face_folder, some_names
from kvgui.storage import looked_up

MAX_SECONDS = 600
POLL_SECONDS = 0.05

_REPOSITORY = re.compile(r"(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_WEIGHT_TYPE = re.compile(
    r"(?<![A-Z0-9])(?:UD-)?(?:[IT]?Q\d(?:_(?:\d|K|NL|X{0,2}[SML]))+|B?FP?16|FP?32|(?:MX|NV)FP4(?:_MOE)?)(?![A-Z0-9])"
)

Result = TypeVar("Result")


class GgufFile(NamedTuple):
    name: str  # its path in the repository; of a split model, the first shard's
    weight_type: str  # such as Q4_K_M, or empty where the name does not say
    size_bytes: int  # of all its shards


def look_up(
    repository: str, file: str | None = None, progress: Progress = unwatched
) -> Model | list[GgufFile]:
    """Keeps the model that it finds. `file` is a GGUF file's path in the repository, or its weight type;
    without it, a repository of GGUF files gives those to choose from, the smallest first.
    """
    if not _REPOSITORY.fullmatch(repository):
        raise InputError(f"{repository[:80]!r} is not the name of a repository, such as Qwen/Qwen3-8B.")
    progress(0)
    found = _watched(lambda report, stopped: _read(repository, file, report, stopped), progress)
    if isinstance(found, list):
        return found
    with suppress(InputError):  # a full or read-only disk should not cost the answer
        looked_up.keep(found)
    return found.model


def _watched(work: Callable[[Progress, threading.Event], Result], progress: Progress) -> Result:
    """The work has its own thread, so that it can be cancelled while the server is silent."""
    outcome: Future[Result] = Future()
    stopped, done = threading.Event(), 0.0

    def report(fraction: float) -> None:
        nonlocal done
        done = max(done, fraction)

    def run() -> None:
        try:
            outcome.set_result(work(report, stopped))
        except Exception as error:
            outcome.set_exception(error)

    deadline = time.monotonic() + MAX_SECONDS
    threading.Thread(target=run, daemon=True).start()
    try:
        while wait([outcome], POLL_SECONDS).not_done:
            progress(done)
            if time.monotonic() > deadline:
                raise InputError(f"The look-up took longer than the limit of {MAX_SECONDS // 60} minutes.")
        return outcome.result()
    finally:
        stopped.set()


def _read(
    repository: str, file: str | None, progress: Progress, stopped: threading.Event
) -> looked_up.Entry | list[GgufFile]:
    from kvgui.readers.hub_connection import Connection, HubError  # huggingface_hub is slow to import

    try:
        connection = Connection(repository, stopped)
        root = HubPath(connection.list_files(), connection.read_range)
        choices = _gguf_files(root)
        if file:
            return _read_gguf(repository, root, _chosen(repository, file, choices), choices, progress)
        if is_hugging_face_folder(root, bool(choices)):
            model = hugging_face.read_files(root, repository.rpartition("/")[2], progress)
            return looked_up.Entry(replace(model, source=repository))
    except HubError as error:
        raise InputError(str(error)) from error
    if choices:
        return choices
    if (root / "adapter_config.json").exists():
        raise InputError(f"{repository} holds a LoRA adapter; look up its base model instead.")
    raise InputError(f"{repository} has no {CONFIG} and no GGUF file.")


def _read_gguf(
    repository: str, root: HubPath, chosen: GgufFile, choices: list[GgufFile], progress: Progress
) -> looked_up.Entry:
    path = root / chosen.name
    projectors = projectors_in(path.parent) or projectors_in(root)
    model = read_gguf(path, progress, projectors=projectors)
    names = [name for name in _names(chosen) if name and _matching(name, choices) == [chosen]]
    return looked_up.Entry(replace(model, source=repository), chosen.name, tuple(dict.fromkeys(names)))


def _gguf_files(root: HubPath) -> list[GgufFile]:
    names = [
        name for name in root.sizes if name.lower().endswith(".gguf") and not _is_importance_matrix(name)
    ]
    sizes: Counter[str] = Counter()
    for name in names:
        sizes[unsplit_name(name)] += root.sizes[name]
    firsts = map(str, distinct_models(root / name for name in names))
    files = (GgufFile(name, _weight_type(name), sizes[unsplit_name(name)]) for name in firsts)
    return sorted(files, key=lambda file: file.size_bytes)


def _is_importance_matrix(path: str) -> bool:
    """A model that was quantized with one may have the word in its name too, but also has a type."""
    return "imatrix" in path.lower() and not _weight_type(path)


def _weight_type(path: str) -> str:
    """The last that the path names, since a model's own name may hold one too."""
    types: list[str] = _WEIGHT_TYPE.findall(path.upper())
    return types[-1] if types else ""


def _names(file: GgufFile) -> list[str]:
    """What a file may be asked for by, from the most exact to the least."""
    name = PurePosixPath(file.name).name
    return [file.name, name, model_name(name), file.weight_type, file.weight_type.removeprefix("UD-")]


def _matching(wanted: str, choices: list[GgufFile]) -> list[GgufFile]:
    for names in zip(*map(_names, choices), strict=True):
        pairs = zip(choices, names, strict=True)
        if matches := [choice for choice, name in pairs if name.casefold() == wanted.casefold()]:
            return matches
    return []


def _chosen(repository: str, wanted: str, choices: list[GgufFile]) -> GgufFile:
    matches, shown = _matching(wanted, choices), as_name(wanted)
    if len(matches) == 1:
        return matches[0]
    if matches:
        names = some_names([match.name for match in matches])
        raise InputError(f"{repository} has {len(matches)} files for {shown}; name one of them: {names}.")
    if not choices:
        raise InputError(f"{repository} has no GGUF file, so it has no {shown}.")
    names = some_names([choice.weight_type or choice.name for choice in choices])
    raise InputError(f"{repository} has no {shown}; it has {names}.")
