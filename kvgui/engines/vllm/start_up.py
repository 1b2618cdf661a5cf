"""What keeps vLLM from starting, for certain or within the range of the estimates."""

from collections.abc import Callable

from msgspec import Struct

from kvgui.domain.hardware import Hardware
from kvgui.domain.units import Units
from kvgui.domain.usage import StartInDoubt, Term
from kvgui.engines.protocol import release_number
from kvgui.engines.vllm.length import length_limit, yarn_leaves_limit
from kvgui.engines.vllm.pool import Stage
from kvgui.engines.vllm.refusals import refusals
from kvgui.engines.vllm.releases import SINCE, Rule
from kvgui.engines.vllm.resolved import Resolved

_OBSTACLES_NAMED = 2
_YARN_HINT = (
    f"Since vLLM {SINCE[Rule.YARN_KEEPS_LIMIT]}, YaRN does not raise it: "
    "override max_position_embeddings too."
)
_size = Units.BINARY.size


class Card(Struct, frozen=True):
    """One GPU of a pipeline stage."""

    stage: Stage
    weights: Term
    additions: list[Term]  # a draft model, and slots for adapters
    overhead: list[Term]
    offloaded_bytes: int
    available_bytes: int  # for the cache

    @property
    def overhead_bytes(self) -> int:
        return sum([term.size_bytes for term in self.overhead])

    @property
    def fixed_bytes(self) -> int:
        return sum([term.size_bytes for term in self.fixed])

    @property
    def fixed(self) -> list[Term]:
        return [self.weights, *self.additions, *self.overhead]


class _Pool(Struct, frozen=True):
    blocks: int
    size_bytes: int
    problem: str  # why there can be no such pool


class StartUp:
    """Its questions take the longest request, in tokens and in blocks."""

    def __init__(self, config: Resolved, hardware: Hardware, cards: list[Card], share_bytes: int) -> None:
        self._config, self._hardware, self._cards, self._share_bytes = config, hardware, cards, share_bytes
        self._block_bytes = max(card.stage.block_bytes for card in cards)
        self.refusal = next(refusals(config), None)
        self.length_limit = length_limit(config)
        self.spare_blocks = int(Rule.NULL_BLOCK_IS_KEPT in config.rules)  # beside the longest request
        self._needs_states = (
            Rule.STATES_LIMIT_REQUESTS in config.rules
            and config.recurrent
            and not config.settings.enforce_eager
        )
        # These releases try a request on the first group alone, so they may start where all would not fit.
        self._tests_one_group = cards[0].stage.groups.total() > 1 and (0, 14) <= release_number(
            config.release
        ) <= (0, 18)
        # With weights and overhead at the top of their range, as estimated, and at the bottom.
        self._least = self._pool(lambda term: term.above_bytes)
        self._likely = self._pool(lambda term: 0)
        self._most = self._pool(lambda term: -term.below_bytes)

    def will_not_start(self, tokens: int, request_blocks: int) -> str | None:
        certain = self._obstacles(tokens, 0 if self._tests_one_group else request_blocks, self._most)
        if not certain:
            return None
        probable = self._obstacles(tokens, request_blocks, self._likely)
        return " Also: ".join((probable or certain)[:_OBSTACLES_NAMED])

    def is_overstated(self, tokens: int, request_blocks: int) -> bool:
        """Whether some obstacle would go away with the estimates at the bottom of their range."""
        probable, certain = (
            self._obstacles(tokens, request_blocks, pool) for pool in (self._likely, self._most)
        )
        return len(probable) > len(certain)

    def may_not_start(self, tokens: int, request_blocks: int) -> StartInDoubt | None:
        possible = self._obstacles(tokens, request_blocks, self._least)
        if not possible:
            return None
        probable = self._obstacles(tokens, request_blocks, self._likely)
        return StartInDoubt(next(iter(probable or possible)), bool(probable))

    def _pool(self, error_bytes: Callable[[Term], int]) -> _Pool:
        settings, card_bytes = self._config.settings, self._hardware.card_bytes
        pinned = settings.kv_cache_memory_bytes or settings.num_gpu_blocks_override
        pools = []
        for card in self._cards:
            extra_bytes = 0 if self._hardware.cache_budget_bytes else sum(map(error_bytes, card.fixed))
            fixed_bytes = card.fixed_bytes + extra_bytes
            size_bytes = card.available_bytes if pinned else card.available_bytes - extra_bytes
            blocks = max(0, size_bytes // card.stage.block_bytes) if card.stage.block_bytes else 0
            problem = ""
            if size_bytes <= 0:
                fixed, share = _size(fixed_bytes), _size(self._share_bytes)
                problem = f"Weights and runtime take {fixed} per GPU, more than vLLM’s share of {share}."
            elif not self._hardware.cache_budget_bytes and fixed_bytes + size_bytes > card_bytes:
                fixed = _size(fixed_bytes)
                problem = (
                    f"A cache of {_size(size_bytes)} does not fit beside {fixed} of weights and runtime."
                )
            if problem or card.stage.block_bytes:
                pools.append(_Pool(blocks, size_bytes, problem))
        return min(pools, key=lambda pool: (not pool.problem, pool.blocks), default=_Pool(0, 0, ""))

    def _obstacles(self, tokens: int, request_blocks: int, pool: _Pool) -> list[str]:
        """Why vLLM would not start with this pool, in the order in which it finds out."""
        found = [self.refusal] if self.refusal else []
        if (limit := self.length_limit) and tokens > limit:
            hint = f" {_YARN_HINT}" if yarn_leaves_limit(self._config) else ""
            found.append(f"{tokens:,} tokens is more than the model’s limit of {limit:,}.{hint}")
        if self.refusal:  # a refused layout has no meaningful pool
            return found
        if pool.problem:
            return [*found, pool.problem]
        if request_blocks and (blocks := request_blocks + self.spare_blocks) > pool.blocks:
            needed, available = _size(blocks * self._block_bytes), _size(pool.size_bytes)
            found.append(
                f"One request of {tokens:,} tokens needs {needed} of cache; {available} is available."
            )
        if self._needs_states and 1 < pool.blocks < self._config.max_sequences:
            found.append(
                f"Each running request needs a block for its state, but there are {pool.blocks:,} blocks "
                f"for {self._config.max_sequences:,} requests; lower --max-num-seqs."
            )
        return found
