"""A scenario with the settings of a start-up log, and with its measurements in place of estimates."""

from contextlib import suppress

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Gpu, Hardware
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import Part
from kvgui.domain.units import GIB, MIB, Units
from kvgui.domain.workload import Workload
from kvgui.engines.gaps import Gap
from kvgui.engines.logs import Log
from kvgui.engines.registry import plan_for, switch_engine
from kvgui.planning.launch import launched
from kvgui.planning.logs import log_readers
from kvgui.readers.names import UnknownModel, is_name_of, model_named
from kvgui.storage.gpus import gpus_named, mac_with_working_set, shortlist

_LOADING_SPREAD = 0.065  # the most that loading took beyond the weights in public logs


def with_log(scenario: Scenario, log: Log) -> Scenario:
    """The log's settings and measurements, on the scenario's own model and card."""
    named, model = logged_model(log, scenario.model), scenario.model
    if named and (len(named.layers), named.hidden_size) != (
        len(model.layers),
        model.hidden_size or named.hidden_size,
    ):
        raise InputError(f"The log is of {named.name}, so its measurements do not hold for {model.name}.")
    return with_measurements(with_logged_settings(scenario, log), log)


def with_logged_settings(scenario: Scenario, log: Log) -> Scenario:
    if log.is_excerpt:
        hardware = replace(scenario.hardware, cache_budget_bytes=None)
        return switch_engine(replace(scenario, hardware=hardware, measured=None), log.engine)
    hardware = replace(scenario.hardware.with_count(1), cache_budget_bytes=None)  # its flags raise the count
    scenario = replace(scenario, hardware=hardware, measured=None)
    name = next(iter(log.model_names), "MODEL")
    try:
        words = [*_naming(log, name), *log.flags]
        return launched(scenario, words, keep_model=True, logged_version=log.version).scenario
    except InputError as error:
        raise InputError(f"The log’s settings cannot be used: {error}") from error


def with_measurements(scenario: Scenario, log: Log) -> Scenario:
    """`scenario` has the log's settings."""
    if problem := model_problem(scenario.model, log) or card_problem(scenario, log):
        raise InputError(problem)
    if log.most_weights_bytes is None:
        raise InputError("The log does not give the size of the weights, so it has no measurements to use.")
    reader = log_readers()[log.engine]
    if problem := reader.weights_problem(scenario, log):
        raise InputError(problem)
    return replace(scenario, measured=reader.measurements(scenario, log))


def gaps(scenario: Scenario, log: Log, units: Units = Units.BINARY) -> list[Gap]:
    """`scenario` has the log's settings."""
    return log_readers()[log.engine].gaps(scenario, log, units)


def card_problem(scenario: Scenario, log: Log) -> str:
    return log_readers()[log.engine].card_problem(scenario, log)


def model_problem(model: Model, log: Log) -> str:
    """Why the log cannot be of this model, if so: no checkpoint takes more than four bytes a parameter."""
    logged_bytes = log.most_weights_bytes or 0
    if not model.parameters or logged_bytes <= 4 * model.parameters + 2 * GIB:  # a draft model, and buffers
        return ""
    return (
        f"The log’s weights take {Units.BINARY.size(logged_bytes)}, which is too much for {model.name} "
        "at any precision; choose the model that it ran."
    )


def weights_confirm_model(scenario: Scenario, log: Log) -> bool:
    """An excerpt names no model, but its weights may be those that the scenario's would take."""
    if not log.is_excerpt or log.model_names or not (logged_bytes := log.most_weights_bytes):
        return False
    cards = plan_for(replace(scenario, measured=None)).allocate(Workload()).cards
    predicted_bytes = max(card.bytes_of({Part.WEIGHTS}) for card in cards)
    return abs(logged_bytes - predicted_bytes) <= _LOADING_SPREAD * logged_bytes


def logged_model(log: Log, current: Model) -> Model | None:
    """The one that the log names. The current model will do for a listed one of the same shape."""
    for name in log.model_names:
        with suppress(UnknownModel):
            if is_name_of(name, current):
                return current
            named = model_named(name).model
            if not _same_shape(named, current):
                return named
            if not named.borrowed_from:
                return current
    return None


def _same_shape(named: Model, current: Model) -> bool:
    def shape(model: Model) -> tuple[object, ...]:
        return model.family, model.store_counts, model.hidden_size, model.vocabulary, model.max_context

    return shape(named) == shape(current) and (
        named.quantization == current.quantization or not current.quantization
    )


def logged_gpu(log: Log, current: Hardware) -> Gpu | None:
    """By the name or the total that the log gives."""

    def has_the_size(size_bytes: int) -> bool:
        return not log.gpu_bytes or abs(size_bytes - log.gpu_bytes) <= log.gpu_bytes // 50

    named = gpus_named(log.gpu_name, [current.gpu])
    if sized := [gpu for gpu in named if has_the_size(gpu.memory_bytes)]:
        return sized[0]
    if not log.gpu_bytes or log.gpu_bytes < MIB:
        return None
    if log.gpu_name:
        if log.gpu_name.startswith("Apple"):  # an older macOS, or a limit that its user set
            return mac_with_working_set(log.gpu_name, log.gpu_bytes)
        return Gpu(log.gpu_name, log.gpu_bytes)
    if has_the_size(current.card_bytes):
        return current.gpu
    nearest = min(shortlist(), key=lambda gpu: abs(gpu.memory_bytes - (log.gpu_bytes or 0)))
    return nearest if has_the_size(nearest.memory_bytes) else Gpu("The log’s card", log.gpu_bytes)


def likelier_gpu(scenario: Scenario, log: Log) -> Gpu | None:
    """If the scenario's card cannot be the log's, the one that suits its figures best."""
    return log_readers()[log.engine].likelier_gpu(scenario, log) if card_problem(scenario, log) else None


def with_card(scenario: Scenario, gpu: Gpu) -> Scenario:
    hardware = scenario.hardware
    return scenario if gpu == hardware.gpu else replace(scenario, hardware=hardware.with_gpu(gpu))


def _naming(log: Log, name: str) -> list[str]:
    return [log_readers()[log.engine].program, f"--model={name}"]
