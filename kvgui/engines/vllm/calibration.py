"""A log's figures as measurements, and as a clue to the card that it ran on."""

from math import isclose

from msgspec.structs import replace

from kvgui.domain.hardware import Gpu
from kvgui.domain.measured import Measured, MeasuredCard
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import GIB, Units
from kvgui.engines.gaps import AGREEMENT, Gap, is_of_another_layout
from kvgui.engines.logs import LogReader
from kvgui.engines.registry import plan_for
from kvgui.engines.vllm.log import MARKS, PHRASES, WANTED, VllmLog, parse
from kvgui.engines.vllm.log_gaps import capacity_gaps, memory_gaps
from kvgui.engines.vllm.overhead import FIT_NUMBER
from kvgui.engines.vllm.plan import VllmPlan
from kvgui.storage.gpus import shortlist


class VllmLogReader(LogReader[VllmLog]):
    program, marks, wanted = "vllm", MARKS, WANTED
    phrases = PHRASES

    def parse(self, text: str) -> VllmLog | None:
        return parse(text)

    def measurements(self, scenario: Scenario, log: VllmLog) -> Measured:
        plan = _plan(scenario)
        sized_in_bytes = any(card.available_bytes is not None for card in log.cards)
        log = _with_pool_in_bytes(log, plan)
        cards = [
            MeasuredCard(
                logged.weights_bytes, logged.overhead_bytes(plan.share_bytes), card.overhead_bytes, FIT_NUMBER
            )
            for logged, card in zip(log.cards, plan.cards, strict=False)
        ]
        measured = Measured(log.source, plan.engine.basis(scenario), tuple(cards))
        plan = _plan(scenario, measured)
        if plan.groups and log.concurrency and sized_in_bytes:
            agrees = isclose(plan.concurrency(scenario.workload), log.concurrency, rel_tol=AGREEMENT)
            measured = replace(measured, confirmed_cache=plan.config.cache_name if agrees else "")
        return measured

    def gaps(self, scenario: Scenario, log: VllmLog, units: Units) -> list[Gap]:
        plan, wrong_card = _plan(scenario), bool(self.card_problem(scenario, log))
        given_memory = None if wrong_card else _plan(scenario, self.measurements(scenario, log))
        return [
            *memory_gaps(plan, _with_pool_in_bytes(log, plan), wrong_card, units),
            *capacity_gaps(plan, given_memory, scenario.workload, log),
        ]

    def weights_problem(self, scenario: Scenario, log: VllmLog) -> str:
        plan = _plan(scenario)
        logged_bytes = log.most_weights_bytes or 0
        predicted_bytes = max(card.weights.size_bytes for card in plan.cards)
        lost_ranks = log.has_ranks and plan.config.gpus == 1
        if not (lost_ranks or is_of_another_layout(logged_bytes, predicted_bytes)):
            return ""
        # Another quantization moves the weights too, but only another layout moves a token's bytes with them.
        if log.concurrency and plan.groups and any(card.available_bytes for card in log.cards):
            concurrency = _plan(scenario, self.measurements(scenario, log)).concurrency(scenario.workload)
            contradicted = is_of_another_layout(concurrency, log.concurrency)
        else:
            contradicted = not log.gives_layout
        if not (lost_ranks or contradicted):
            return ""
        gpus = "one GPU" if plan.config.gpus == 1 else f"each of {plan.config.gpus} GPUs"
        return (
            f"The log’s {Units.BINARY.size(logged_bytes)} of weights do not suit {scenario.model.name} on "
            f"{gpus}; give the whole log, with its line of settings, and choose the model that it ran."
        )

    def card_problem(self, scenario: Scenario, log: VllmLog) -> str:
        plan, hardware = _plan(scenario), scenario.hardware
        most_bytes = 2 * GIB + hardware.card_bytes * 15 // 100  # nearly twice the most in any public log
        for logged in _with_pool_in_bytes(log, plan).cards:
            left_bytes = logged.overhead_bytes(plan.share_bytes)
            if left_bytes is not None and not 0 <= left_bytes <= most_bytes:
                taken = Units.BINARY.size(plan.share_bytes - left_bytes)
                amount = "much" if left_bytes < 0 else "little"
                share = plan.config.utilization
                return (
                    f"The log’s weights and cache come to {taken}, which is too {amount} "
                    f"for {share:.0%} of the {hardware.gpu.short_name}; "
                    "choose the card that it ran on."
                )
        return ""

    def likelier_gpu(self, scenario: Scenario, log: VllmLog) -> Gpu | None:
        """The one on which the overhead comes nearest the estimate."""

        def on(gpu: Gpu) -> Scenario:
            return replace(scenario, hardware=scenario.hardware.with_gpu(gpu))

        def surprise_bytes(gpu: Gpu) -> int:
            plan = _plan(on(gpu))
            logged = _with_pool_in_bytes(log, plan).cards[0]
            return abs((logged.overhead_bytes(plan.share_bytes) or 0) - plan.cards[0].overhead_bytes)

        able = (gpu for gpu in shortlist() if gpu.architecture.startswith("gfx" if log.on_rocm else "sm"))
        return min(
            (gpu for gpu in able if not self.card_problem(on(gpu), log)), key=surprise_bytes, default=None
        )


def _with_pool_in_bytes(log: VllmLog, plan: VllmPlan) -> VllmLog:
    """Older releases count only blocks or tokens. They laid out mixed layers otherwise."""
    if not plan.groups or plan.config.windowed or plan.config.recurrent:
        return log
    blocks = log.blocks or (log.capacity_tokens or 0) // next(iter(plan.groups)).block_tokens
    if not blocks or any(card.available_bytes is not None for card in log.cards):
        return log
    cards = tuple(
        replace(logged, available_bytes=blocks * card.stage.block_bytes)
        for logged, card in zip(log.cards, plan.cards, strict=False)
    )
    return replace(log, cards=cards)


def _plan(scenario: Scenario, measured: Measured | None = None) -> VllmPlan:
    plan = plan_for(replace(scenario, measured=measured))
    assert isinstance(plan, VllmPlan)
    return plan
