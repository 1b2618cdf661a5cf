"""A log's buffers as measurements, and beside the prediction."""

from collections.abc import Iterator

from msgspec.structs import replace

from kvgui.domain.measured import Measured, MeasuredCard
from kvgui.domain.model import Grade
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import KV_PARTS, Part
from kvgui.domain.units import Units
from kvgui.domain.usage import Term
from kvgui.domain.weights import Role
from kvgui.engines.gaps import OTHER_CHECKPOINT, Gap, far_apart, keyed_bytes
from kvgui.engines.llama_cpp.compute import COMPUTE_KEY
from kvgui.engines.llama_cpp.log import MARKS, PHRASES, WANTED, Figures, LlamaCppLog, parse
from kvgui.engines.llama_cpp.plan import LlamaCppPlan
from kvgui.engines.logs import LogReader
from kvgui.engines.plan import WEIGHTS_KEY
from kvgui.engines.registry import plan_for

_LAST_BUILD_RESERVING_LOGITS = 8999  # the newest whose log was seen to
_FILE_SIZE_DOUBT = 0.05  # a smaller excess may only be another mix of tensor types


class LlamaCppLogReader(LogReader[LlamaCppLog]):
    program, marks, wanted = "llama-server", MARKS, WANTED
    phrases = PHRASES

    def parse(self, text: str) -> LlamaCppLog | None:
        return parse(text)

    def measurements(self, scenario: Scenario, log: LlamaCppLog) -> Measured:
        plan = _estimating_plan(scenario)
        log = _with_needed_host_weights(log, plan)
        *on_cards, on_host = plan.terms_by_device(scenario.workload)
        cards = tuple(map(_measured, log.cards, on_cards))
        return Measured(log.source, plan.engine.basis(scenario), cards, _measured(log.host, on_host))

    def gaps(self, scenario: Scenario, log: LlamaCppLog, units: Units) -> list[Gap]:
        plan = _estimating_plan(scenario)
        log = _with_needed_host_weights(log, plan)
        *cards, host = plan.terms_by_device(scenario.workload)
        devices = [(f"GPU {rank}", *pair) for rank, pair in enumerate(zip(cards, log.cards, strict=False))]
        devices.append(("Host", host, log.host))
        other_checkpoint = far_apart(
            sum(keyed_bytes(terms, WEIGHTS_KEY) for _, terms, _ in devices),
            sum(logged.weights_bytes or 0 for *_, logged in devices),
        )
        return [gap for device in devices for gap in _device_gaps(*device, plan, log, other_checkpoint)]

    def weights_problem(self, scenario: Scenario, log: LlamaCppLog) -> str:
        model = scenario.model
        logged_bytes = sum(device.weights_bytes or 0 for device in (*log.cards, log.host))
        is_whole = log.host.weights_bytes is not None
        if is_whole and 8 * logged_bytes < (model.parameters or 0):  # under a bit for each
            return (
                f"The log’s weights take {Units.BINARY.size(logged_bytes)}, which is too little for "
                f"{model.name} at any precision; choose the model that it ran, or give the whole log."
            )
        return ""


def _with_needed_host_weights(log: LlamaCppLog, plan: LlamaCppPlan) -> LlamaCppLog:
    """A mapped buffer runs from the host's first tensor to its last, over those that the GPUs hold."""
    mapped_bytes = log.host.weights_bytes
    if not (log.host_is_mapped and log.cards and mapped_bytes):
        return log
    embedding_bytes = plan.model.bytes_by_role[Role.EMBEDDING]
    copy_bytes = embedding_bytes if plan.model.ties_embeddings else 0
    file_bytes = log.file_bytes or max(mapped_bytes, sum(plan.model.bytes_by_role.values()))
    left_bytes = file_bytes + copy_bytes - sum(card.weights_bytes or 0 for card in log.cards)
    needed_bytes = max(left_bytes, embedding_bytes)
    if mapped_bytes - needed_bytes <= _FILE_SIZE_DOUBT * file_bytes:
        return log
    return replace(log, host=replace(log.host, weights_bytes=needed_bytes))


def _estimating_plan(scenario: Scenario) -> LlamaCppPlan:
    plan = plan_for(replace(scenario, measured=None))
    assert isinstance(plan, LlamaCppPlan)
    return plan


def _measured(logged: Figures, predicted: list[Term]) -> MeasuredCard:
    return MeasuredCard(logged.weights_bytes, logged.compute_bytes, keyed_bytes(predicted, COMPUTE_KEY))


def _device_gaps(
    device: str,
    terms: list[Term],
    logged: Figures,
    plan: LlamaCppPlan,
    log: LlamaCppLog,
    other_checkpoint: bool,
) -> Iterator[Gap]:
    split = "The layers were split otherwise; the log does not give --tensor-split."
    cache = split if len(log.cards) > 1 else "The model is another, or this release pads its cells otherwise."
    kv_parts = (*KV_PARTS, Part.STATE) if log.state_in_kv else tuple(KV_PARTS)
    if not any(flag.startswith("--ctx-size=") for flag in log.flags):
        cache = "The log does not give the context, so the prediction is for another."
    weights = "This file’s mix of tensor types is not the standard one; open the GGUF file itself."
    if other_checkpoint:
        weights = OTHER_CHECKPOINT
    elif len(log.cards) > 1 or (
        log.cards and (log.host.weights_bytes or 0) > 2 * plan.host.share.weights_bytes
    ):
        weights = "The log gives neither --n-cpu-moe nor --tensor-split, which move tensors between devices."
    elif plan.model.weights_grade is Grade.EXACT:
        weights = "A mapped buffer may span tensors that lie elsewhere, or the file is another."
    compute = "It is an allocator’s peak, which kvgui can only estimate."
    reserved_logits = log.older_than(_LAST_BUILD_RESERVING_LOGITS + 1) or not log.version
    logits_bytes = 4 * plan.model.vocabulary * (plan.settings.ubatch_size or 0)
    if reserved_logits and (logged.compute_bytes or 0) >= logits_bytes > keyed_bytes(terms, COMPUTE_KEY):
        compute = "Older releases reserved room for the logits of a whole micro-batch."
    if not keyed_bytes(terms, COMPUTE_KEY):
        compute = "The host stages each micro-batch’s inputs, which kvgui leaves out."
    for label, predicted_bytes, logged_bytes, cause in (
        ("Model", keyed_bytes(terms, WEIGHTS_KEY), logged.weights_bytes, weights),
        ("KV cache", sum(t.size_bytes for t in terms if t.part in kv_parts), logged.kv_bytes, cache),
        ("State", sum(t.size_bytes for t in terms if t.part is Part.STATE), logged.state_bytes, cache),
        ("Compute", keyed_bytes(terms, COMPUTE_KEY), logged.compute_bytes, compute),
    ):
        if logged_bytes is not None:
            yield Gap(device, label, predicted_bytes, logged_bytes, cause)
