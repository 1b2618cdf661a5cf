"""The budget of each GPU, the pool that is left, and what a workload takes from it."""

from bisect import bisect_left
from collections.abc import Iterator
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.measured import MeasuredCard
from kvgui.domain.model import PLAIN_PRECISIONS, Grade, Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import GIB, Units, ceil_div, counted
from kvgui.domain.usage import GPU, Device, Fact, Term, Usage
from kvgui.domain.workload import Workload
from kvgui.engines.evidence import Feature
from kvgui.engines.measured import measured_overhead, measured_weights
from kvgui.engines.plan import Plan
from kvgui.engines.protocol import Engine
from kvgui.engines.vllm.cache_types import FP8_TYPES
from kvgui.engines.vllm.evidence import EVIDENCE, features
from kvgui.engines.vllm.overhead import overhead_terms
from kvgui.engines.vllm.pages import Retention
from kvgui.engines.vllm.pool import Demand, Stage, stages
from kvgui.engines.vllm.quirks import QUIRKS, Quirk
from kvgui.engines.vllm.refusals import doubts, refusals
from kvgui.engines.vllm.resolved import BEFORE_AMPERE, Resolved
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.engines.vllm.sharding import shard, unloaded_roles

_NULL_BLOCK = "null block"
_size = Units.BINARY.size


class _Card(Struct, frozen=True):
    stage: Stage
    weights: Term
    overhead: list[Term]
    available_bytes: int  # for the cache

    @property
    def overhead_bytes(self) -> int:
        return sum([term.size_bytes for term in self.overhead])

    @property
    def fixed_bytes(self) -> int:
        return self.weights.size_bytes + self.overhead_bytes


class VllmPlan(Plan):
    evidence = EVIDENCE

    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.config = config = Resolved(scenario, self.model)
        self.cache, self.tensor_gpus = config.cache.format, config.tensor_gpus
        self.doubts += doubts(config)
        self.share_bytes = ceil(self.hardware.card_bytes * config.settings.gpu_memory_utilization)
        self.cards = [
            self._card(stage, self.measured_card(rank)) for rank, stage in enumerate(stages(config))
        ]
        self.groups = self.cards[0].stage.groups
        self.block_bytes = max(card.stage.block_bytes for card in self.cards)
        self.available_bytes = min(card.available_bytes for card in self.cards)
        pools = (
            card.available_bytes // card.stage.block_bytes for card in self.cards if card.stage.block_bytes
        )
        self.num_blocks = max(0, min(pools, default=0))
        self.sequence_limit = config.max_sequences * config.replicas
        self.context_limit = min(self.context_limit, config.settings.max_model_len or self.context_limit)
        self._refusal = next(refusals(config), None) or self._memory_refusal()
        self._state_refusal = self._too_few_states()
        if config.fp8 and scenario.cache_precision not in FP8_TYPES:
            self.remarks.append("vLLM keeps this model’s cache in FP8 without being asked.")

    def loaded_precision(self, model: Model) -> str:
        """A float32 checkpoint runs in 16 bits. A card without bfloat16 takes what the family can run in."""
        if asked := PLAIN_PRECISIONS.get(self.scenario.settings_of(VllmSettings).dtype):
            return asked
        if model.precision == "fp16" or self.scenario.weight_precision == "fp32":
            return model.precision
        if self.hardware.gpu.architecture not in BEFORE_AMPERE:
            return "bf16"
        return "fp32" if QUIRKS.get(model.family, Quirk()).no_float16 else "fp16"

    def features(self) -> Iterator[Feature]:
        confirmed = self.measured is not None and self.measured.confirmed_cache == self.config.cache_name
        yield from super().features()
        yield from features(self.config, confirmed_by_log=confirmed)

    def allocate(self, workload: Workload) -> Usage:
        config, share = self.config, self._share(workload)
        needs = [(demand, count, *demand.needed(share, config)) for demand, count in self.groups.items()]
        gpus = config.tensor_gpus * config.replicas
        devices = [
            Device(
                GPU,
                card.fixed_bytes + card.available_bytes,
                [card.weights, *card.overhead, *_cache_terms(card.stage, needs, self.rule_grade)],
                rank * gpus,
                gpus,
            )
            for rank, card in enumerate(self.cards)
        ]
        return Usage(
            devices,
            self._refusal or self._length_refusal(workload) or self._state_refusal,
            self._held_back(workload),
        )

    def counts_as_cache(self, term: Term) -> bool:
        return term.part in CACHE_PARTS or term.key == _NULL_BLOCK

    def facts(self, workload: Workload) -> list[Fact]:
        available = Fact("kv_available_bytes", "Available KV cache memory", self.available_bytes, "Per GPU.")
        if not self.groups or self._refusal:
            return [available]
        share, block_bytes = self._share(workload), self.block_bytes
        pool_bytes = self.num_blocks * block_bytes
        needed_bytes = block_bytes * sum(
            n * sum(d.needed(share, self.config)) for d, n in self.groups.items()
        )
        sizes = [d.block_tokens for d in self.groups if d.retention not in (Retention.RING, Retention.STATE)]
        return [
            Fact("preallocated_bytes", "Preallocated", pool_bytes, "Per GPU, whatever the load."),
            Fact("needed_bytes", "Needed by this workload", needed_bytes, "Per GPU."),
            available,
            Fact("block_size", "Block size", min(sizes, default=self.model_len(workload)), "In tokens."),
            Fact("num_blocks", "Blocks", self.num_blocks),
            Fact("kv_capacity_tokens", "KV cache size", self.capacity_tokens(workload), "In tokens."),
            Fact(
                "max_concurrency",
                "Maximum concurrency",
                self.concurrency(workload),
                "At the longest request.",
            ),
        ]

    def log_lines(self, workload: Workload) -> list[str]:
        if not self.groups or self.allocate(workload).will_not_start:
            return []
        return [
            f"GPU KV cache size: {self.capacity_tokens(workload):,} tokens, Maximum concurrency for "
            f"{self.model_len(workload):,} tokens per request: {self.concurrency(workload):.2f}x"
        ]

    def remarks_on(self, workload: Workload, max_sequences: int) -> list[str]:
        running = max_sequences // self.config.replicas
        if not self.groups or workload.context < self.model_len(workload) or len(workload.lengths) > 1:
            return []
        if running < 1.1 * (logged := self.concurrency(workload)) + 1:
            return []
        return [
            f"The log will say {logged:.2f}×, but {running:,} really run: it charges every request "
            "for the tokens in flight, which they share."
        ]

    def concurrency(self, workload: Workload) -> float:
        return self.num_blocks / self.blocks_per_request(self.model_len(workload))

    def blocks_per_request(self, tokens: int) -> int:
        return sum([count * demand.reserved(tokens, self.config) for demand, count in self.groups.items()])

    def longest_request(self) -> int:
        """What `--max-model-len -1` settles on."""
        lengths = range(1, self.context_limit + 1)
        return bisect_left(
            lengths, True, key=lambda tokens: self.blocks_per_request(tokens) >= self.num_blocks
        )

    def capacity_tokens(self, workload: Workload) -> int:
        """In floating point, as vLLM has it: exact arithmetic is sometimes one token more."""
        return int(self.concurrency(workload) * self.model_len(workload))

    def model_len(self, workload: Workload) -> int:
        return self.config.settings.max_model_len or workload.context

    def _share(self, workload: Workload) -> Workload:
        """The part of the workload that falls to one replica."""
        replicas = self.config.replicas
        return workload if replicas == 1 else workload.with_batch(ceil_div(workload.batch, replicas))

    def _card(self, stage: Stage, measured: MeasuredCard) -> _Card:
        settings = self.config.settings
        overhead = measured_overhead(measured, "Overhead", overhead_terms(self.config, len(stage.layers)))
        weights = measured_weights(measured, self._weights(stage))
        fixed = [weights, *overhead]
        fixed_bytes = sum(term.size_bytes for term in fixed)
        pinned_bytes = self.hardware.cache_budget_bytes or settings.kv_cache_memory_bytes
        if settings.num_gpu_blocks_override:
            pinned_bytes = settings.num_gpu_blocks_override * stage.block_bytes
        if pinned_bytes is None:
            return _Card(stage, weights, overhead, self.share_bytes - fixed_bytes)
        if fixed_bytes + sum(term.above_bytes for term in fixed) + pinned_bytes <= self.hardware.card_bytes:
            # Their errors cannot move a pinned pool.
            weights, *overhead = [replace(term, below_bytes=0, above_bytes=0) for term in fixed]
        return _Card(stage, weights, overhead, pinned_bytes)

    def _weights(self, stage: Stage) -> Term:
        config, part = self.config, shard(self.config, stage.layers)
        offloaded_bytes = min(int(config.settings.cpu_offload_gb * GIB), part.split_bytes)

        def working() -> str:
            text = self.weights_working(unloaded_roles(config))
            if config.gpus > 1:
                text += f"; this GPU has {part.split_bytes:,} B split + {part.whole_bytes:,} B whole"
            return text + (f" − {offloaded_bytes:,} B offloaded" if offloaded_bytes else "")

        size_bytes = part.split_bytes + part.whole_bytes - offloaded_bytes
        return self.weights_term(size_bytes, working, as_stored=False)  # it pads, repacks and splits them

    def _memory_refusal(self) -> str | None:
        card_bytes = self.hardware.card_bytes
        for card in self.cards if self.hardware.cache_budget_bytes is None else ():
            fixed, cache = _size(card.fixed_bytes), _size(card.available_bytes)
            if card.available_bytes <= 0:
                budget = _size(card.fixed_bytes + card.available_bytes)
                return f"Weights and runtime take {fixed} per GPU, more than vLLM’s share of {budget}."
            if card.fixed_bytes + card.available_bytes > card_bytes:
                return f"A cache of {cache} does not fit beside {fixed} of weights and runtime."
        return None

    def _too_few_states(self) -> str | None:
        config = self.config
        if (
            config.recurrent
            and not config.settings.enforce_eager
            and 1 < self.num_blocks < config.max_sequences
        ):
            return (
                f"Each running request needs a block for its state, but there are {self.num_blocks:,} blocks "
                f"for {config.max_sequences:,} requests; lower --max-num-seqs."
            )
        return None

    def _length_refusal(self, workload: Workload) -> str | None:
        tokens, limit = self.model_len(workload), self.model.max_context
        if limit and tokens > limit:
            return f"{tokens:,} tokens is more than the model’s limit of {limit:,}."
        if self.groups and (blocks := self.blocks_per_request(tokens)) >= self.num_blocks:
            needed = _size((blocks + 1) * self.block_bytes)
            available = _size(self.available_bytes)
            return f"One request of {tokens:,} tokens needs {needed} of cache; {available} is available."
        return None

    def _held_back(self, workload: Workload) -> str | None:
        if workload.context > self.model_len(workload):
            return f"Requests longer than --max-model-len, {self.model_len(workload):,} tokens, are rejected."
        if workload.batch > self.sequence_limit:
            return f"Only {self.sequence_limit:,} requests run at once; raise --max-num-seqs."
        return None


def _cache_terms(stage: Stage, needs: list[tuple[Demand, int, int, int]], grade: Grade) -> list[Term]:
    terms = [
        _blocks_term(part, part_bytes, demand, *blocks)
        for demand, *blocks in needs
        for part, part_bytes in stage.parts[demand].items()
    ]
    null_block = Term(
        Part.RUNTIME,
        "Block that is never handed out",
        stage.block_bytes,
        lambda: "vLLM keeps one for padding",
        grade,
        key=_NULL_BLOCK,
    )
    return [null_block, *terms] if needs else []


def _blocks_term(part: Part, part_bytes: int, demand: Demand, groups: int, held: int, in_flight: int) -> Term:
    def working() -> str:
        blocks = f"({held:,} held + {in_flight:,} in flight)" if in_flight else f"{held:,}"
        size = "" if demand.retention is Retention.STATE else f" of {demand.block_tokens:,} tokens"
        return f"{counted(groups, 'group')} × {blocks} blocks{size} × {part_bytes:,} B"

    return Term(part, part.value, groups * (held + in_flight) * part_bytes, working, Grade.EXACT)
