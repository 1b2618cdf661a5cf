"""The scenario that a command launches."""

import re

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.domain.precision import AUTO
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Dialect, Given, Reading, model_word
from kvgui.engines.registry import ENGINES, engine_of, switch_engine
from kvgui.recipes.words import flags_in, split_words
from kvgui.storage.presets import preset, preset_names

# Tuned and repackaged models have the shape of the one that they are named after.
_DECORATIONS = re.compile(
    r"^meta-|^nvidia-|-(instruct|chat|it|hf|base|thinking|qat|bf16|gguf|\d{4})\b|\.gguf$"
)
_QUANTIZED = re.compile(r"(?i)-(fp8|nvfp4|awq|gptq)(-int[48]|-dynamic)?$")
_WEIGHTS_BY_SUFFIX = {"fp8": "fp8", "nvfp4": "nvfp4", "int8": "int8"}


class Pasted(Struct, frozen=True):
    scenario: Scenario
    notice: str


def with_flags(scenario: Scenario, words: list[str], given: Given) -> Scenario:
    """The engine's own flags, on top of the settings that the scenario has."""
    dialect = engine_of(scenario).dialect()
    return dialect.applied(scenario, dialect.read(flags_in(words)), given)


def is_command(text: str) -> bool:
    words = text[:4096].split()
    return any(dialect.starts_at(word) for dialect in _dialects() for word in words)


def pasted(scenario: Scenario, text: str) -> Pasted:
    """A whole command says everything: what it leaves out returns to the engine's defaults."""
    return launched(scenario, split_words(text))


def launched(scenario: Scenario, words: list[str], keep_model: bool = False) -> Pasted:
    dialect, reading = _read_command(words)
    engine = dialect.engine
    defaults = engine.settings_type(release=engine.settings(scenario).release)
    scenario = replace(switch_engine(scenario, engine.name), cache_precision=AUTO).with_settings(defaults)
    notice = f"Took the settings from the {engine.label} command."
    if named := reading.extras.get("model"):
        if model := scenario.model if keep_model else _model_read(reading, scenario.model):
            scenario = scenario if model is scenario.model else scenario.with_model(model)
            if quantized := _QUANTIZED.search(named):
                kind = "int8" if quantized[0].lower().endswith("int8") else quantized[1].lower()
                weights = _WEIGHTS_BY_SUFFIX.get(kind, "int4")
                if kind == "int8" or "weights" not in reading.extras:  # -q gptq does not say how many bits
                    reading.extras["weights"] = weights
        else:
            notice += (
                f" It names {named[:80]}, which is no preset, so {scenario.model.name} is still the model."
            )
    reading = dialect.completed(reading, scenario)
    scenario = dialect.applied(scenario, reading, Given())
    return Pasted(scenario, " ".join([notice, *reading.notices]))


def model_launched(words: list[str], current: Model) -> Model | None:
    return _model_read(_read_command(words)[1], current)


def _dialects() -> list[Dialect]:
    return [engine.dialect() for engine in ENGINES.values()]


def _read_command(words: list[str]) -> tuple[Dialect, Reading]:
    dialect, start = _program(words)
    assignments = (word.partition("=") for word in words[:start] if "=" in word)
    variables = [dialect.variable_flag(name, value) for name, _, value in assignments]
    arguments = words[start + 1 :]
    if arguments[:1] == ["serve"]:
        del arguments[0]
    reading = dialect.read([*filter(None, variables), *flags_in(arguments)])
    reading.program = words[start]
    return dialect, reading


def _model_read(reading: Reading, current: Model) -> Model | None:
    named = reading.extras.get("model", "")
    plain = reading.extras.get("plain_model") or _QUANTIZED.sub("", named)
    return model_called(named, current) or model_called(plain, current)


def model_called(name: str, current: Model) -> Model | None:
    """The current model or the preset that a repository's name or a path stands for."""
    wanted = _plain(name)
    if wanted in (_plain(model_word(current.source)), _plain(model_word(current.name))):
        return current
    if slug := next((slug for slug in preset_names() if _joined(slug) == wanted), None):
        return preset(slug)
    return next((model for model in map(preset, preset_names()) if _plain(model.source) == wanted), None)


def _plain(name: str) -> str:
    return _joined(_DECORATIONS.sub("", name.lower().rstrip("/").rpartition("/")[2]))


def _joined(name: str) -> str:
    """Ollama writes llama3.1 for llama-3.1."""
    return re.sub(r"(?<=[a-z])-(?=\d)", "", name)


def _program(words: list[str]) -> tuple[Dialect, int]:
    """Where the program is named: before it may stand variables, `docker run` or `python -m`."""
    dialects = _dialects()
    starts = [(d, i) for i, word in enumerate(words) for d in dialects if d.starts_at(word)]
    if not starts:
        raise InputError("That text is not a launch command that kvgui knows.")
    # A container or a served model may be named after the engine too.
    return next(((d, i) for d, i in starts if not words[i - 1].endswith(("-name", "--alias"))), starts[0])
