"""The profile that the options describe.

Later sources win over earlier ones: the model or profile, a trace, a log, a launch file, what was typed,
the engine's flags.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kvgui.api.model import chosen_model
from kvgui.api.options import Options
from kvgui.domain.base import InputError
from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.hardware import Gpu, Hardware, grouped
from kvgui.domain.inputs import MAX_TOKENS, inputs
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Profile, Scenario
from kvgui.domain.settings import RESERVE
from kvgui.domain.shape import Shape, reshaped
from kvgui.domain.workload import Workload
from kvgui.engines.dialect import Given
from kvgui.engines.registry import engine_of, on_able_engine, switch_engine, with_settings
from kvgui.planning.launch import Pasted, SeveralServers, pasted, with_flags, with_named
from kvgui.planning.measured_speed import with_measured_speed
from kvgui.readers import this_computer
from kvgui.readers.files import read_text
from kvgui.recipes.words import MAX_FILE_CHARACTERS
from kvgui.storage.defaults import default_scenario
from kvgui.storage.gpus import find_gpu, gpus_named, is_another_product, other_sizes

if TYPE_CHECKING:
    from kvgui.engines.logs import Log


def profile_from(options: Options) -> tuple[Profile, list[str]]:
    """The profile, and any reasons to doubt that it is the one meant."""
    profile, doubts = _opened(options)
    profile = _with_traffic(profile, options)
    scenario = _with_shape(profile.scenario, options)
    machine = _machine(scenario.hardware, options)
    scenario = replace(scenario, hardware=machine)  # a log is read against these
    log = _read_log(options.log) if options.log else None
    if log and log.is_excerpt:
        scenario = switch_engine(scenario, log.engine)
    elif log:
        scenario, about_the_log = _with_log(scenario, log)
        doubts += about_the_log
    if options.launch:
        launch = _launched(scenario, options.launch, options)
        scenario = launch.scenario
        if launch.assumption and not (options.weight_precision or options.weights is not None):
            doubts.append(launch.assumption)
        if options.gpus and launch.visible_gpus:  # cards that the server cannot see do not help it
            options = replace(options, gpus=min(options.gpus, launch.visible_gpus))
    scenario = _with_precisions(_with_engine(scenario, options), options)
    scenario = _with_budget(replace(scenario, workload=_workload(scenario.workload, options)), options)
    if options.flags:
        context, batch = bool(options.context or options.lengths), bool(options.batch or options.lengths)
        sources = (options.log, options.launch, options.trace, _is_profile(options))
        given = Given(context, batch, not (context or any(sources)))
        scenario = with_flags(scenario, list(options.flags), given)
    if log and log.is_excerpt:  # it holds for the settings that came with it, so it waits for them
        if engine_of(scenario).name != log.engine:
            raise InputError(
                f"The log is of {log.source}, so it does not hold for {engine_of(scenario).label}."
            )
        scenario, about_the_log = _with_log(scenario, log)
        doubts += about_the_log
    _check_count(scenario.hardware, machine, options)
    for option, tokens in (("--response", options.response), ("--prefix", options.prefix)):
        if tokens and tokens > scenario.workload.context:
            raise InputError(
                f"{option}: {tokens:,} tokens are more than the context of "
                f"{scenario.workload.context:,}, which includes them."
            )
    if options.measured_speed:
        scenario = with_measured_speed(scenario, options.measured_speed)
    return replace(profile, scenario=scenario), [*doubts, *_open_sizes(scenario.hardware, options)]


def _check_count(hardware: Hardware, machine: Hardware, options: Options) -> None:
    """Another number of GPUs would put copies of one card in the place of those that were named."""
    if len(options.gpu or ()) > 1 and hardware.count != machine.count:
        raise InputError(
            f"--gpu names {machine.count} cards, but the other options ask for {hardware.count}; "
            "give --gpu once for each card."
        )


def _open_sizes(hardware: Hardware, options: Options) -> Iterator[str]:
    in_use = {cards.gpu for cards in hardware.cards if cards.vram_bytes is None}
    for name in dict.fromkeys(options.gpu or ()):
        taken = next(iter(gpus_named(name)), None)
        if taken is None or taken not in in_use or _with_that_ram(name, options.host_ram):
            continue
        if others := other_sizes(name):
            rest = " or ".join(gpu.short_name for gpu in others)
            yield f"“{name}” is taken as the {taken.short_name}; it may also mean the {rest}."
        elif is_another_product(name, taken):
            yield f"“{name}” is taken as the {taken.short_name}, the nearest in the catalogue."


def _is_profile(options: Options) -> bool:
    return Path(options.model or "").suffix.lower() == ".kvprofile"


def _opened(options: Options) -> tuple[Profile, list[str]]:
    if options.model is not None and _is_profile(options):
        from kvgui.profiles.files import load_profile

        return load_profile(Path(options.model)), []
    named = chosen_model(options)
    scenario = default_scenario()
    if named.weight_precision == PUBLISHED:
        scenario = scenario.with_model(named.model)
    else:
        scenario = with_named(scenario, named)
    settled = options.weight_precision or options.weights is not None
    return Profile(scenario), [named.assumption] if named.assumption and not settled else []


def _with_traffic(profile: Profile, options: Options) -> Profile:
    """A trace brings an engine that can replay it, and its longest request as the context."""
    scenario = profile.scenario
    traffic = replace(profile.traffic, users=options.users or profile.traffic.users)
    if options.trace:
        from kvgui.planning.traffic import replaying_engine
        from kvgui.readers.traces import read_trace

        traffic = replace(traffic, trace=read_trace(options.trace))
        tokens = min(traffic.longest_tokens(scenario.workload), scenario.model.max_context or MAX_TOKENS)
        if not options.context:
            scenario = replace(scenario, workload=scenario.workload.with_context(tokens))
        scenario = switch_engine(scenario, replaying_engine().name)
    return replace(profile, scenario=scenario, traffic=traffic)


def _with_shape(scenario: Scenario, options: Options) -> Scenario:
    if not (options.layers or options.kv_heads or options.head_dim):
        return scenario
    shape = Shape(options.layers or len(scenario.model.layers), options.kv_heads, options.head_dim)
    return replace(scenario, model=reshaped(scenario.model, shape))


def _machine(hardware: Hardware, options: Options) -> Hardware:
    if options.gpu is not None or options.vram:  # a saved cache budget would override either
        hardware = replace(hardware, cache_budget_bytes=None)
    match options.gpu:
        case [name] if name.lower() in ("this", "this computer"):
            hardware = this_computer.probe()
        case [name] if name.lower() in ("none", "cpu"):
            hardware = this_computer.without_gpu(hardware)
        case [name]:
            hardware = hardware.with_gpu(_with_that_ram(name, options.host_ram) or _gpu(name))
        case [*names]:
            hardware = hardware.with_cards(grouped([_gpu(name) for name in names]))
    if options.host_ram:
        hardware = this_computer.with_ram(hardware, options.host_ram)
    if options.host_bandwidth:
        hardware = hardware.with_host_bandwidth(options.host_bandwidth)
    return hardware.with_vram(options.vram) if options.vram else hardware


def _with_that_ram(name: str, ram_bytes: int | None) -> Gpu | None:
    """The RAM says which size of a Mac is meant."""
    return next((gpu for gpu in gpus_named(name) if ram_bytes and gpu.unified_ram_bytes == ram_bytes), None)


def _gpu(name: str) -> Gpu:
    try:
        return find_gpu(name)
    except InputError:
        from kvgui.storage.library import user_gpus

        return find_gpu(name, user_gpus())


def _read_log(path: Path) -> "Log":
    from kvgui.planning.logs import read_log

    return read_log(path)


def _with_log(scenario: Scenario, log: "Log") -> tuple[Scenario, list[str]]:
    from kvgui.planning.calibration import logged_model, weights_confirm_model, with_log

    model = scenario.model
    scenario = with_log(scenario, log)
    if logged_model(log, model) == model or weights_confirm_model(scenario, log):
        return scenario, []
    said = f"names {log.model_names[0]}" if log.model_names else "names no model"
    return scenario, [f"The log {said}; its measurements hold only if it ran {model.name}."]


def _launched(scenario: Scenario, path: Path, options: Options) -> Pasted:
    text = read_text(path, MAX_FILE_CHARACTERS)
    if options.gpus:  # a server's defaults may depend on them
        scenario = scenario.with_count(options.gpus)
    keep_model = options.model is not None or bool(options.layers)
    try:
        return pasted(scenario, text, keep_model, options.server, options.release)
    except SeveralServers as error:
        raise InputError(f"{path.name}: {str(error).removesuffix('.')} with --server.") from error
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def _with_engine(scenario: Scenario, options: Options) -> Scenario:
    if options.engine:
        scenario = switch_engine(scenario, options.engine)
    elif options.gpu and not options.launch:
        scenario = on_able_engine(scenario)
    engine = engine_of(scenario)
    if options.release is not None:
        try:
            scenario = with_settings(scenario, release=engine.release_named(options.release))
        except InputError as error:
            raise InputError(f"--release: {error}") from error
    if options.reserve is not None:
        if RESERVE.name not in inputs(engine.settings_type):
            raise InputError(f"--reserve is for the formula engine; {engine.name} works out its own runtime.")
        scenario = with_settings(scenario, **{RESERVE.name: options.reserve})
    return scenario


def _with_precisions(scenario: Scenario, options: Options) -> Scenario:
    if options.precision is not None:
        scenario = replace(scenario, cache_precision=options.precision)
    if options.weight_precision:  # a size saved in a profile would override it
        name = options.weight_precision
        if engine_of(scenario).loads_gguf and name.upper() in MIXES:  # bf16 is also a GGUF type
            name = name.upper()
        scenario = replace(scenario, weight_precision=name, weights_bytes=None)
    return scenario if options.weights is None else replace(scenario, weights_bytes=options.weights)


def _workload(workload: Workload, options: Options) -> Workload:
    if options.response:
        workload = replace(workload, response_tokens=options.response)
    if options.prefix is not None:
        workload = replace(workload, prefix_tokens=options.prefix)
    if options.lengths:
        return replace(workload, lengths=options.lengths.lengths)
    if options.context:
        workload = workload.with_context(options.context)
    return workload.with_batch(options.batch) if options.batch else workload


def _with_budget(scenario: Scenario, options: Options) -> Scenario:
    if options.gpus:
        scenario = scenario.with_count(options.gpus)
    if options.cache_budget:
        return replace(scenario, hardware=replace(scenario.hardware, cache_budget_bytes=options.cache_budget))
    return scenario
