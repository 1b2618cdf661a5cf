"""How many blocks a request holds at each point of its life."""

from kvgui.domain.units import ceil_div
from kvgui.engines.vllm.pages import WINDOWS, Retention
from kvgui.engines.vllm.plan import VllmPlan


class Layout:
    """The full-attention groups, whose blocks can be cached and shared, are kept apart from the rest."""

    def __init__(self, plan: VllmPlan) -> None:
        self._config = config = plan.config
        full = {demand: count for demand, count in plan.groups.items() if demand.retention is Retention.FULL}
        first = next(iter(full), None)
        spread = config.settings.decode_context_parallel_size
        self.full_groups = full[first] if first else 0
        self.block_tokens = first.block_tokens * spread if first else plan.context_limit
        self.others = [(demand, count) for demand, count in plan.groups.items() if demand != first]
        self._longest_tokens = plan.context_limit

    def other_blocks(self, tokens: int, processed: int) -> int:
        """With `tokens` scheduled, of which `processed` are through the model."""
        total = 0
        for demand, count in self.others:
            size, retention = demand.block_tokens, demand.retention
            if retention is Retention.SLIDING:
                blocks = -(-tokens // size) - max(0, processed - demand.window + 1) // size
            elif retention is Retention.CHUNKED:
                blocks = -(-tokens // size) - processed // demand.window * demand.window // size
            elif retention is Retention.STATE and self._config.prefix_caching:
                moving_on = 0 < ceil_div(processed, size) < ceil_div(tokens, size)
                blocks = 1 + moving_on + self._config.settings.draft_tokens
            else:
                blocks = demand.held(tokens, self._config)
            total += count * blocks
        return total

    def other_blocks_to_admit(self, tokens: int, cached_tokens: int) -> int:
        """A request enters only if all of its present tokens would fit, as far as a layer keeps them."""
        if not any(demand.retention in WINDOWS for demand, _ in self.others):
            return self.other_blocks(tokens, cached_tokens)
        return sum(
            count
            * min(ceil_div(tokens, demand.block_tokens), demand.reserved(self._longest_tokens, self._config))
            if demand.retention in WINDOWS
            else count * demand.held(tokens, self._config)
            for demand, count in self.others
        )

    def quiet_steps(self, computed: int, lag: int) -> int:
        """Decode steps that can pass, from one that finds `computed` tokens, before its blocks change."""
        steps = -computed % self.block_tokens
        for demand, _ in self.others:
            size, processed = demand.block_tokens, computed - lag
            steps = min(steps, -computed % size)
            if demand.retention is Retention.SLIDING:
                dropped = processed - demand.window + 1
                steps = min(steps, -dropped % size if dropped > 0 else size - dropped)
            elif demand.retention is Retention.CHUNKED:
                steps = min(steps, -processed % demand.window)
            elif demand.retention is Retention.STATE:
                steps = min(steps, (1 - processed) % size)
        return steps
