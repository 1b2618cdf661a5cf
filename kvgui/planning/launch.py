"""The scenario that a command launches."""

from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.domain.named import Named
from kvgui.domain.precision import AUTO
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Dialect, Given, is_placeholder
from kvgui.engines.registry import ENGINES, engine_of, switch_engine
from kvgui.recipes.words import flags_in, split_words


class Pasted(Struct, frozen=True):
    scenario: Scenario
    notice: str


def with_flags(scenario: Scenario, words: list[str], given: Given) -> Scenario:
    """The engine's own flags, on top of the settings that the scenario has."""
    dialect = engine_of(scenario).dialect()
    reading = dialect.read(flags_in(words), dialect.engine.followed_release(scenario))
    if reading.model:
        raise InputError(f"{reading.model[:40]!r} is not a setting; the model goes before “--”.")
    return dialect.applied(scenario, reading, given)


def is_command(text: str) -> bool:
    return bool(_starts(text[:4096].split()))


def with_named(scenario: Scenario, named: Named) -> Scenario:
    """Weights that the name settles replace those chosen before, and GGUF brings an engine that loads it."""
    from kvgui.readers.names import settles_weights

    chosen = scenario.with_model(named.model)
    if settles_weights(named.model):
        chosen = with_weight_precision(chosen, PUBLISHED)
    if own := next((engine for engine in ENGINES.values() if engine.names(named.model)), None):
        return with_weight_precision(switch_engine(chosen, own.name), named.weight_precision)
    if named.weight_precision == PUBLISHED and not named.model.gguf_type:
        return chosen
    chosen = replace(chosen, weight_precision=named.weight_precision)
    if engine_of(chosen).loads_gguf:
        return chosen
    return switch_engine(chosen, next(name for name, engine in ENGINES.items() if engine.loads_gguf))


def pasted(scenario: Scenario, text: str, keep_model: bool = False) -> Pasted:
    """A whole command says everything: what it leaves out returns to the engine's defaults.

    Raises `UnknownModel`, unless `keep_model` says that the scenario already has the one that it names.
    """
    return launched(scenario, split_words(text), keep_model)


def launched(
    scenario: Scenario, words: list[str], keep_model: bool = False, logged_version: str | None = None
) -> Pasted:
    """The flags of a log have run, so they are not held against the release."""
    dialect, start = _program(words)
    engine, notices = dialect.engine, [f"Took the settings from the {dialect.engine.label} command."]
    named_release = _release(dialect, words[: start + 1], logged_version)
    if named_release and named_release != engine.settings(scenario).release:
        notices.append(f"It names release {named_release}.")
    defaults = engine.settings_type(release=named_release or engine.settings(scenario).release)
    scenario = replace(switch_engine(scenario, engine.name), cache_precision=AUTO).with_settings(defaults)
    release = engine.followed_release(scenario) if logged_version is None else ""
    reading = dialect.read(dialect.flags(words, start), release)
    reading.program = words[start]
    if reading.model and not is_placeholder(reading.model):
        named = _named(reading.model, scenario.model, keep_model)
        scenario = scenario if named.model == scenario.model else scenario.with_model(named.model)
        scenario = with_weight_precision(scenario, named.weight_precision)
        notices.append(named.assumption)
    reading = dialect.completed(reading, scenario)
    scenario = dialect.applied(replace(scenario, draft=None, adapters=None), reading, Given())
    return Pasted(scenario, " ".join(filter(None, [*notices, *reading.notices])))


def with_weight_precision(scenario: Scenario, precision: str) -> Scenario:
    """A typed size holds only for the precision that it was typed for."""
    if precision == scenario.weight_precision:
        return scenario
    return replace(scenario, weight_precision=precision, weights_bytes=None)


def _named(text: str, current: Model, keep_model: bool) -> Named:
    """The reader of names loads late, since flags alone do without it."""
    from kvgui.readers.names import is_name_of, model_named, named_weights

    return named_weights(text, current) if keep_model or is_name_of(text, current) else model_named(text)


def _starts(words: list[str]) -> list[tuple[Dialect, int]]:
    dialects = [engine.dialect() for engine in ENGINES.values()]
    pairs = enumerate(pairwise([*words, ""]))
    return [(dialect, index) for index, pair in pairs for dialect in dialects if dialect.starts_with(*pair)]


def _release(dialect: Dialect, words: list[str], logged_version: str | None) -> str | None:
    if logged_version:
        return dialect.logged_release(logged_version)
    return next(filter(None, map(dialect.release_in, reversed(words))), None)


def _program(words: list[str]) -> tuple[Dialect, int]:
    """Where the program is named: before it may stand variables, `docker run` or `python -m`."""
    if not (starts := _starts(words)):
        raise InputError("That text is not a launch command that kvgui knows.")
    # A container or a served model may be named after the engine too.
    return next(((d, i) for d, i in starts if not words[i - 1].endswith(("-name", "--alias"))), starts[0])
