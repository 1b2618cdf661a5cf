"""Predicted beside logged, term by term, with the likely cause of each gap."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.model import Grade
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import KV_PARTS, Part
from kvgui.domain.units import MIB, Units
from kvgui.domain.usage import Term
from kvgui.engines import plan_for
from kvgui.engines.llama_cpp.compute import COMPUTE
from kvgui.engines.llama_cpp.plan import LlamaCppPlan
from kvgui.engines.vllm.overhead import causes
from kvgui.engines.vllm.plan import VllmPlan
from kvgui.planning.calibration import AGREEMENT, card_problem, overhead_bytes, with_measurements
from kvgui.readers.logs.log import Figures, Log

BYTES, TOKENS, TIMES = "bytes", "tokens", "times"
_ROUNDING = {BYTES: MIB // 50, TOKENS: 0, TIMES: 0.01}  # how coarsely logs print each
_FOLLOWS = "Follows from the available cache."
_PROFILED = "vLLM measures this on the card; kvgui’s figure is a fit to public logs."
_OTHER_CHECKPOINT = "Too far apart for one checkpoint: the model or its quantization is another."
_LAST_BUILD_RESERVING_LOGITS = 8999  # the newest whose log was seen to


class Gap(Struct, frozen=True):
    device: str
    label: str
    predicted: float
    logged: float
    cause: str  # supposing that they differ
    unit: str = BYTES
    is_part: bool = False  # of the row above

    @property
    def agrees(self) -> bool:
        return abs(self.logged - self.predicted) <= max(AGREEMENT * abs(self.logged), _ROUNDING[self.unit])

    def cells(self, units: Units) -> tuple[str, str, str]:
        """Predicted, logged, and the gap between them."""

        def written(value: float, digits: int) -> str:
            if self.unit == BYTES:
                return units.size(round(value), digits).replace("-", "−")
            return f"{value:,.0f}" if self.unit == TOKENS else f"{value:,.2f}×"

        gap = self.logged - self.predicted
        shown = "–" if abs(gap) <= _ROUNDING[self.unit] else ("+" if gap > 0 else "") + written(gap, 3)
        return written(self.predicted, 4), written(self.logged, 4), shown.replace("-", "−")


def gaps(scenario: Scenario, log: Log, units: Units = Units.BINARY) -> list[Gap]:
    """`scenario` has the log's settings."""
    plan = plan_for(replace(scenario, measured=None))
    if isinstance(plan, VllmPlan):
        return [*_vllm_memory(scenario, plan, log, units), *_vllm_capacity(scenario, plan, log)]
    assert isinstance(plan, LlamaCppPlan)
    *cards, host = plan.terms_by_device(scenario.workload)
    devices = [(f"GPU {rank}", *pair) for rank, pair in enumerate(zip(cards, log.cards, strict=False))]
    devices.append(("Host", host, log.host))
    other_checkpoint = _far_apart(
        sum(_labelled(terms, "Weights") for _, terms, _ in devices),
        sum(logged.weights_bytes or 0 for *_, logged in devices),
    )
    return [gap for device in devices for gap in _buffers(*device, plan, log, other_checkpoint)]


def _vllm_memory(scenario: Scenario, plan: VllmPlan, log: Log, units: Units) -> Iterator[Gap]:
    other_card = "The log is from another card." if card_problem(scenario, log) else ""
    for stage, (card, logged) in enumerate(zip(plan.cards, log.cards, strict=False)):
        device = f"Stage {stage}" if len(plan.cards) > 1 else "Each GPU" if plan.config.gpus > 1 else ""
        weights, *overhead = card.fixed
        if logged.weights_bytes is not None:
            cause = _weights_cause(weights.size_bytes, logged.weights_bytes)
            yield Gap(device, "Weights", weights.size_bytes, logged.weights_bytes, cause)
        if not other_card and (left_bytes := overhead_bytes(scenario, logged)) is not None:
            predicted_bytes = sum(term.size_bytes for term in overhead)
            old = log.older_than(0, 13) and left_bytes > predicted_bytes
            cause = "Releases through 0.12 took about three times as much for sampling." if old else _PROFILED
            if not (log.gpu_name or log.gpu_bytes):
                cause += " A wrong card would show here too."
            yield Gap(device, "Overhead", predicted_bytes, left_bytes, cause)
        labels = {name: cause.label for name, cause in causes(plan.config, len(card.stage.layers)).items()}
        sizes = {name: _labelled(overhead, label) for name, label in labels.items()}
        yield from _overhead_parts(device, sizes, logged, units)
        if logged.available_bytes is not None:
            cause = other_card or "It is what the weights and the overhead leave."
            yield Gap(device, "Available cache", card.available_bytes, logged.available_bytes, cause)


def _overhead_parts(device: str, sizes: dict[str, int], logged: Figures, units: Units) -> Iterator[Gap]:
    graphs = "vLLM sets aside its own estimate, made by capturing a few."
    if logged.graphs_bytes == 0:
        took = (
            f"They took {units.size(logged.captured_bytes)}, but through"
            if logged.captured_bytes
            else "Through"
        )
        graphs = f"{took} release 0.19 graphs fell outside vLLM’s share."
    activation = "It grows with the vocabulary and --max-num-seqs, and differs between releases."
    non_torch = "Libraries and communication buffers vary with the driver and the links between cards."
    for label, names, logged_bytes, cause in (
        ("Activation peak", ("logits", "activations", "media"), logged.activation_bytes, activation),
        ("Outside PyTorch", ("libraries", "communication", "host"), logged.non_torch_bytes, non_torch),
        ("CUDA graphs", ("graphs",), logged.graphs_bytes, graphs),
    ):
        predicted_bytes = sum(sizes.get(name, 0) for name in names)
        if logged_bytes is not None and (logged_bytes or predicted_bytes):
            yield Gap(device, label, predicted_bytes, logged_bytes, cause, is_part=True)


def _vllm_capacity(scenario: Scenario, plan: VllmPlan, log: Log) -> Iterator[Gap]:
    if not plan.groups:
        return
    try:
        given_memory = plan_for(with_measurements(scenario, log))
    except InputError:
        given_memory = plan
    assert isinstance(given_memory, VllmPlan)
    workload, mixed = scenario.workload, plan.config.windowed or plan.config.recurrent
    layout = (
        f"Even with the logged memory it differs: vLLM {plan.version}, which kvgui follows, "
        "reserves otherwise for sliding and recurrent layers."
        if mixed
        else "Even with the logged memory it differs, so the model or the cache’s precision is another."
    )
    if card_problem(scenario, log):
        layout = _FOLLOWS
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


def _far_apart(predicted_bytes: int, logged_bytes: int) -> bool:
    return abs(logged_bytes - predicted_bytes) > logged_bytes // 5


def _weights_cause(predicted_bytes: int, logged_bytes: int) -> str:
    if _far_apart(predicted_bytes, logged_bytes):
        return _OTHER_CHECKPOINT
    if logged_bytes > predicted_bytes:
        return "vLLM also counts scales, padding and buffers made while loading."
    return "The checkpoint is quantized further than kvgui assumed, or vLLM skipped part of it."


def _buffers(
    device: str, terms: list[Term], logged: Figures, plan: LlamaCppPlan, log: Log, other_checkpoint: bool
) -> Iterator[Gap]:
    split = "The layers were split otherwise; the log does not give --tensor-split."
    cache = split if len(log.cards) > 1 else "The model is another, or this release pads its cells otherwise."
    weights = "This file’s mix of tensor types is not the standard one; open the GGUF file itself."
    if other_checkpoint:
        weights = _OTHER_CHECKPOINT
    elif len(log.cards) > 1 or (
        log.cards and (log.host.weights_bytes or 0) > 2 * plan.host.share.weights_bytes
    ):
        weights = "The log gives neither --n-cpu-moe nor --tensor-split, which move tensors between devices."
    elif plan.model.weights_grade is Grade.EXACT:
        weights = "A mapped buffer may span tensors that lie elsewhere, or the file is another."
    compute = "It is an allocator’s peak, which kvgui can only estimate."
    reserved_logits = log.older_than(_LAST_BUILD_RESERVING_LOGITS + 1) or not log.version
    logits_bytes = 4 * plan.model.vocabulary * (plan.settings.ubatch_size or 0)
    if reserved_logits and (logged.compute_bytes or 0) >= logits_bytes > _labelled(terms, COMPUTE):
        compute = "Older releases reserved room for the logits of a whole micro-batch."
    for label, predicted_bytes, logged_bytes, cause in (
        ("Model", _labelled(terms, "Weights"), logged.weights_bytes, weights),
        ("KV cache", sum(t.size_bytes for t in terms if t.part in KV_PARTS), logged.kv_bytes, cache),
        ("State", sum(t.size_bytes for t in terms if t.part is Part.STATE), logged.state_bytes, cache),
        ("Compute", _labelled(terms, COMPUTE), logged.compute_bytes, compute),
    ):
        if label == "Compute" and not predicted_bytes:
            cause = "The host stages each micro-batch’s inputs, which kvgui leaves out."
        if logged_bytes is not None:
            yield Gap(device, label, predicted_bytes, logged_bytes, cause)


def _labelled(terms: list[Term], label: str) -> int:
    return sum(term.size_bytes for term in terms if term.label == label)
