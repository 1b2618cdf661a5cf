"""The budget of each GPU, the pool that is left, and what a workload takes from it."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from math import ceil

from msgspec.structs import replace

from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.measured import MeasuredCard
from kvgui.domain.model import PLAIN_PRECISIONS, Grade, Layer, Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import GIB, ceil_div, counted
from kvgui.domain.usage import GPU, HOST, Device, Fact, Term, Usage
from kvgui.domain.workload import Workload
from kvgui.engines.evidence import Feature
from kvgui.engines.gaps import keyed_bytes
from kvgui.engines.measured import measured_weights
from kvgui.engines.plan import Plan
from kvgui.engines.prefix import Sharing
from kvgui.engines.protocol import Engine
from kvgui.engines.sharding import Shard
from kvgui.engines.speed.route import Route
from kvgui.engines.vllm.additions import LORA_KEY, additions
from kvgui.engines.vllm.cache_types import FP8_TYPES
from kvgui.engines.vllm.evidence import EVIDENCE, features
from kvgui.engines.vllm.offloading import HostCache, offloaded_weights
from kvgui.engines.vllm.overhead import overhead_remarks, overhead_terms
from kvgui.engines.vllm.pages import Retention
from kvgui.engines.vllm.pool import Demand, Stage, sharing_of, stages
from kvgui.engines.vllm.quirks import QUIRKS, Quirk
from kvgui.engines.vllm.refusals import doubts
from kvgui.engines.vllm.releases import Rule
from kvgui.engines.vllm.resolved import BEFORE_AMPERE, Resolved
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.engines.vllm.sharding import shard, unloaded_roles
from kvgui.engines.vllm.speed import route_of
from kvgui.engines.vllm.start_up import Card, StartUp

_NULL_BLOCK = "null block"


class VllmPlan(Plan):
    evidence = EVIDENCE

    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.config = config = Resolved(scenario, self.model, self.release)
        self.cache, self.tensor_gpus = config.cache.format, config.tensor_gpus
        self.doubts += doubts(config)
        self.share_bytes = ceil(self.hardware.card_bytes * config.utilization)
        # Stages that are alike share these.
        self._overheads: dict[tuple[int, MeasuredCard], list[Term]] = {}
        self._shards: dict[tuple[tuple[Layer, ...], bool, bool], Shard] = {}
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
        self.host_cache = HostCache(config, self.block_bytes, self.groups)
        self._host_terms = self._on_the_host()
        self._start = StartUp(config, self.hardware, self.cards, self.share_bytes)
        self.context_limit = min(
            self._start.length_limit or MAX_TOKENS, config.settings.max_model_len or MAX_TOKENS
        )
        if not (self.hardware.cache_budget_bytes or self.measured):
            self.remarks += overhead_remarks(
                config, len(self.cards[0].stage.layers), self.hardware.card_bytes
            )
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
        config, needs = self.config, self._needs(workload)
        gpus = config.tensor_gpus * config.replicas
        devices = [
            Device(
                GPU,
                card.fixed_bytes + card.available_bytes,
                [*card.fixed, *_cache_terms(card.stage, needs, self.rule_grade)],
                rank * gpus,
                gpus,
            )
            for rank, card in enumerate(self.cards)
        ]
        if self._host_terms:
            devices.append(self._host(devices))
        tokens = self.model_len(workload)
        blocks = self.blocks_per_request(tokens)
        if reason := self._start.will_not_start(tokens, blocks):
            return Usage(devices, reason)
        doubt = self._start.may_not_start(tokens, blocks)
        return Usage(devices, held_back=self._held_back(workload), may_not_start=doubt)

    @cached_property
    def fixed_route(self) -> Route | None:
        return route_of(self.config, self.hardware, sum(card.offloaded_bytes for card in self.cards))

    @cached_property
    def sharing(self) -> Sharing:
        return sharing_of(self.config, self.groups)

    def doubts_on(self, workload: Workload) -> list[str]:
        tokens = self.model_len(workload)
        request = tokens, self.blocks_per_request(tokens)
        if self._start.will_not_start(*request) and self._start.is_overstated(*request):
            return [
                "One of the reasons lies within the range of the estimated overhead; a log would settle it."
            ]
        return []

    def counts_as_cache(self, term: Term) -> bool:
        return term.part in CACHE_PARTS or term.key == _NULL_BLOCK

    def facts(self, workload: Workload) -> list[Fact]:
        available = Fact("kv_available_bytes", "Available KV cache memory", self.available_bytes, "Per GPU.")
        extras = []
        if lora_bytes := max(keyed_bytes(card.additions, LORA_KEY) for card in self.cards):
            extras.append(Fact("lora_bytes", "Slots for adapters", lora_bytes, "Per GPU."))
        if not self.groups or self._start.refusal or self.available_bytes <= 0:
            return [available, *extras]
        if self.host_cache.blocks:
            tokens = self.host_cache.tokens(self.model_len(workload))
            extras.append(Fact("host_cache_tokens", "Cache in the host’s RAM", tokens, "In tokens."))
        block_bytes = self.block_bytes
        pool_bytes = self.num_blocks * block_bytes
        needed_bytes = block_bytes * sum(
            groups * (held + in_flight) for _, groups, held, in_flight in self._needs(workload)
        )
        return [
            Fact("preallocated_bytes", "Preallocated", pool_bytes, "Per GPU, whatever the load."),
            Fact("needed_bytes", "Needed by this workload", needed_bytes, "Per GPU."),
            available,
            Fact("block_size", "Block size", self._block_tokens(workload), "In tokens."),
            Fact("num_blocks", "Blocks", self.num_blocks),
            Fact("kv_capacity_tokens", "KV cache size", self.capacity_tokens(workload), "In tokens."),
            Fact(
                "max_concurrency",
                "Maximum concurrency",
                self.concurrency(workload),
                "At the longest request.",
            ),
            *extras,
        ]

    def log_lines(self, workload: Workload) -> list[str]:
        if not self.groups or self.allocate(workload).will_not_start:
            return []
        lines = [
            f"GPU KV cache size: {self.capacity_tokens(workload):,} tokens",
            f"Maximum concurrency for {self.model_len(workload):,} tokens per request: "
            f"{self.concurrency(workload):.2f}x",
        ]
        return [", ".join(lines)] if Rule.ONE_LOG_LINE in self.config.rules else lines

    def remarks_on(self, workload: Workload, max_sequences: int) -> list[str]:
        running = max_sequences // self.config.replicas
        if not self.groups or workload.context < self.model_len(workload) or len(workload.lengths) > 1:
            return []
        if running < 1.1 * (logged := self.concurrency(workload)) + 1:
            return []
        shared = "the tokens in flight"
        if self.sharing.saved_tokens(workload.with_batch(running)):
            shared = "the prefix"
        return [
            f"The log will say {logged:.2f}×, but {running:,} really run: it charges every request "
            f"for {shared}, which they share."
        ]

    def concurrency(self, workload: Workload) -> float:
        return self.num_blocks / self.blocks_per_request(self.model_len(workload))

    def blocks_per_request(self, tokens: int) -> int:
        return sum([count * demand.reserved(tokens, self.config) for demand, count in self.groups.items()])

    def longest_request(self) -> int:
        """What `--max-model-len -1` settles on."""
        lengths = range(1, self.context_limit + 1)
        return bisect_left(
            lengths,
            True,
            key=lambda tokens: self.blocks_per_request(tokens) + self._start.spare_blocks > self.num_blocks,
        )

    def capacity_tokens(self, workload: Workload) -> int:
        """In floating point, as vLLM has it: exact arithmetic is sometimes one token more."""
        if Rule.LOG_COUNTS_REQUESTS not in self.config.rules:  # it charged every group for every token
            return (
                self.num_blocks
                // self.groups.total()
                * self._block_tokens(workload)
                * self.config.settings.decode_context_parallel_size
            )
        return int(self.concurrency(workload) * self.model_len(workload))

    def longest_under_refusal(self) -> int:
        return 0 if self._start.refusal else self.longest_request()

    def _block_tokens(self, workload: Workload) -> int:
        sizes = [d.block_tokens for d in self.groups if d.retention not in (Retention.RING, Retention.STATE)]
        return min(sizes, default=self.model_len(workload))

    def model_len(self, workload: Workload) -> int:
        return self.config.settings.max_model_len or workload.context

    def _needs(self, workload: Workload) -> list[tuple[Demand, int, int, int]]:
        """Each kind of group, how many there are, and the blocks that each holds and has in flight."""
        share = self._share(workload)
        saved_tokens = self.sharing.saved_tokens(share)
        return [
            (demand, count, *demand.needed(share, self.config, saved_tokens))
            for demand, count in self.groups.items()
        ]

    def _share(self, workload: Workload) -> Workload:
        """The part of the workload that falls to one replica."""
        replicas = self.config.replicas
        return workload if replicas == 1 else workload.with_batch(ceil_div(workload.batch, replicas))

    def _card(self, stage: Stage, measured: MeasuredCard) -> Card:
        settings = self.config.settings
        overhead = self._overhead(len(stage.layers), measured)
        estimated_weights, offloaded_bytes = self._weights(stage)
        weights = measured_weights(measured, estimated_weights)
        # A log's figure for the weights has these in it.
        besides = additions(self.config, stage.layers) if measured.weights_bytes is None else []
        card = Card(stage, weights, besides, overhead, offloaded_bytes, 0)
        pinned_bytes = self.hardware.cache_budget_bytes or settings.kv_cache_memory_bytes
        if settings.num_gpu_blocks_override:
            pinned_bytes = settings.num_gpu_blocks_override * stage.block_bytes
        if pinned_bytes is None:
            return replace(card, available_bytes=self.share_bytes - card.fixed_bytes)
        card = replace(card, available_bytes=pinned_bytes)
        if (
            card.fixed_bytes + sum(term.above_bytes for term in card.fixed) + pinned_bytes
            > self.hardware.card_bytes
        ):
            return card
        # Their errors cannot move a pinned pool.
        return replace(
            card,
            weights=_certain(weights),
            additions=list(map(_certain, besides)),
            overhead=list(map(_certain, overhead)),
        )

    def _overhead(self, layers: int, measured: MeasuredCard) -> list[Term]:
        if (key := (layers, measured)) not in self._overheads:
            self._overheads[key] = overhead_terms(self.config, layers, self.hardware.card_bytes, measured)
        return self._overheads[key]

    def _shard(self, layers: range) -> Shard:
        all_layers = self.model.layers
        key = all_layers[layers.start : layers.stop], layers.start == 0, layers.stop == len(all_layers)
        if (known := self._shards.get(key)) is None:
            known = self._shards[key] = shard(self.config, layers)
        return known

    def _weights(self, stage: Stage) -> tuple[Term, int]:
        """What stays on one GPU, and the bytes that it leaves on the host."""
        config, part = self.config, self._shard(stage.layers)
        offloaded_bytes = min(int(config.settings.cpu_offload_gb * GIB), part.split_bytes)
        if config.gpu.unified_ram_bytes:
            offloaded_bytes = 0  # the host's memory is the card's own

        def working() -> str:
            text = self.weights_working(unloaded_roles(config))
            if config.gpus > 1:
                text += f"; this GPU has {part.split_bytes:,} B split + {part.whole_bytes:,} B whole"
            return text + (f" − {offloaded_bytes:,} B offloaded" if offloaded_bytes else "")

        size_bytes = part.split_bytes + part.whole_bytes - offloaded_bytes
        term = self.weights_term(size_bytes, working, as_stored=False)  # it pads, repacks and splits them
        return term, offloaded_bytes

    def _on_the_host(self) -> list[Term]:
        config = self.config
        if config.settings.cpu_offload_gb and config.gpu.unified_ram_bytes:
            self.remarks.append("The GPU shares the host’s memory, so offloading weights frees nothing.")
        terms = [self.host_cache.term()] if self.host_cache.blocks else []
        if any(card.offloaded_bytes for card in self.cards):
            ranks = range(config.tensor_gpus * config.replicas)
            terms.insert(0, offloaded_weights([card.offloaded_bytes for card in self.cards for _ in ranks]))
        return terms

    def _host(self, cards: list[Device]) -> Device:
        """In unified memory the host has only what vLLM's share leaves."""
        taken_bytes = cards[0].budget_bytes if self.config.gpu.unified_ram_bytes else 0
        return Device(HOST, max(1, self.hardware.host_bytes - taken_bytes), self._host_terms)

    def _held_back(self, workload: Workload) -> str | None:
        if workload.context > self.model_len(workload):
            return f"Requests longer than --max-model-len, {self.model_len(workload):,} tokens, are rejected."
        if workload.batch > self.sequence_limit:
            return f"Only {self.sequence_limit:,} requests run at once; raise --max-num-seqs."
        return None


def _certain(term: Term) -> Term:
    return replace(term, below_bytes=0, above_bytes=0)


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
