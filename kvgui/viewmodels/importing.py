"""What a file or a piece of text does to the scenario. Readers load late, to keep start-up short."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.domain.settings.llama_cpp import App
from kvgui.domain.traffic import Trace
from kvgui.engines import switch_engine
from kvgui.readers.files import Progress, unwatched

if TYPE_CHECKING:
    from kvgui.readers.logs.log import Log

# Reading may be slow, so it yields a change to apply to whatever the scenario has become meanwhile.
Change = Callable[[Scenario], Scenario]

_APPS: dict[str | None, App] = {None: "llama-server", "ollama": "Ollama", "lm-studio": "LM Studio"}
_TRACE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
_LOG_SUFFIXES = (".log", ".txt", ".out", ".err")


def read_any(path: Path, progress: Progress = unwatched) -> "Change | Log | Trace":
    """A model, a start-up log or a request trace. A log may have any name, and a model almost any."""
    from kvgui.readers.logs import read_log
    from kvgui.readers.traces import read_trace

    suffix = path.suffix.lower()
    try:
        return read_file(path, progress)
    except InputError:
        if not path.is_file():  # a pipe cannot be read twice
            raise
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
    """A GGUF file brings its engine with it, and the app that keeps it."""
    if not model.quantization.startswith("GGUF"):
        return partial(as_stored, model)
    from kvgui.readers import ollama
    from kvgui.readers.local_models import app_of

    app, context = _APPS[app_of(path)], None
    with suppress(InputError):  # damaged parameters do not hide a sound model
        context = ollama.num_ctx(path) if app == "Ollama" else None

    def change(scenario: Scenario) -> Scenario:
        settings = replace(scenario.llama_cpp, app=app)
        if context:
            scenario = replace(scenario, workload=scenario.workload.with_context(context))
            settings = replace(settings, ctx_size=None)
        return replace(switch_engine(as_stored(model, scenario), "llama.cpp"), llama_cpp=settings)

    return change


def as_stored(model: Model, scenario: Scenario) -> Scenario:
    return replace(scenario.with_model(model), weight_precision=PUBLISHED)


def read_text(text: str) -> "Change | Log":
    if reader := text_reader(text):
        return reader(text)
    raise InputError(
        "That text is neither the JSON of a model’s config.json nor a launch command, "
        "nor a start-up log of vLLM or llama.cpp."
    )


def text_reader(text: str) -> "Callable[[str], Change | Log] | None":
    """The reader for pasted or dropped text, or None for ordinary text such as a number."""
    if text.lstrip("\ufeff \t\r\n").startswith("{"):
        return _read_config
    from kvgui.readers.logs import is_log, parse_log

    return parse_log if is_log(text) else None


def is_command(text: str) -> bool:
    """A lone word is a name for some field, and a config may mention an engine in passing."""
    if text_reader(text) or len(text.split(maxsplit=1)) < 2:
        return False
    from kvgui.launch import commands

    return commands.is_command(text)


def read_command(scenario: Scenario, text: str) -> tuple[Scenario, str]:
    """The scenario that the command launches, and a notice of what was taken from it."""
    from kvgui.launch.commands import pasted

    result = pasted(scenario, text)
    return result.scenario, result.notice


def _read_config(text: str) -> Change:
    from kvgui.readers.models import read_pasted_config

    model = read_pasted_config(text.lstrip("\ufeff"))
    return partial(as_stored, model)
