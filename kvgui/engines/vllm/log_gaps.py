"""vLLM's log beside the prediction, with the likely cause of each gap."""

from collections.abc import Iterator

from msgspec.structs import replace

from kvgui.domain.units import Units
from kvgui.domain.usage import Term
from kvgui.domain.workload import Workload
from kvgui.engines.gaps import OTHER_CHECKPOINT, TIMES, TOKENS, Gap, far_apart, keyed_bytes
from kvgui.engines.vllm.log import Figures, VllmLog
from kvgui.engines.vllm.overhead import sized_after_warm_up
from kvgui.engines.vllm.overhead_causes import OUTSIDE_PYTORCH, PEAKS
from kvgui.engines.vllm.plan import VllmPlan

_FOLLOWS = "Follows from the available cache."
_PROFILED = "vLLM measures this on the card; kvgui’s figure is a fit to public logs."
_AFTER_WARM_UP = (
    "vLLM measures this after warm-up and keeps a margin free, "
    "which a log shows only in its line “Memory after warmup”."
)


def memory_gaps(plan: VllmPlan, log: VllmLog, wrong_card: bool, units: Units) -> Iterator[Gap]:
    other_card = "The log is from another card." if wrong_card else ""
    for stage, (card, logged) in enumerate(zip(plan.cards, log.cards, strict=False)):
        device = f"Stage {stage}" if len(plan.cards) > 1 else "Each GPU" if plan.config.gpus > 1 else ""
        weights = card.weights
        if logged.weights_bytes is not None:
            cause = _weights_cause(weights.size_bytes, logged.weights_bytes)
            yield Gap(device, "Weights", weights.size_bytes, logged.weights_bytes, cause)
        if not other_card and (left_bytes := logged.overhead_bytes(plan.share_bytes)) is not None:
            predicted_bytes = card.overhead_bytes
            cause = _AFTER_WARM_UP if sized_after_warm_up(plan.config) else _PROFILED
            if not (log.gpu_name or log.gpu_bytes):
                cause += " A wrong card would show here too."
            yield Gap(device, "Overhead", predicted_bytes, left_bytes, cause)
        yield from _overhead_parts(device, card.overhead, logged, units)
        if logged.available_bytes is not None:
            cause = other_card or "It is what the weights and the overhead leave."
            yield Gap(device, "Available cache", card.available_bytes, logged.available_bytes, cause)


def _overhead_parts(device: str, overhead: list[Term], logged: Figures, units: Units) -> Iterator[Gap]:
    graphs = "vLLM sets aside its own estimate, made by capturing a few."
    if logged.graphs_bytes == 0:
        took = (
            f"They took {units.size(logged.captured_bytes)}, but through"
            if logged.captured_bytes
            else "Through"
        )
        graphs = f"{took} release 0.19 graphs fell outside vLLM’s share."
    activation = (
        "It grows with the vocabulary and --max-num-seqs, and is higher on a first start, which compiles."
    )
    non_torch = "Libraries and communication buffers vary with the driver and the links between cards."
    for label, names, logged_bytes, cause in (
        ("Activation peak", (*PEAKS, "media"), logged.activation_bytes, activation),
        ("Outside PyTorch", OUTSIDE_PYTORCH, logged.non_torch_bytes, non_torch),
        ("CUDA graphs", ("graphs",), logged.graphs_bytes, graphs),
    ):
        predicted_bytes = keyed_bytes(overhead, *names)
        if logged_bytes is not None and (logged_bytes or predicted_bytes):
            yield Gap(device, label, predicted_bytes, logged_bytes, cause, is_part=True)


def capacity_gaps(
    plan: VllmPlan, given_memory: VllmPlan | None, workload: Workload, log: VllmLog
) -> Iterator[Gap]:
    """`given_memory` is the plan with the log's weights and overhead, unless the card cannot be the log's."""
    if not plan.groups:
        return
    mixed = plan.config.windowed or plan.config.recurrent
    layout = (
        f"Even with the logged memory it differs: vLLM {plan.release}, which kvgui follows, "
        "reserves otherwise for sliding and recurrent layers."
        if mixed
        else "Even with the logged memory it differs, so the model or the cache’s precision is another."
    )
    if given_memory is None:
        given_memory, layout = plan, _FOLLOWS
    if log.capacity_tokens is not None:
        row = Gap(
            "", "Cache in tokens", given_memory.capacity_tokens(workload), log.capacity_tokens, "", TOKENS
        )
        cause = _FOLLOWS if row.agrees else layout
        if mixed and log.older_than(0, 21):
            cause = (
                "Releases through 0.20 understate this line for sliding and hybrid models, "
                "charging every layer in full; go by the concurrency."
            )
        yield replace(row, predicted=plan.capacity_tokens(workload), cause=cause)
    if log.concurrency is not None:
        row = Gap("", "Concurrency", given_memory.concurrency(workload), log.concurrency, "", TIMES)
        yield replace(row, predicted=plan.concurrency(workload), cause=_FOLLOWS if row.agrees else layout)


def _weights_cause(predicted_bytes: int, logged_bytes: int) -> str:
    if far_apart(predicted_bytes, logged_bytes):
        return OTHER_CHECKPOINT
    if logged_bytes > predicted_bytes:
        return "vLLM also counts scales, padding and buffers made while loading."
    return "The checkpoint is quantized further than kvgui assumed, or vLLM skipped part of it."
