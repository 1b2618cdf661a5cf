"""vLLM has a pool to size, four kinds of parallelism, and can keep weights in the host's RAM."""

from collections.abc import Iterator, Sequence
from heapq import merge

from msgspec.structs import replace

from kvgui.domain.bisection import largest_near
from kvgui.domain.generations import stores_fp8
from kvgui.domain.hardware import Gpu
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import GIB, ceil_div
from kvgui.domain.usage import HOST
from kvgui.engines.registry import engine_of, with_settings
from kvgui.engines.tactics import CLUSTER_GPUS, NODE_GPUS, Tactics, can_offload, replicated_layouts
from kvgui.engines.trial import Change, Layout, Trial
from kvgui.engines.vllm.plan import VllmPlan
from kvgui.engines.vllm.refusals import refusals
from kvgui.engines.vllm.resolved import Resolved
from kvgui.engines.vllm.settings import VllmSettings

HIGHEST_UTILIZATION_PERCENT = 96
USUAL_DRAFT_TOKENS = 3


def _settings(scenario: Scenario) -> VllmSettings:
    return scenario.settings_of(VllmSettings)


def _sequence_limit(now: Trial) -> Iterator[Change]:
    if changed := VllmTactics().for_batch(now):
        yield Change(changed, f"max-num-seqs {_settings(changed).max_num_seqs:,}", "", 0.2)


def _pinned_length(now: Trial) -> Iterator[Change]:
    if _settings(now.scenario).max_model_len:
        changed, context = with_settings(now.scenario, max_model_len=None), now.scenario.workload.context
        yield Change(changed, f"max-model-len {context:,}", f"requests beyond {context:,} tokens", 0.2)


def _pool(now: Trial) -> Iterator[Change]:
    scenario = now.scenario
    assert isinstance(now.plan, VllmPlan)
    if _is_pinned(scenario):
        yield Change(_unpinned(scenario), "Let vLLM size the cache", "all of vLLM’s share of the card", 0.2)
    elif not scenario.hardware.gpu.unified_ram_bytes:  # there, the system needs the rest
        present_percent = round(100 * now.plan.config.utilization)
        for percent in range(present_percent + 1, HIGHEST_UTILIZATION_PERCENT + 1):
            raised = with_settings(scenario, gpu_memory_utilization=percent / 100)
            yield Change(raised, f"Memory utilization {percent / 100}", "room for other programs", 0.6)


def _host_cache(now: Trial) -> Iterator[Change]:
    if _settings(now.scenario).kv_offloading_size and now.usage.tightest.kind == HOST:
        changed = with_settings(now.scenario, kv_offloading_size=0.0)
        yield Change(changed, "No cache in the host’s RAM", "the reuse of older prefixes", 0.5)


def _offloading(now: Trial) -> Iterator[Change]:
    scenario, hardware = replace(now.scenario, measured=None), now.scenario.hardware
    if not can_offload(hardware):
        return

    def offloaded(gib: int) -> Scenario:
        return with_settings(scenario, cpu_offload_gb=float(gib))

    most_gib = hardware.host_bytes // hardware.count // GIB
    guess = int(_settings(scenario).cpu_offload_gb + now.fullest.shortfall_bytes / GIB)
    gib = 1 + largest_near(lambda gib: not Trial(offloaded(gib)).safe, most_gib, guess)
    if _settings(scenario).cpu_offload_gb < gib <= most_gib:
        title = f"Offload {gib} GiB per GPU to RAM" if hardware.count > 1 else f"Offload {gib} GiB to RAM"
        yield Change(offloaded(gib), title, "", 6.0, slows=True)


class VllmTactics(Tactics):
    most_gpus = CLUSTER_GPUS
    smaller_cards_need_no_less = True
    tunings = (_sequence_limit, _pinned_length, _host_cache)
    searches = (_pool, _offloading)
    offloads = True

    def cache_precisions(self, gpu: Gpu) -> Sequence[str]:
        return ["fp16", "fp8"] if stores_fp8(gpu) else ["fp16"]

    def layouts(self, scenario: Scenario, model: Model, most_gpus: int) -> Iterator[Layout]:
        """Of layouts with as many GPUs, one without replicas comes first."""
        whole, replicated = (
            self._split_layouts(scenario, model, most_gpus),
            replicated_layouts(scenario, model, most_gpus),
        )
        return merge(whole, replicated, key=lambda layout: layout.count)

    def _split_layouts(self, scenario: Scenario, model: Model, most_gpus: int) -> Iterator[Layout]:
        """Tensor parallel within a node, then pipeline stages; wider than a node only without stages."""
        release = engine_of(scenario).followed_release(scenario)

        def starts(layout: Layout) -> bool:
            candidate = with_settings(self.laid_out(scenario, layout), max_num_seqs=1)
            return next(refusals(Resolved(candidate, model, release)), None) is None

        def variants(tensor: int) -> list[Layout]:
            if tensor > most_gpus or model.query_heads % tensor or not starts(Layout(tensor)):
                return []
            shared = (Layout(tensor, context=size) for size in range(tensor, 1, -1) if tensor % size == 0)
            most_shared = next(filter(starts, shared), None)
            return [Layout(tensor), most_shared] if most_shared else [Layout(tensor)]

        widest = [Layout()]
        for tensor in range(1, NODE_GPUS + 1):
            yield from (found := variants(tensor))
            widest = found or widest
        if starts(replace(widest[0], stages=2)):
            for stages in range(2, min(most_gpus // widest[0].tensor, CLUSTER_GPUS // NODE_GPUS) + 1):
                yield from (replace(layout, stages=stages) for layout in widest)
        else:
            for tensor in range(2 * NODE_GPUS, most_gpus + 1, NODE_GPUS):
                yield from variants(tensor)

    def laid_out(self, scenario: Scenario, layout: Layout) -> Scenario:
        return with_settings(
            super().laid_out(scenario, layout),
            pipeline_parallel_size=layout.stages,
            decode_context_parallel_size=layout.context,
            data_parallel_size=layout.replicas * layout.copies,
        )

    def replicated(self, layout: Layout, times: int) -> Layout | None:
        return replace(layout, replicas=times)

    def layout_name(self, layout: Layout) -> str:
        sizes = {"TP": layout.tensor, "PP": layout.stages, "DP": layout.replicas * layout.copies}
        grid = " × ".join(f"{name} {size}" for name, size in sizes.items() if size > 1)
        return f"{grid}, DCP {layout.context}" if layout.context > 1 else grid

    def for_batch(self, trial: Trial) -> Scenario | None:
        assert isinstance(trial.plan, VllmPlan)
        config = trial.plan.config
        sequences = ceil_div(trial.scenario.workload.batch, config.replicas)
        if sequences == config.max_sequences:
            return None
        step = {"max_num_batched_tokens": sequences} if sequences > config.step_tokens else {}
        return with_settings(trial.scenario, max_num_seqs=sequences, **step)

    def batch_limit_words(self, before: Scenario, after: Scenario) -> str:
        sequences = _settings(after).max_num_seqs
        return "" if sequences == _settings(before).max_num_seqs else f"max-num-seqs {sequences:,}"

    def with_longest(self, scenario: Scenario, tokens: int) -> Scenario:
        """The context sets the longest request, unless `--max-model-len` does."""
        if not _settings(scenario).max_model_len:
            return super().with_longest(scenario, tokens)
        scenario = with_settings(scenario, max_model_len=tokens)
        return super().with_longest(scenario, min(tokens, scenario.workload.context))

    def longest(self, scenario: Scenario) -> int:
        return _settings(scenario).max_model_len or scenario.workload.context

    def with_draft(self, scenario: Scenario, draft: Model | None) -> Scenario:
        tokens = (_settings(scenario).draft_tokens or USUAL_DRAFT_TOKENS) if draft else 0
        return with_settings(super().with_draft(scenario, draft), draft_tokens=tokens, draft_by_ngram=False)

    def offloaded(self, scenario: Scenario) -> Scenario | None:
        return next((change.scenario for change in _offloading(Trial(scenario))), None)

    def offloading_words(self, trial: Trial) -> str:
        gib = _settings(trial.scenario).cpu_offload_gb * trial.scenario.hardware.count
        return f"{gib:g} GiB" if gib else ""

    def unfitted(self, scenario: Scenario) -> tuple[Scenario, dict[str, object]]:
        bare, found = super().unfitted(with_settings(_unpinned(scenario), cpu_offload_gb=0.0))
        own = {"pinned cache size": _is_pinned(scenario), "offloading": _settings(scenario).cpu_offload_gb}
        return bare, found | own


def _is_pinned(scenario: Scenario) -> bool:
    return bool(_settings(scenario).kv_cache_memory_bytes or _settings(scenario).num_gpu_blocks_override)


def _unpinned(scenario: Scenario) -> Scenario:
    return with_settings(scenario, kv_cache_memory_bytes=None, num_gpu_blocks_override=None)
