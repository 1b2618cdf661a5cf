"""A log's two readings of free memory as measurements, and its figures beside the prediction."""

from collections.abc import Iterator

from msgspec.structs import replace

from kvgui.domain.hardware import Gpu
from kvgui.domain.measured import Measured, MeasuredCard
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import GIB, Units
from kvgui.engines.gaps import OTHER_CHECKPOINT, TOKENS, Gap, far_apart, is_of_another_layout
from kvgui.engines.logs import LogReader
from kvgui.engines.registry import plan_for
from kvgui.engines.sglang.log import MARKS, PHRASES, WANTED, SglangLog, parse
from kvgui.engines.sglang.plan import SglangPlan
from kvgui.storage.gpus import shortlist

_LEAST_FREE_SHARE = 1 / 3  # other programs may hold some of a card, but less than this suggests another card
_FOLLOWS = "Follows from the free memory."
_UNEXPLAINED = "Even with the logged memory it differs, so the release, the model or a setting is another."


class SglangLogReader(LogReader[SglangLog]):
    program, marks, wanted = "sglang.launch_server", MARKS, WANTED
    phrases = PHRASES

    def parse(self, text: str) -> SglangLog | None:
        return parse(text)

    def measurements(self, scenario: Scenario, log: SglangLog) -> Measured:
        """A stage that the log does not tell apart counts as its fullest."""
        plan, card_bytes = _plan(scenario), scenario.hardware.card_bytes
        fullest = min(log.stages, key=lambda stage: stage.after_bytes)
        stages = [*log.stages, *[fullest] * (plan.config.stages - len(log.stages))]
        cards = (MeasuredCard(stage.loaded_bytes, card_bytes - stage.before_bytes) for stage in stages)
        return Measured(log.source, plan.engine.basis(scenario), tuple(cards))

    def gaps(self, scenario: Scenario, log: SglangLog, units: Units) -> list[Gap]:
        plan, wrong_card = _plan(scenario), bool(self.card_problem(scenario, log))
        usable = log.stages and not wrong_card
        given_memory = _plan(scenario, self.measurements(scenario, log)) if usable else None
        return [*_memory_gaps(plan, log, wrong_card), *_pool_gaps(plan, given_memory, log)]

    def weights_problem(self, scenario: Scenario, log: SglangLog) -> str:
        """A log with its settings has named its layout, and other weights are then another quantization."""
        plan = _plan(scenario)
        config, logged_bytes = plan.config, log.most_weights_bytes or 0
        predicted_bytes = max(free.before_bytes - free.after_bytes for free in plan.free)
        if log.names_stages and len(log.stages) < config.stages:
            return f"The log has {len(log.stages)} of {config.stages} pipeline stages; add the others’ lines."
        lost_gpus = log.ranks > config.tensor_gpus or len(log.stages) > config.stages
        # Buffers alone can double a small model.
        unlike = (
            is_of_another_layout(logged_bytes, predicted_bytes) and abs(logged_bytes - predicted_bytes) > GIB
        )
        if not (lost_gpus or (unlike and log.is_excerpt)):
            return ""
        gpus = "one GPU" if config.gpus == 1 else f"each of {config.gpus} GPUs"
        return (
            f"The log’s {Units.BINARY.size(logged_bytes)} of weights do not suit {scenario.model.name} on "
            f"{gpus}; give the whole log, with its line “server_args=”, or choose the model, weights and "
            "GPUs that it ran on."
        )

    def card_problem(self, scenario: Scenario, log: SglangLog) -> str:
        hardware = scenario.hardware
        least_bytes = 0 if hardware.gpu.unified_ram_bytes else _LEAST_FREE_SHARE * hardware.card_bytes
        for stage in log.stages:
            if not least_bytes <= stage.before_bytes <= hardware.card_bytes:
                amount = "much" if stage.before_bytes > hardware.card_bytes else "little"
                return (
                    f"The log has {Units.BINARY.size(stage.before_bytes)} free before loading, which is too "
                    f"{amount} for the {hardware.gpu.short_name}; choose the card that it ran on."
                )
        return ""

    def likelier_gpu(self, scenario: Scenario, log: SglangLog) -> Gpu | None:
        """The smallest that has that much memory."""
        free_bytes = max(stage.before_bytes for stage in log.stages)
        able = (gpu for gpu in shortlist() if gpu.architecture.startswith(("sm", "gfx")))
        roomy = (gpu for gpu in able if gpu.memory_bytes >= free_bytes)
        return min(roomy, key=lambda gpu: gpu.memory_bytes, default=None)


def _memory_gaps(plan: SglangPlan, log: SglangLog, wrong_card: bool) -> Iterator[Gap]:
    before = "Drivers and the links between cards vary; another program or a wrong card would show here too."
    if wrong_card:
        before = "The log is from another card."
    for stage, (free, logged) in enumerate(zip(plan.free, log.stages, strict=False)):
        device = f"Stage {stage}" if plan.config.stages > 1 else "Each GPU" if plan.config.gpus > 1 else ""
        loaded_bytes = free.before_bytes - free.after_bytes
        label = "Weights and draft" if log.models_loaded > 1 else "Weights"
        weights = "SGLang also counts scales, padding and buffers made while loading."
        if far_apart(loaded_bytes, logged.loaded_bytes):
            weights = OTHER_CHECKPOINT
        elif logged.loaded_bytes < loaded_bytes:
            weights = "The checkpoint is quantized further than kvgui assumed, or SGLang skipped part of it."
        after = "It is what the weights leave."
        yield Gap(device, "Free before loading", free.before_bytes, logged.before_bytes, before)
        yield Gap(device, label, loaded_bytes, logged.loaded_bytes, weights)
        yield Gap(device, "Free after loading", free.after_bytes, logged.after_bytes, after)


def _pool_gaps(plan: SglangPlan, given_memory: SglangPlan | None, log: SglangLog) -> Iterator[Gap]:
    """`given_memory` is the plan with the log's readings, where it has any that suit the card."""
    predicted, explained = _counts(plan), _counts(given_memory) if given_memory else {}
    for key, label, logged in (
        ("max_total_num_tokens", "Cache in tokens", log.tokens),
        ("swa_tokens", "Sliding tokens", log.sliding_tokens),
        ("mamba_slots", "State slots", log.state_slots),
        ("max_running_requests", "Running requests", log.running_requests),
    ):
        if logged is not None and key in predicted:
            row = Gap("", label, explained.get(key, 0) if given_memory else logged, logged, "", TOKENS)
            yield replace(row, predicted=predicted[key], cause=_FOLLOWS if row.agrees else _UNEXPLAINED)


def _counts(plan: SglangPlan) -> dict[str, int]:
    return {
        fact.key: fact.value for fact in plan.facts(plan.scenario.workload) if isinstance(fact.value, int)
    }


def _plan(scenario: Scenario, measured: Measured | None = None) -> SglangPlan:
    plan = plan_for(replace(scenario, measured=measured))
    assert isinstance(plan, SglangPlan)
    return plan
