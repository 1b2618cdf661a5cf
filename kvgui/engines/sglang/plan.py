"""SGLang's share of each GPU, the pools in it, and what a workload takes from them."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from kvgui.domain.model import PLAIN_PRECISIONS, Grade, Model
from kvgui.domain.precision import AUTO
from kvgui.domain.quantization import requantized
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import GIB, MIB, Units, counted
from kvgui.domain.usage import GPU, Device, Fact, Term, Usage
from kvgui.domain.workload import Workload
from kvgui.engines.evidence import Feature
from kvgui.engines.plan import Plan
from kvgui.engines.prefix import Sharing
from kvgui.engines.protocol import Engine
from kvgui.engines.sglang.budget import WHOLE_PROMPT_TOKENS, media_reserve_mib, memory_share
from kvgui.engines.sglang.cells import token_bytes
from kvgui.engines.sglang.demand import Demand, demand_of, sharing_of
from kvgui.engines.sglang.doubts import doubts
from kvgui.engines.sglang.evidence import EVIDENCE, features
from kvgui.engines.sglang.free_memory import FreeMemory, free_memory
from kvgui.engines.sglang.pools import Stage, pools_bytes, stages, table_bytes
from kvgui.engines.sglang.quirks import QUIRKS, Quirk
from kvgui.engines.sglang.resolved import Resolved
from kvgui.engines.sglang.settings import SglangSettings
from kvgui.engines.sglang.speed import route_of
from kvgui.engines.sglang.start_up import StartUp
from kvgui.engines.sglang.weights import draft_terms, rotary_terms, shard, unloaded_roles
from kvgui.engines.speed.route import Route

_LEAST_TO_RUN_BYTES = GIB  # outside the pools; less than any default share leaves


class SglangPlan(Plan):
    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.config = config = Resolved(scenario, self.model, self.release)
        self.cache, self.tensor_gpus = config.cache, config.tensor_gpus
        self.evidence = EVIDENCE[self.release]
        self.doubts += doubts(config, weights_are_logged=self.measured_card(0).weights_bytes is not None)
        self.fraction, self.stages = memory_share(config), stages(config)
        self.weights = [self._weights(stage) for stage in self.stages]
        self.free = [
            free_memory(config, terms, self.measured_card(rank)) for rank, terms in enumerate(self.weights)
        ]
        self._start = StartUp(config, self.stages, self.free, self.fraction, self.hardware.cache_budget_bytes)
        self.pools = self._start.pools
        self._fixed = [self._fixed_terms(free) for free in self.free]
        self.context_limit = min(config.context, config.model_context)
        if self.pools.requests:
            self.sequence_limit = min(self.sequence_limit, self.pools.requests * self._groups)
        self.remarks += self._remarks()

    @property
    def logged_tokens(self) -> int:
        """max_total_num_tokens, which counts every GPU that shares the tokens."""
        return self.pools.tokens * self.config.settings.dcp_size

    @property
    def _groups(self) -> int:
        """Of GPUs that serve their own requests."""
        return self.config.replicas * self.config.attention_groups

    def loaded_precision(self, model: Model) -> str:
        """A float32 checkpoint runs in 16 bits."""
        if asked := PLAIN_PRECISIONS.get(self.scenario.settings_of(SglangSettings).dtype):
            return asked
        if model.precision != "fp32" or self.scenario.weight_precision == "fp32":
            return model.precision
        return "bf16" if QUIRKS.get(model.family, Quirk()).runs_in_bfloat16 else "fp16"

    def loaded_model(self) -> Model:
        model = super().loaded_model()
        converts = self.scenario.settings_of(SglangSettings).quantization == "fp8" and not model.quantization
        return requantized(model, "fp8") if converts and self.scenario.weights_bytes is None else model

    def features(self) -> Iterator[Feature]:
        yield from super().features()
        yield from features(self.config)

    def allocate(self, workload: Workload) -> Usage:
        demand = demand_of(self.config, workload, self.sharing)
        devices = [self._device(rank, demand) for rank in range(len(self.stages))]
        if reason := self._start.will_not_start:
            return Usage(devices, reason)
        return Usage(
            devices, held_back=self._held_back(workload, demand), may_not_start=self._start.may_not_start
        )

    @cached_property
    def fixed_route(self) -> Route | None:
        return route_of(self.config, self.hardware)

    @cached_property
    def sharing(self) -> Sharing:
        return sharing_of(self.config, self.stages)

    def counts_as_cache(self, term: Term) -> bool:
        return term.part in CACHE_PARTS or term.part is Part.IDLE

    def facts(self, workload: Workload) -> list[Fact]:
        config, pools = self.config, self.pools
        share = Fact(
            "mem_fraction_static",
            "Memory share",
            self.fraction,
            "Of the memory that is free at first.",
            is_share=True,
        )
        if self._start.refusal or pools.problem:
            return [share]
        each = "In each group of GPUs." if self._groups > 1 else ""
        facts = [
            Fact("max_total_num_tokens", "Tokens in the pool", self.logged_tokens, each),
            Fact("max_running_requests", "Running requests", pools.requests, each),
        ]
        if config.window is not None:
            facts.append(Fact("swa_tokens", "Tokens in the sliding pool", pools.sliding_tokens, each))
        if pools.states.slots:
            facts.append(Fact("mamba_slots", "State slots", pools.states.slots, each))
        table = Fact("request_table_bytes", "Request table", table_bytes(config, pools), "Outside the share.")
        return [*self._one_pool_facts(workload), *facts, share, table]

    def log_lines(self, workload: Workload) -> list[str]:
        config, pools = self.config, self.pools
        if self._start.refusal or pools.problem:
            return []
        lines = []
        if pools.states.slots:
            lines.append(f"Mamba Cache is allocated. max_mamba_cache_size: {pools.states.slots}")
        if config.window is not None and not config.compressed:
            sizes = f"full_layer_tokens={pools.tokens}, swa_layer_tokens={pools.sliding_tokens}"
            lines.append(f"Use sliding window memory pool. {sizes}")
        lines.append(
            f"max_total_num_tokens={self.logged_tokens}, chunked_prefill_size={config.step_tokens}, "
            f"max_prefill_tokens={max(WHOLE_PROMPT_TOKENS, config.step_tokens)}, "
            f"max_running_requests={pools.requests}, context_len={config.context}"
        )
        return lines

    def _weights(self, stage: Stage) -> list[Term]:
        config, part = self.config, shard(self.config, stage.layers)

        def working() -> str:
            text = self.weights_working(unloaded_roles(config))
            if config.tensor_gpus * config.stages > 1:
                text += f"; this GPU has {part.split_bytes:,} B split + {part.whole_bytes:,} B whole"
            return text

        own = self.weights_term(part.split_bytes + part.whole_bytes, working, as_stored=False)
        return [own, *draft_terms(config, stage.layers), *rotary_terms(config)]

    def _fixed_terms(self, free: FreeMemory) -> list[Term]:
        terms = [*free.loaded, *free.taken_before]
        if mib := media_reserve_mib(self.config):
            terms.append(
                Term(
                    Part.RUNTIME, "Room for images", mib * MIB, lambda: "set aside by SGLang", self.rule_grade
                )
            )
        if self._start.is_pinned:  # their errors cannot move the pool
            return [replace(term, below_bytes=0, above_bytes=0) for term in terms]
        return terms

    def _device(self, rank: int, demand: Demand) -> Device:
        """Only the pool of full tokens is left free: no other pool lends it what it does not use."""
        stage, fixed, pools, free = self.stages[rank], self._fixed[rank], self.pools, self.free[rank]
        gpus = self.config.tensor_gpus * self.config.replicas
        if not pools.tokens:
            share_bytes = free.card_bytes - round(free.before_bytes * (1 - self.fraction))
            return Device(GPU, max(1, share_bytes), [*fixed, *demand.terms(stage)], rank * gpus, gpus)
        budget_bytes = sum([term.size_bytes for term in fixed]) + pools_bytes(stage, pools)
        return Device(
            GPU, budget_bytes, [*fixed, *self._idle(stage, demand), *demand.terms(stage)], rank * gpus, gpus
        )

    def _idle(self, stage: Stage, demand: Demand) -> Iterator[Term]:
        pools, grade = self.pools, self.rule_grade if self._start.is_pinned else Grade.ESTIMATED

        def idle(label: str, count: int, noun: str, each_bytes: float) -> Iterator[Term]:
            def working() -> str:
                return f"{counted(count, noun)} × {each_bytes:,.0f} B"

            if count > 0 and each_bytes:
                yield Term(Part.IDLE, label, int(count * each_bytes), working, grade)

        slots = pools.states.slots + 1 - demand.requests * demand.slots_each
        yield from idle("Idle state slots", slots, "slot", stage.slot_bytes)
        tokens = pools.sliding_tokens - demand.sliding_tokens
        yield from idle("Idle sliding pool", tokens, "token", token_bytes(stage.cells, sliding=True))
        yield from idle("States for drafts", 1, "pool", pools.states.draft_bytes)
        yield from idle("Tokens waiting to be pooled", 1, "pool", stage.fixed_bytes)

    def _one_pool_facts(self, workload: Workload) -> list[Fact]:
        """With several pools, bytes needed out of bytes taken would not say whether a workload fits."""
        if self.config.window is not None or self.pools.states.slots:
            return []
        each_bytes = max(token_bytes(stage.cells) for stage in self.stages)
        pool_bytes, needed_bytes = (
            self.pools.tokens * each_bytes,
            demand_of(self.config, workload, self.sharing).tokens * each_bytes,
        )
        return [
            Fact("preallocated_bytes", "Preallocated", round(pool_bytes), "Per GPU, whatever the load."),
            Fact("needed_bytes", "Needed by this workload", round(needed_bytes), "Per GPU."),
        ]

    def _held_back(self, workload: Workload, demand: Demand) -> str | None:
        config, pools = self.config, self.pools
        if workload.context > config.context:
            limit = "--context-length" if config.settings.context_length else "the model’s limit"
            return f"Requests longer than {limit}, {config.context:,} tokens, are rejected."
        if pools.problem:
            return None
        if demand.requests > pools.requests:
            running = f"Only {counted(self.sequence_limit, 'request')} can run at once"
            if pools.states.slots and demand.requests * demand.slots_each > pools.states.slots:
                slots = f"each takes {demand.slots_each} of {counted(pools.states.slots, 'state slot')}"
                return f"{running}: {slots}. Raise --mamba-full-memory-ratio or --max-mamba-cache-size."
            return f"{running}; raise --max-running-requests."
        if demand.sliding_tokens > pools.sliding_tokens:
            return (
                f"The windows need {demand.sliding_tokens:,} tokens, and the sliding pool has "
                f"{pools.sliding_tokens:,}; raise --swa-full-tokens-ratio."
            )
        if demand.tokens > pools.tokens and not any(stage.cells for stage in self.stages):
            return f"Even without a cache only {pools.tokens:,} tokens are held; raise --max-total-tokens."
        return None

    def _remarks(self) -> Iterator[str]:
        config, start = self.config, self._start
        if config.asked_cache == AUTO and config.cache_name == "fp8":
            yield "SGLang keeps this model’s cache in FP8 without being asked."
        if start.will_not_start or self.pools.problem:
            return
        if self.logged_tokens < config.context and config.settings.context_length:
            yield f"SGLang starts, but takes no request beyond its pool of {self.logged_tokens:,} tokens."
        if not self.hardware.cache_budget_bytes and start.left_bytes < _LEAST_TO_RUN_BYTES:
            left = Units.BINARY.size(start.left_bytes)
            yield f"Only {left} is left for activations and CUDA graphs, so SGLang may run out of memory."
