"""What a file or a piece of text does to the scenario. Readers load late, to keep start-up short."""

from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.domain.traffic import Trace
from kvgui.engines.registry import ENGINES, switch_engine
from kvgui.readers.files import Progress, unwatched
from kvgui.readers.files import read_text as text_of

if TYPE_CHECKING:
    from kvgui.engines.logs import Log

# Reading may be slow, so it yields a change to apply to whatever the scenario has become meanwhile.
Change = Callable[[Scenario], Scenario]

_TRACE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".gz", ".xlsx", ".xls", ".ods")
_LOG_SUFFIXES = (".log", ".txt", ".out", ".err")
DEPLOYMENT_NAMES = (
    *("*.yaml", "*.yml", "*.sh", "*.sbatch", "*.slurm", "*.service", "*.conf", "*.env", "*.ini"),
    *("*.ps1", "*.bat", "*.cmd", "Dockerfile*", "*.Dockerfile", "Containerfile", "Modelfile*", "*.Modelfile"),
)
_MAX_DEPLOYMENT_BYTES = 2**20
_MANIFEST_KEY = '"apiVersion"'  # which no model's config has


class Deployment(NamedTuple):
    """The text of a file that starts a server."""

    text: str


def read_any(path: Path, progress: Progress = unwatched) -> "Change | Log | Trace | Deployment":
    """A model, deployment, start-up log or trace. A log may have any name, and a model almost any."""
    from kvgui.planning.logs import read_log
    from kvgui.readers.traces import read_trace
    from kvgui.readers.traces.benchmark import is_benchmark_file

    suffix = path.suffix.lower()
    if path.is_file() and any(fnmatch(path.name.lower(), name.lower()) for name in DEPLOYMENT_NAMES):
        return Deployment(text_of(path, _MAX_DEPLOYMENT_BYTES))
    if suffix == ".json" and path.is_file() and is_benchmark_file(path):
        return read_trace(path, progress)
    try:
        return read_file(path, progress)
    except InputError:
        if not path.is_file():  # a pipe cannot be read twice
            raise
        with suppress(InputError):
            if suffix not in _TRACE_SUFFIXES and is_command(text := text_of(path, _MAX_DEPLOYMENT_BYTES)):
                return Deployment(text)
        if suffix in _LOG_SUFFIXES:
            return read_log(path)
        if suffix in _TRACE_SUFFIXES:
            return read_trace(path, progress)
        with suppress(InputError):
            return read_log(path)
        raise


def read_file(path: Path, progress: Progress = unwatched) -> Change:
    from kvgui.readers.models import read_model

    return opening(read_model(path, progress), path)


def opening(model: Model, path: Path) -> Change:
    """A file of one engine's own kind, such as GGUF, brings that engine with it."""
    for name, engine in ENGINES.items():
        if opened := engine.opening(model, path):
            return partial(_on_engine, name, opened, model)
    return partial(as_stored, model)


def _on_engine(name: str, opened: Change, model: Model, scenario: Scenario) -> Scenario:
    return opened(switch_engine(as_stored(model, scenario), name))


def as_stored(model: Model, scenario: Scenario) -> Scenario:
    return replace(scenario.with_model(model), weight_precision=PUBLISHED)


def read_text(text: str) -> "Change | Log":
    if reader := text_reader(text):
        return reader(text)
    from kvgui.planning.logs import engines_with_logs

    raise InputError(
        "That text is neither the JSON of a model’s config.json nor a launch command, "
        f"nor a start-up log of {engines_with_logs()}."
    )


def text_reader(text: str) -> "Callable[[str], Change | Log] | None":
    """The reader for pasted or dropped text, or None for ordinary text such as a number."""
    if text.lstrip("\ufeff \t\r\n").startswith("{"):
        return None if _MANIFEST_KEY in text else _read_config
    from kvgui.planning.logs import is_log, parse_log

    return parse_log if is_log(text) else None


def is_command(text: str) -> bool:
    """A lone word is a name for some field, and a config may mention an engine in passing."""
    if _MANIFEST_KEY in text and not text_reader(text):
        return True
    if text_reader(text) or len(text.split(maxsplit=1)) < 2:
        return False
    from kvgui.planning import launch

    return launch.is_command(text)


def _read_config(text: str) -> Change:
    from kvgui.readers.models import read_pasted_config

    model = read_pasted_config(text.lstrip("\ufeff"))
    return partial(as_stored, model)
