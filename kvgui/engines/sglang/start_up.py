"""The pools that SGLang starts with, and what keeps it from starting within the range of the estimates."""

from collections.abc import Callable

from msgspec.structs import replace

from kvgui.domain.units import GIB, Units
from kvgui.domain.usage import StartInDoubt, Term
from kvgui.engines.sglang.budget import rest_gib
from kvgui.engines.sglang.free_memory import FreeMemory
from kvgui.engines.sglang.pools import Pools, Stage, pools_bytes, pools_of, table_bytes, unbudgeted_bytes
from kvgui.engines.sglang.refusals import refusals
from kvgui.engines.sglang.resolved import Resolved

_size = Units.BINARY.size


class StartUp:
    def __init__(
        self,
        config: Resolved,
        stages: list[Stage],
        free: list[FreeMemory],
        share: float,
        budget_bytes: int | None,
    ) -> None:
        """`budget_bytes` is the user's own figure for the pools, in place of the readings."""
        self._config, self._stages, self._free = config, stages, free
        self._share, self._budget_bytes = share, budget_bytes
        # With the estimates at the top of their range, as they are, and at the bottom.
        least = self._pools(lambda term: term.above_bytes)
        self.pools = likely = self._pools(lambda term: 0)
        most = self._pools(lambda term: -term.below_bytes)
        self.is_pinned = least == most and not least.problem
        self.refusal = next(refusals(config), None)
        problems = [pools.problem for pools in (likely, least, most) if pools.problem]
        self.will_not_start = (
            self.refusal or (likely.problem if least.problem and most.problem else "") or None
        )
        self.may_not_start = None
        if problems and not self.will_not_start:
            self.may_not_start = StartInDoubt(problems[0], is_likely=bool(likely.problem))

    @property
    def left_bytes(self) -> int:
        """Free on the fullest GPU once all is allocated, for activations and CUDA graphs."""
        return self._left_bytes(self.pools, [free.after_bytes for free in self._free])

    def _pools(self, error_bytes: Callable[[Term], int]) -> Pools:
        config = self._config
        if self._budget_bytes:
            return pools_of(config, self._stages, self._budget_bytes / GIB)
        before = [free.before_bytes - sum(map(error_bytes, free.taken_before)) for free in self._free]
        after = [
            free.after_bytes - sum(map(error_bytes, free.taken_before + free.loaded)) for free in self._free
        ]
        pools = pools_of(config, self._stages, rest_gib(config, self._share, min(before), min(after)))
        if pools.problem or (left_bytes := self._left_bytes(pools, after)) >= 0:
            return pools
        table = f"{_size(table_bytes(config, pools))} for {pools.requests:,} requests"
        return replace(
            pools,
            problem=f"The card is {_size(-left_bytes)} short: outside its share, SGLang takes a table of "
            f"{table} of {config.context:,} tokens. "
            "Lower --context-length, --max-running-requests or --mem-fraction-static.",
        )

    def _left_bytes(self, pools: Pools, after: list[int]) -> int:
        return min(
            after_bytes - pools_bytes(stage, pools) - unbudgeted_bytes(self._config, stage, pools)
            for stage, after_bytes in zip(self._stages, after, strict=True)
        )
