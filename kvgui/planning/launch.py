"""The scenario that a command launches."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import MAX_GPUS
from kvgui.domain.model import Model
from kvgui.domain.named import Named
from kvgui.domain.precision import AUTO
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Given, Reading, is_placeholder
from kvgui.engines.registry import ENGINES, engine_of, switch_engine, with_settings
from kvgui.planning.servers import Server, chosen_server, program_in, servers_in
from kvgui.planning.servers import SeveralServers as SeveralServers
from kvgui.recipes import launches
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import Flag, flags_in

_VARIABLE_WORD = re.compile(r"\$\{?(\w{1,40}|[@*])(\[[@*]\])?\}?|%(\w{1,40}%|\*)")
_HOLDS_FLAGS = re.compile(r"(?i)arg|flag|opt|extra|param|[@*]")
_SWITCH = re.compile(r"--(enable|disable|no|trust|enforce)-.*")


class Pasted(Struct, frozen=True):
    scenario: Scenario
    notice: str
    # Names of flags and variables, never their values.
    taken: tuple[str, ...] = ()
    passed_over: tuple[str, ...] = ()  # they do not touch memory
    not_modelled: tuple[str, ...] = ()
    assumption: str = ""  # about the model that it names
    visible_gpus: int | None = None


def with_flags(scenario: Scenario, words: list[str], given: Given) -> Scenario:
    """The engine's own flags, on top of the settings that the scenario has."""
    dialect = engine_of(scenario).dialect()
    reading = dialect.read(flags_in(words), dialect.engine.followed_release(scenario))
    if reading.model:
        raise InputError(f"{reading.model[:40]!r} is not a setting; the model goes before “--”.")
    return dialect.applied(scenario, reading, given)


def is_command(text: str) -> bool:
    """One that cannot be read still counts if it names a server, so that the user is told why."""
    try:
        return bool(servers_in(launches(text)))
    except InputError:
        return bool(servers_in([Launch(tuple(text[:4096].split()))]))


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


def pasted(
    scenario: Scenario,
    text: str,
    keep_model: bool = False,
    server: str | None = None,
    release: str | None = None,
) -> Pasted:
    """A whole command says everything: what it leaves out returns to the engine's defaults.

    Raises `UnknownModel`, unless `keep_model` says that the scenario already has the one that it names,
    and `SeveralServers`, unless `server` names one. A `release` wins over the image's.
    """
    found = launches(text)
    chosen = chosen_server(found, server)
    dialect, launch = chosen.dialect, chosen.launch
    if not launch.image:  # the command may be typed into a container that an earlier line opened
        images = (each.image for each in found if dialect.starts_at(each.image))
        launch = replace(launch, image=next(images, ""))
    if release is not None:
        release = dialect.engine.release_named(release)
    else:
        names = (launch.image, *launch.words[: chosen.start + 1])
        release = next(filter(None, map(dialect.release_in, names)), None)
        if release is None and launch.image and dialect.hides_release(launch.image):
            launch = replace(launch, doubts=(*launch.doubts, "image (release unknown)"))
    return _served(scenario, replace(chosen, launch=launch), keep_model, release, has_run=False)


def launched(
    scenario: Scenario, words: list[str], keep_model: bool = False, logged_version: str | None = None
) -> Pasted:
    """The flags of a log have run, so they are not held against the release."""
    server = program_in(words)
    release = server.dialect.logged_release(logged_version) if logged_version else None
    return _served(scenario, server, keep_model, release, has_run=logged_version is not None)


def _served(
    scenario: Scenario, server: Server, keep_model: bool, release: str | None, has_run: bool
) -> Pasted:
    dialect, launch, visible = server.dialect, server.launch, server.visible_gpus
    engine, notices = dialect.engine, [f"Took the settings from the {dialect.engine.label} command."]
    if release and release != engine.settings(scenario).release:
        notices.append(f"It names release {release}.")
    defaults = engine.settings_type(release=release or engine.settings(scenario).release)
    scenario = replace(switch_engine(scenario, engine.name), cache_precision=AUTO).with_settings(defaults)
    if visible and visible <= MAX_GPUS and not scenario.hardware.is_mixed:
        scenario = scenario.with_count(visible)
    assignments = [f"{name}={value}" for name, value in launch.variables.items()]
    flags = dialect.flags([*assignments, *launch.words], len(assignments) + server.start)
    reading = dialect.read(flags, "" if has_run else engine.followed_release(scenario))
    reading.program, reading.keeps_model = launch.words[server.start], keep_model
    reading.unmodelled += [*server.doubts, *_unset_variables(flags, reading)]
    assumption = ""
    if reading.model and not is_placeholder(reading.model):
        named = _named(reading.model, scenario.model, keep_model)
        scenario = scenario if named.model == scenario.model else scenario.with_model(named.model)
        scenario = with_weight_precision(scenario, named.weight_precision)
        assumption = named.assumption
    reading = dialect.completed(reading, scenario)
    given = Given(length_is_open=not reading.model)
    scenario = dialect.applied(replace(scenario, draft=None, adapters=None), reading, given)
    if visible and scenario.hardware.count > visible * reading.nodes:
        reading.unmodelled.append(f"GPUs (only {visible} visible)")
        scenario = with_settings(scenario, unmodelled_flags=" ".join(dict.fromkeys(reading.unmodelled)))
    return Pasted(
        scenario,
        " ".join(filter(None, [*notices, assumption, *reading.notices])),
        taken=tuple(name for name in dict.fromkeys(reading.taken) if name not in reading.unmodelled),
        passed_over=tuple(dict.fromkeys(reading.passed_over)),
        not_modelled=tuple(dict.fromkeys(reading.unmodelled)),
        assumption=assumption,
        visible_gpus=visible,
    )


def _unset_variables(flags: list[Flag], reading: Reading) -> Iterator[str]:
    """Those that stand where more flags could, rather than for one flag's value."""
    for flag in flags:
        for index, word in enumerate(flag.values):
            if word == reading.model or not _VARIABLE_WORD.fullmatch(word):
                continue
            if index or _SWITCH.fullmatch(flag.name) or _HOLDS_FLAGS.search(word):
                yield f"{word} (not set)"


def with_weight_precision(scenario: Scenario, precision: str) -> Scenario:
    """A typed size holds only for the precision that it was typed for."""
    if precision == scenario.weight_precision:
        return scenario
    return replace(scenario, weight_precision=precision, weights_bytes=None)


def _named(text: str, current: Model, keep_model: bool) -> Named:
    """The reader of names loads late, since flags alone do without it."""
    from kvgui.readers.names import is_name_of, model_named, named_weights

    return named_weights(text, current) if keep_model or is_name_of(text, current) else model_named(text)
