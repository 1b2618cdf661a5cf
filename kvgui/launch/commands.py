"""The way in: a scenario's command, and a command's scenario."""

import re

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.domain.precision import AUTO
from kvgui.domain.scenario import EngineName, Scenario
from kvgui.domain.settings.transformers import TransformersSettings
from kvgui.engines import ENGINES, switch_engine
from kvgui.launch.dialect import Dialect, Given, model_word
from kvgui.launch.vllm import VllmDialect
from kvgui.launch.words import flags_in, split_words
from kvgui.storage.presets import preset, preset_names


class TransformersDialect(Dialect):
    """It has no command, but its settings can be given as flags."""

    engine = "transformers"
    settings_type = TransformersSettings


DIALECTS: dict[EngineName, Dialect] = {
    dialect.engine: dialect for dialect in (TransformersDialect(), VllmDialect())
}

# Tuned and repackaged models have the shape of the one that they are named after.
_DECORATIONS = re.compile(r"^meta-|^nvidia-|-(instruct|chat|it|hf|base|thinking|bf16|gguf|\d{4})\b|\.gguf$")


class Pasted(Struct, frozen=True):
    scenario: Scenario
    notice: str


def command_for(scenario: Scenario) -> str | None:
    dialect = DIALECTS.get(scenario.engine)
    return dialect.command(scenario) if dialect else None


def with_flags(scenario: Scenario, words: list[str], given: Given) -> Scenario:
    """The engine's own flags, on top of the settings that the scenario has."""
    if (dialect := DIALECTS.get(scenario.engine)) is None:
        raise InputError(f"The {scenario.engine} engine takes no flags; choose one that does with --engine.")
    return dialect.applied(scenario, dialect.read(flags_in(words)), given)


def is_command(text: str) -> bool:
    words = text[:4096].split()
    return any(dialect.starts_at(word) for dialect in DIALECTS.values() for word in words)


def pasted(scenario: Scenario, text: str) -> Pasted:
    """A whole command says everything: what it leaves out returns to the engine's defaults."""
    dialect, words = _arguments(split_words(text))
    reading = dialect.read(flags_in(words))
    scenario = switch_engine(scenario, dialect.engine)
    defaults = {ENGINES[dialect.engine].settings_field: dialect.settings_type()}
    scenario = replace(scenario, cache_precision=AUTO, **defaults)
    notice = f"Took the settings from the {ENGINES[dialect.engine].label} command."
    if named := reading.extras.get("model"):
        if model := model_called(named, scenario.model):
            scenario = scenario if model is scenario.model else scenario.with_model(model)
        else:
            notice += (
                f" It names {named[:80]}, which is no preset, so {scenario.model.name} is still the model."
            )
    return Pasted(dialect.applied(scenario, dialect.completed(reading, scenario), Given()), notice)


def model_called(name: str, current: Model) -> Model | None:
    """The current model or the preset that a repository's name or a path stands for."""
    wanted = _plain(name)
    if wanted in (_plain(model_word(current.source)), _plain(model_word(current.name))):
        return current
    if wanted in preset_names():
        return preset(wanted)
    return next((model for model in map(preset, preset_names()) if _plain(model.source) == wanted), None)


def _plain(name: str) -> str:
    return _DECORATIONS.sub("", name.lower().rstrip("/").rpartition("/")[2])


def _arguments(words: list[str]) -> tuple[Dialect, list[str]]:
    """What follows the program's name: before it may stand variables, `docker run` or `python -m`."""
    starts = [(i, d) for i, word in enumerate(words) for d in DIALECTS.values() if d.starts_at(word)]
    if not starts:
        raise InputError("That text is not a launch command that kvgui knows.")
    # `docker run --name vllm … vllm/vllm-openai` names it twice; `--served-model-name vllm` does not count.
    index, dialect = next(
        ((i, d) for i, d in starts if not words[i - 1].startswith("--") or not i), starts[-1]
    )
    rest = words[index + 1 :]
    return dialect, rest[1:] if rest[:1] == ["serve"] else rest
