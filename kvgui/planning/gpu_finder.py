"""The fewest GPUs of a kind that hold a scenario, and how the engine would spread it over them."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.hardware import Gpu, Hardware
from kvgui.domain.inputs import MAX_BYTES
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import Units, ceil_div
from kvgui.domain.usage import GPU, Verdict
from kvgui.engines import ENGINES
from kvgui.engines.vllm.plan import VllmPlan
from kvgui.engines.vllm.refusals import refusals
from kvgui.engines.vllm.resolved import Resolved
from kvgui.readers.this_computer import CPU

NODE_GPUS = 8
MACHINE_GPUS = 16  # for the engines that run on one computer
CLUSTER_GPUS = 128
_DIVISIBLE_PARTS = {Part.WEIGHTS, *CACHE_PARTS}


class Layout(Struct, frozen=True):
    tensor: int = 1  # GPUs that share each layer
    stages: int = 1  # groups of them, which take the layers in turn
    context: int = 1  # GPUs among the `tensor` that share each sequence's cache

    @property
    def count(self) -> int:
        return self.tensor * self.stages

    def words(self, scenario: Scenario) -> str:
        if self.count == 1:
            return "One GPU"
        if scenario.engine != "vllm":
            return "Split by layer" if self.stages > 1 else "Split by head"
        sizes = {"TP": self.tensor, "PP": self.stages}
        grid = " × ".join(f"{name} {size}" for name, size in sizes.items() if size > 1)
        return grid + f", DCP {self.context}" * (self.context > 1)

    def applied(self, scenario: Scenario) -> Scenario:
        scenario = replace(scenario, hardware=replace(scenario.hardware, count=self.count), measured=None)
        if scenario.engine == "vllm":
            return with_settings(
                scenario,
                pipeline_parallel_size=self.stages,
                decode_context_parallel_size=self.context,
                data_parallel_size=1,
            )
        return with_settings(scenario, tensor_split="") if scenario.engine == "llama.cpp" else scenario


class Trial:
    """A scenario put to its engine. It passes `plan_for` by, whose small cache is for the user's edits."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.plan = ENGINES[scenario.engine](scenario)
        self.usage = self.plan.usage(scenario.workload)
        self.cards = [device for device in self.usage.devices if device.kind == GPU]
        self.fullest = min(self.cards, key=lambda card: card.free_bytes)

    @property
    def safe(self) -> bool:
        """It fits even at the top of the estimate's range."""
        return self.usage.verdict is Verdict.FITS

    @property
    def divisible_bytes(self) -> int:
        """Weights and cache on all GPUs: spreading them further never makes the sum smaller."""
        return sum(card.bytes_of(_DIVISIBLE_PARTS) * card.count for card in self.cards)


class Finding(Struct, frozen=True):
    gpu: Gpu
    fewest: tuple[Layout, Trial] | None = None
    safe_count: int | None = None  # where the fewest are tight
    obstacle: str = ""  # where no number will do


def with_settings(scenario: Scenario, **changes: Any) -> Scenario:
    """Changes to the settings of the scenario's own engine."""
    field = ENGINES[scenario.engine].settings_field
    return replace(scenario, **{field: replace(getattr(scenario, field), **changes)})


def stands_alone(gpu: Gpu) -> bool:
    return bool(gpu.unified_ram_bytes) or gpu.architecture == CPU or "laptop" in gpu.name.casefold()


def with_sequences_for_batch(trial: Trial) -> Scenario | None:
    """vLLM's limit on running requests, set to what the workload needs."""
    if not isinstance(trial.plan, VllmPlan):
        return None
    scenario, config = trial.scenario, trial.plan.config
    sequences = ceil_div(scenario.workload.batch, config.replicas)
    step = {"max_num_batched_tokens": sequences} if sequences > config.step_tokens else {}
    return (
        None if sequences == config.max_sequences else with_settings(scenario, max_num_seqs=sequences, **step)
    )


def unfitted(scenario: Scenario) -> tuple[Scenario, list[str]]:
    """The scenario without what was fitted to one particular machine, and the names of those things."""
    hardware, vllm, llama_cpp = scenario.hardware, scenario.vllm, scenario.llama_cpp
    found: dict[str, object] = {
        "typed VRAM": hardware.card_bytes != hardware.gpu.memory_bytes,
        "cache-only budget": hardware.cache_budget_bytes,
        "log’s measurements": scenario.measured,
    }
    if scenario.engine == "vllm":
        found["pinned cache size"] = vllm.kv_cache_memory_bytes or vllm.num_gpu_blocks_override
        found["offloading"] = vllm.cpu_offload_gb
        scenario = with_settings(
            scenario, kv_cache_memory_bytes=None, num_gpu_blocks_override=None, cpu_offload_gb=0.0
        )
    if scenario.engine == "llama.cpp":
        scenario = with_settings(scenario, n_gpu_layers=None, n_cpu_moe=0, kv_offload=True)
        found["offloading"] = scenario.llama_cpp != llama_cpp
    bare = Hardware(hardware.gpu, host_ram_bytes=hardware.host_ram_bytes)
    return replace(scenario, hardware=bare, measured=None), [name for name, given in found.items() if given]


def find(scenario: Scenario, gpu: Gpu, units: Units = Units.BINARY) -> Finding:
    scenario, _ = unfitted(scenario)
    search = Search(replace(scenario, hardware=replace(scenario.hardware, gpu=gpu)))
    fewest = None
    for layout, trial in search.fitting():
        if trial.safe and fewest and fewest[0].count < layout.count:
            return Finding(gpu, fewest, layout.count)
        if trial.safe:
            return Finding(gpu, (layout, trial))
        fewest = fewest or (layout, trial)
    return Finding(gpu, fewest, obstacle="" if fewest else search.obstacle(units))


class Search:
    """Through the layouts for the scenario's own card, smallest first."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, hardware = scenario, scenario.hardware
        budget_bytes = hardware.cache_budget_bytes
        endless = replace(hardware, vram_bytes=MAX_BYTES, cache_budget_bytes=budget_bytes and MAX_BYTES)
        # What one endless card cannot run, no number of real ones can; what it holds bounds their number.
        self.endless = _tuned(Layout().applied(replace(scenario, hardware=endless)))
        self.least = ceil_div(self.endless.divisible_bytes, budget_bytes or hardware.card_bytes)
        by_layer = scenario.engine in ("llama.cpp", "transformers")
        self.most = 1 if stands_alone(hardware.gpu) else MACHINE_GPUS if by_layer else CLUSTER_GPUS
        self._by_layer = by_layer
        self._last: Trial | None = None

    def fitting(self) -> Iterator[tuple[Layout, Trial]]:
        if not self.endless.usage.fits or self.least > self.most:
            return
        least_by_stage: dict[Layout, int] = {}
        for layout in self.layouts():
            if layout.count < self.least:
                continue
            if layout.stages > 1 and layout.tensor > 1:  # each stage replicates what a single one does
                if (stage := replace(layout, stages=1)) not in least_by_stage:
                    one = Trial(stage.applied(self.scenario))
                    least_by_stage[stage] = ceil_div(one.divisible_bytes, max(1, one.fullest.budget_bytes))
                if layout.count < least_by_stage[stage]:
                    continue
            self._last = _tuned(layout.applied(self.scenario))
            if self._last.usage.fits:
                yield layout, self._last

    def layouts(self) -> Iterator[Layout]:
        model, counts = self.endless.plan.model, range(1, self.most + 1)
        if self._by_layer:
            return (Layout(stages=count) for count in counts)
        if self.scenario.engine == "vllm":
            return _vllm_layouts(self.scenario, model, self.most)
        whole_nodes = (count for count in counts if count <= NODE_GPUS or count % NODE_GPUS == 0)
        return (Layout(count) for count in whole_nodes if model.query_heads % count == 0)

    def obstacle(self, units: Units) -> str:
        """Why `fitting` found nothing."""
        usage, last = self.endless.usage, self._last
        if not usage.fits:
            return usage.will_not_start or usage.held_back or "The host’s RAM is too small."
        if self.most == 1:
            needed = units.size(self.endless.fullest.used_bytes)
            return f"Needs {needed}, and this machine takes no second GPU."
        if last and (cache_bytes := last.fullest.bytes_of(CACHE_PARTS)) > last.fullest.budget_bytes:
            return f"Even with {last.scenario.hardware.count}, each holds {units.size(cache_bytes)} of cache."
        if last and (runtime_bytes := last.fullest.bytes_of({Part.RUNTIME})) > last.fullest.budget_bytes:
            return f"The runtime alone takes {units.size(runtime_bytes)} on a GPU."
        return f"No layout of up to {self.most} holds it."


def _tuned(scenario: Scenario) -> Trial:
    """With `max_num_seqs` adjusted, where memory suffices and that alone is the obstacle."""
    trial = Trial(scenario)
    if not trial.usage.fits and trial.fullest.free_bytes >= 0 and (other := with_sequences_for_batch(trial)):
        return Trial(other)
    return trial


def _vllm_layouts(scenario: Scenario, model: Model, most: int) -> Iterator[Layout]:
    """Tensor parallel within a node, then pipeline stages; wider than a node only if there can be none."""

    def starts(layout: Layout) -> bool:
        candidate = with_settings(layout.applied(scenario), max_num_seqs=1)
        return next(refusals(Resolved(candidate, model)), None) is None

    def variants(tensor: int) -> list[Layout]:
        if tensor > most or model.query_heads % tensor or not starts(Layout(tensor)):
            return []
        shared = (Layout(tensor, context=size) for size in range(tensor, 1, -1) if tensor % size == 0)
        return [Layout(tensor), *filter(None, [next(filter(starts, shared), None)])]

    widest = [Layout()]
    for tensor in range(1, NODE_GPUS + 1):
        yield from (found := variants(tensor))
        widest = found or widest
    if starts(replace(widest[0], stages=2)):
        for stages in range(2, min(most // widest[0].tensor, CLUSTER_GPUS // NODE_GPUS) + 1):
            yield from (replace(layout, stages=stages) for layout in widest)
    else:
        for tensor in range(2 * NODE_GPUS, most + 1, NODE_GPUS):
            yield from variants(tensor)
