"""The whole answer for one scenario. Each figure is worked out when it is first wanted."""

from collections.abc import Sequence
from functools import cached_property

from kvgui.domain.bisection import largest
from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.scenario import Scenario
from kvgui.domain.speed import Speed
from kvgui.domain.stores import CACHE_PARTS, KV_PARTS, Part
from kvgui.domain.usage import Fact
from kvgui.engines.registry import plan_for
from kvgui.planning.limits import Axis, limit


class Estimate:
    def __init__(self, scenario: Scenario, doubts: Sequence[str] = ()) -> None:
        """`doubts` are about whether the scenario is the one that was meant."""
        self.scenario, self._doubts = scenario, doubts
        self.workload = scenario.workload
        self.plan = plan_for(scenario)
        self.model = self.plan.model
        self.usage = self.plan.usage(self.workload)
        self.kv_bytes = self.usage.total_bytes(KV_PARTS)
        self.state_bytes = self.usage.total_bytes({Part.STATE})

    @cached_property
    def max_sequences(self) -> int:
        return limit(self.plan, self.workload, Axis.BATCH)

    @cached_property
    def max_context(self) -> int:
        longest = limit(self.plan, self.workload, Axis.CONTEXT)
        return self.plan.longest_under_refusal() if not longest and self.usage.will_not_start else longest

    @cached_property
    def speed(self) -> Speed | None:
        return self.plan.speed(self.workload)

    def limit(self, axis: Axis) -> int:
        return self.max_context if axis is Axis.CONTEXT else self.max_sequences

    @property
    def bytes_per_token(self) -> int:
        """The average over this workload: sliding layers make later tokens cheaper than early ones."""
        return round(self.kv_bytes / self.workload.tokens)

    @cached_property
    def facts(self) -> list[Fact]:
        return self.plan.facts(self.workload)

    @property
    def unverified(self) -> list[str]:
        plan, workload = self.plan, self.workload
        return [*plan.unverified, *plan.doubts_on(workload), *plan.sharing.doubts(workload), *self._doubts]

    @cached_property
    def remarks(self) -> list[str]:
        model = self.model
        remarks = [*self.plan.remarks, *self.plan.remarks_on(self.workload, self.max_sequences)]
        if not model.store_counts:
            remarks.append("This model generates nothing token by token, so it keeps no cache.")
        elif self.workload.prefix_tokens:
            remarks.append(self.plan.sharing.remark(self.workload))
        beyond = self.workload.context > max(model.max_context or MAX_TOKENS, self.plan.context_limit)
        if beyond and not self.usage.will_not_start:
            remarks.append(f"The context is beyond the model’s limit of {model.max_context:,} tokens.")
        if not model.weights_bytes and self.scenario.hardware.cache_budget_bytes is None:
            remarks.append("No weights are counted: give their size for a verdict on the whole card.")
        return remarks

    @cached_property
    def context_outgrowing_weights(self) -> int | None:
        """The first context at which the cache of this batch is larger than the weights, if any."""

        def smaller(context: int) -> bool:
            usage = self.plan.usage(self.workload.with_context(context))
            return usage.total_bytes(CACHE_PARTS) <= self.model.weights_bytes

        last = largest(smaller, MAX_TOKENS)
        return last + 1 if self.model.weights_bytes and last < MAX_TOKENS else None
