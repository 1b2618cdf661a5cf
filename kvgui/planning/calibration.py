"""A scenario with the settings of a start-up log, and with its measurements in place of estimates."""

from math import ceil, isclose

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Gpu, Hardware
from kvgui.domain.measured import Measured, MeasuredCard
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import GIB, MIB, Units
from kvgui.domain.usage import Term
from kvgui.engines import plan_for
from kvgui.engines.llama_cpp.compute import COMPUTE
from kvgui.engines.llama_cpp.plan import LlamaCppPlan
from kvgui.engines.vllm.plan import VllmPlan
from kvgui.launch.commands import launched, model_launched
from kvgui.readers.logs.log import Figures, Log
from kvgui.storage.gpus import catalogue, find_gpu

AGREEMENT = 0.01
_PROGRAMS = {"vllm": "vllm", "llama.cpp": "llama-server"}


def with_log(scenario: Scenario, log: Log) -> Scenario:
    """The log's settings and measurements, on the scenario's own model and card."""
    named, model = logged_model(log, scenario.model), scenario.model
    if named and (len(named.layers), named.hidden_size) != (
        len(model.layers),
        model.hidden_size or named.hidden_size,
    ):
        raise InputError(f"The log is of {named.name}, so its measurements do not hold for {model.name}.")
    return with_measurements(with_settings(scenario, log), log)


def with_settings(scenario: Scenario, log: Log) -> Scenario:
    count = 1 if log.engine == "llama.cpp" else scenario.hardware.count  # the flags raise it
    hardware = replace(scenario.hardware, count=count, cache_budget_bytes=None)
    scenario = replace(scenario, hardware=hardware, measured=None)
    name = next(iter(log.model_names), "MODEL")
    try:
        return launched(scenario, [*_naming(log, name), *log.flags], keep_model=True).scenario
    except InputError as error:
        raise InputError(f"The log’s settings cannot be used: {error}") from error


def with_measurements(scenario: Scenario, log: Log) -> Scenario:
    """`scenario` has the log's settings."""
    if problem := model_problem(scenario.model, log):
        raise InputError(problem)
    plan, host = plan_for(replace(scenario, measured=None)), MeasuredCard()
    if isinstance(plan, VllmPlan):
        if problem := card_problem(scenario, log):
            raise InputError(problem)
        cards = [
            MeasuredCard(
                figures.weights_bytes,
                overhead_bytes(scenario, figures),
                sum(term.size_bytes for term in card.fixed[1:]),
            )
            for figures, card in zip(log.cards, plan.cards, strict=False)
        ]
    else:
        assert isinstance(plan, LlamaCppPlan)
        *predicted, on_host = plan.terms_by_device(scenario.workload)
        cards, host = list(map(_buffers, log.cards, predicted)), _buffers(log.host, on_host)
    if all(card.weights_bytes is None for card in (*cards, host)):
        raise InputError("The log does not give the size of the weights, so it has no measurements to use.")
    measured = Measured(log.source, scenario.basis, tuple(cards), host)
    plan = plan_for(replace(scenario, measured=measured))
    if isinstance(plan, VllmPlan) and plan.groups and log.concurrency:
        agrees = isclose(plan.concurrency(scenario.workload), log.concurrency, rel_tol=AGREEMENT)
        measured = replace(measured, confirmed_cache=plan.config.cache_name if agrees else "")
    return replace(scenario, measured=measured)


def overhead_bytes(scenario: Scenario, figures: Figures) -> int | None:
    """Whatever of vLLM's share went neither to the weights nor to the cache."""
    if figures.weights_bytes is None or figures.available_bytes is None:
        return None
    share_bytes = ceil(scenario.hardware.card_bytes * scenario.vllm.gpu_memory_utilization)
    return share_bytes - figures.weights_bytes - figures.available_bytes


def model_problem(model: Model, log: Log) -> str:
    """Why the log cannot be of this model, if so: no checkpoint takes more than four bytes a parameter."""
    logged_bytes = max(figures.weights_bytes or 0 for figures in (*log.cards, log.host))
    if not model.parameters or logged_bytes <= 4 * model.parameters + 2 * GIB:  # a draft model, and buffers
        return ""
    return (
        f"The log’s weights take {Units.BINARY.size(logged_bytes)}, which is too much for {model.name} "
        "at any precision; choose the model that it ran."
    )


def card_problem(scenario: Scenario, log: Log) -> str:
    """Why vLLM cannot have printed these figures on the scenario's card, if so."""
    hardware = scenario.hardware
    most_bytes = 2 * GIB + hardware.card_bytes * 15 // 100  # nearly twice the most in any public log
    for figures in log.cards:
        left_bytes = overhead_bytes(scenario, figures)
        if left_bytes is not None and not 0 <= left_bytes <= most_bytes:
            taken = Units.BINARY.size((figures.weights_bytes or 0) + (figures.available_bytes or 0))
            amount = "much" if left_bytes < 0 else "little"
            return (
                f"The log’s weights and cache come to {taken}, which is too {amount} "
                f"for {scenario.vllm.gpu_memory_utilization:.0%} of the {hardware.gpu.short_name}; "
                "choose the card that it ran on."
            )
    return ""


def logged_model(log: Log, current: Model) -> Model | None:
    """The current model or the preset that the log names."""
    return next(filter(None, (model_launched(_naming(log, name), current) for name in log.model_names)), None)


def logged_gpu(log: Log, current: Hardware) -> Gpu | None:
    """By the name or the total that the log gives."""

    def has_the_size(size_bytes: int) -> bool:
        return not log.gpu_bytes or abs(size_bytes - log.gpu_bytes) <= log.gpu_bytes // 50

    try:
        if has_the_size((named := find_gpu(log.gpu_name, [current.gpu])).memory_bytes):
            return named
    except InputError:
        pass
    if not log.gpu_bytes or log.gpu_bytes < MIB:
        return None
    if log.gpu_name:
        apple = log.gpu_name.startswith("Apple")
        like = [gpu for gpu in catalogue() if apple and gpu.architecture == "apple"]
        if twin := next((gpu for gpu in like if has_the_size(gpu.memory_bytes)), None):
            return replace(twin, name=log.gpu_name)
        return Gpu(log.gpu_name, log.gpu_bytes)
    if has_the_size(current.card_bytes):
        return current.gpu
    nearest = min(catalogue(), key=lambda gpu: abs(gpu.memory_bytes - (log.gpu_bytes or 0)))
    return nearest if has_the_size(nearest.memory_bytes) else Gpu("The log’s card", log.gpu_bytes)


def likelier_gpu(scenario: Scenario, log: Log) -> Gpu | None:
    """If the scenario's card cannot be the log's, the one whose overhead comes nearest the estimate."""

    def surprise_bytes(gpu: Gpu) -> int:
        moved = with_card(scenario, gpu)
        plan = plan_for(moved)
        assert isinstance(plan, VllmPlan)
        estimated_bytes = sum(term.size_bytes for term in plan.cards[0].fixed[1:])
        return abs((overhead_bytes(moved, log.cards[0]) or 0) - estimated_bytes)

    if not card_problem(scenario, log):
        return None
    able = (gpu for gpu in catalogue() if gpu.architecture.startswith("gfx" if log.on_rocm else "sm"))
    return min(
        (gpu for gpu in able if not card_problem(with_card(scenario, gpu), log)),
        key=surprise_bytes,
        default=None,
    )


def with_card(scenario: Scenario, gpu: Gpu) -> Scenario:
    hardware = scenario.hardware
    return (
        scenario
        if gpu == hardware.gpu
        else replace(scenario, hardware=replace(hardware, gpu=gpu, vram_bytes=None))
    )


def _naming(log: Log, name: str) -> list[str]:
    return [_PROGRAMS[log.engine], f"--model={name}"]


def _buffers(figures: Figures, predicted: list[Term]) -> MeasuredCard:
    estimated_bytes = sum(term.size_bytes for term in predicted if term.label == COMPUTE)
    return MeasuredCard(figures.weights_bytes, figures.compute_bytes, estimated_bytes)
