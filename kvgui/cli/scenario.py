"""The scenario that the options describe."""

import os.path
from argparse import Namespace
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Gpu, Hardware
from kvgui.domain.model import Model
from kvgui.domain.quantization import WEIGHT_PRECISIONS
from kvgui.domain.scenario import Profile, Scenario
from kvgui.domain.settings.formula import FormulaSettings
from kvgui.domain.shape import Shape, custom_model, reshaped
from kvgui.domain.workload import Workload
from kvgui.engines import switch_engine
from kvgui.readers import this_computer
from kvgui.storage.defaults import default_scenario
from kvgui.storage.gpus import find_gpu
from kvgui.storage.presets import preset, preset_names

S = TypeVar("S", bound=Struct)


def profile_from(options: Namespace) -> tuple[Profile, list[str]]:
    """The profile, and any reasons to doubt that it is the one meant."""
    profile = _opened(options)
    scenario, doubts = _with_log(_adjusted(profile.scenario, options), options)
    if options.reserve is not None and scenario.engine != "formula":
        raise InputError(f"--reserve is for the formula engine; {scenario.engine} works out its own runtime.")
    return replace(profile, scenario=_with_engine_flags(scenario, options)), doubts


def _opened(options: Namespace) -> Profile:
    if options.model is None or Path(options.model).suffix.lower() != ".kvprofile":
        return Profile(default_scenario().with_model(_model(options)))
    from kvgui.storage.profiles import load_profile

    return load_profile(Path(options.model))


def _adjusted(scenario: Scenario, options: Namespace) -> Scenario:
    if options.layers or options.kv_heads or options.head_dim:
        shape = Shape(options.layers or len(scenario.model.layers), options.kv_heads, options.head_dim)
        scenario = replace(scenario, model=reshaped(scenario.model, shape))
    if options.engine:
        scenario = switch_engine(scenario, options.engine)
    if options.reserve is not None:
        scenario = replace(scenario, formula=FormulaSettings(options.reserve))
    if options.weight_precision:  # a size saved in a profile would override it
        scenario = replace(scenario, weights_bytes=None)
    if options.gpu is not None:
        scenario = this_computer.with_hardware(scenario, _with_gpu(scenario.hardware, options.gpu))
    return _with_given(
        scenario,
        workload=_workload(scenario.workload, options),
        hardware=_hardware(scenario.hardware, options),
        cache_precision=options.precision,
        weight_precision=options.weight_precision and _weight_precision(options.weight_precision),
        weights_bytes=options.weights,
    )


def _with_log(scenario: Scenario, options: Namespace) -> tuple[Scenario, list[str]]:
    if not options.log:
        return scenario, []
    from kvgui.planning.calibration import logged_model, with_log
    from kvgui.readers.logs import read_log

    log, model = read_log(Path(options.log)), scenario.model
    scenario = with_log(scenario, log)
    scenario = replace(scenario, workload=_workload(scenario.workload, options))
    if logged_model(log, model) == model:
        return scenario, []
    said = f"names {log.model_names[0]}" if log.model_names else "names no model"
    return scenario, [f"The log {said}; its measurements hold only if it ran {model.name}."]


def _with_engine_flags(scenario: Scenario, options: Namespace) -> Scenario:
    if not options.engine_flags:
        return scenario
    from kvgui.launch.commands import with_flags
    from kvgui.launch.dialect import Given

    given = Given(bool(options.context or options.lengths), bool(options.batch or options.lengths))
    return with_flags(scenario, options.engine_flags, given)


def _with_given(struct: S, **values: object) -> S:
    return replace(struct, **{name: value for name, value in values.items() if value is not None})


def _model(options: Namespace) -> Model:
    """Readers and the user's library are imported only when needed: each costs milliseconds."""
    if (name := options.model) is None:
        shape = (options.layers, options.kv_heads, options.head_dim)
        return custom_model(*shape) if all(shape) else default_scenario().model
    if os.path.exists(name):  # noqa: PTH110 (Path.exists raises on an overlong name)
        from kvgui.readers.models import read_model

        return read_model(Path(name))
    if (slug := name.lower().replace(" ", "-")) in preset_names():
        return preset(slug)
    from difflib import get_close_matches

    from kvgui.storage.library import user_models

    if own := [model for model in user_models() if model.name.lower() == name.lower()]:
        return own[0]
    near = get_close_matches(slug, preset_names(), n=1)
    hint = f"did you mean {near[0]}?" if near else "see kvgui estimate --list presets."
    raise InputError(f"{name!r} is not a preset, a file or a folder; {hint}")


def _workload(workload: Workload, options: Namespace) -> Workload:
    if options.context:
        workload = workload.with_context(options.context)
    if options.batch:
        workload = workload.with_batch(options.batch)
    return options.lengths or workload


def _with_gpu(hardware: Hardware, name: str) -> Hardware:
    if name.lower() in ("this", "this computer"):
        return this_computer.probe()
    return replace(hardware, gpu=_gpu(name), vram_bytes=None)


def _hardware(hardware: Hardware, options: Namespace) -> Hardware:
    if options.host_ram:
        hardware = this_computer.with_ram(hardware, options.host_ram)
    if options.gpu is not None or options.vram:  # a saved cache budget would override either
        hardware = replace(hardware, cache_budget_bytes=None)
    given = {"count": options.gpus, "vram_bytes": options.vram, "cache_budget_bytes": options.cache_budget}
    return _with_given(hardware, **given)


def _gpu(name: str) -> Gpu:
    try:
        return find_gpu(name)
    except InputError:
        from kvgui.storage.library import user_gpus

        return find_gpu(name, user_gpus())


def _weight_precision(name: str) -> str:
    spelled = {known.lower(): known for known in WEIGHT_PRECISIONS}
    if name.lower() not in spelled:
        raise InputError(f"--weight-precision: {name!r} is not one of {', '.join(WEIGHT_PRECISIONS)}.")
    return spelled[name.lower()]
