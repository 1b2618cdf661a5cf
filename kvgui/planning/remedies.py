"""Every kind of change that can make a scenario fit. Each kind offers its steps, mildest first."""

from collections.abc import Callable, Iterator
from math import log2

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.hardware import Gpu
from kvgui.domain.precision import FORMATS
from kvgui.domain.quantization import requantized
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import GIB, counted
from kvgui.domain.usage import Usage, Verdict
from kvgui.engines.llama_cpp.placement import slot_count
from kvgui.engines.vllm.quirks import Generation
from kvgui.planning.gpu_finder import Search, Trial, with_sequences_for_batch, with_settings
from kvgui.planning.limits import Axis, largest
from kvgui.planning.local import COMMON_QUANTIZATIONS, with_fewest_cpu_experts, with_most_layers

SHORTEST_CONTEXT = 256
HIGHEST_UTILIZATION_PERCENT = 96
_BLACKWELLS = (Generation.BLACKWELL, Generation.BLACKWELL_RTX)
_FP8_GENERATIONS = (Generation.ADA, Generation.HOPPER, *_BLACKWELLS)
_FP8_RADEONS = ("gfx942", "gfx950", "gfx1201")
# The fewest bits per element, what that costs, and its pain.
_LOSSES = (
    (15, "next to no accuracy", 0.5),
    (6, "a little accuracy", 1.0),
    (4, "some accuracy", 3.0),
    (0, "much accuracy", 6.0),
)
ACCURACY_COSTS = [cost for _, cost, _ in _LOSSES]  # least first


class Change(Struct, frozen=True):
    scenario: Scenario
    title: str
    cost: str
    pain: float  # a judgement, used only for ordering: 1 for 8 bits, 2 for half the context


Remedy = Callable[[Trial], Iterator[Change]]


def runs_fp8(gpu: Gpu) -> bool:
    return Generation.of(gpu.architecture) in _FP8_GENERATIONS or gpu.architecture in _FP8_RADEONS


def sequence_limit(now: Trial) -> Iterator[Change]:
    scenario, batch = now.scenario, now.scenario.workload.batch
    if changed := with_sequences_for_batch(now):
        cost = "runtime memory" if batch > now.plan.sequence_limit else "spare request slots"
        yield Change(changed, f"max-num-seqs {changed.vllm.max_num_seqs:,}", cost, 0.2)
    if scenario.engine == "llama.cpp" and (scenario.llama_cpp.parallel or batch) != batch:
        yield Change(with_settings(scenario, parallel=batch), counted(batch, "slot"), "any spare slots", 0.2)


def pinned_length(now: Trial) -> Iterator[Change]:
    scenario, context = now.scenario, now.scenario.workload.context
    cost = f"requests beyond {context:,} tokens"
    if scenario.engine == "vllm" and scenario.vllm.max_model_len:
        yield Change(with_settings(scenario, max_model_len=None), f"max-model-len {context:,}", cost, 0.2)
    if scenario.engine == "llama.cpp" and scenario.llama_cpp.ctx_size:
        yield Change(with_settings(scenario, ctx_size=None), "ctx-size to match the workload", cost, 0.2)


def pool(now: Trial) -> Iterator[Change]:
    scenario, settings = now.scenario, now.scenario.vllm
    if scenario.engine != "vllm":
        return
    if settings.kv_cache_memory_bytes or settings.num_gpu_blocks_override:
        unpinned = with_settings(scenario, kv_cache_memory_bytes=None, num_gpu_blocks_override=None)
        yield Change(unpinned, "Let vLLM size the cache", "all of vLLM’s share of the card", 0.2)
    elif not scenario.hardware.gpu.unified_ram_bytes:  # there, the system needs the rest
        for percent in range(
            round(100 * settings.gpu_memory_utilization) + 1, HIGHEST_UTILIZATION_PERCENT + 1
        ):
            raised = with_settings(scenario, gpu_memory_utilization=percent / 100)
            yield Change(raised, f"Memory utilization {percent / 100}", "room for other programs", 0.6)


def flash_attention(now: Trial) -> Iterator[Change]:
    scenario = now.scenario
    if scenario.engine == "llama.cpp" and scenario.llama_cpp.flash_attn == "off":
        yield Change(with_settings(scenario, flash_attn="on"), "Flash attention", "nothing on most GPUs", 0.2)


def cache_precision(now: Trial) -> Iterator[Change]:
    scenario, gpu = now.scenario, now.scenario.hardware.gpu
    stores_fp8 = runs_fp8(gpu) or Generation.of(gpu.architecture) is Generation.AMPERE
    names = {
        "formula": ["fp16", "fp8" if stores_fp8 else "int8"],
        "transformers": ["fp16"],
        "vllm": ["fp16", *["fp8"] * stores_fp8],
        "llama.cpp": ["fp16", "q8_0", "q4_0"],
    }[scenario.engine]
    for name in names:
        if (kind := FORMATS[name]).bits < 0.9 * now.plan.cache.bits:
            changed, value = replace(scenario, cache_precision=name), scenario.llama_cpp.cache_type_v
            if scenario.engine == "llama.cpp" and value in FORMATS and FORMATS[value].bits >= kind.bits:
                changed = with_settings(changed, cache_type_v="as K")
            yield Change(changed, f"{kind.label} cache", *_loss(kind.bits))


def weight_precision(now: Trial) -> Iterator[Change]:
    scenario, gpu = now.scenario, now.scenario.hardware.gpu
    if scenario.weights_bytes is not None or not scenario.model.parameters:
        return  # a typed size says nothing of the format that it is in
    four_bits = ["nvfp4"] * (Generation.of(gpu.architecture) in _BLACKWELLS)
    plain = ("fp16", "fp8" if runs_fp8(gpu) else "int8", *four_bits, "int4")
    for name in COMMON_QUANTIZATIONS if scenario.engine == "llama.cpp" else plain:
        size_bytes = requantized(scenario.model, name).weights_bytes
        if size_bytes < 0.9 * now.plan.model.weights_bytes:
            cost, pain = _loss(_nominal_bits(name))
            changed = replace(scenario, weight_precision=name, measured=None)
            yield Change(changed, f"{name.upper()} weights", cost, pain + 0.5)


def context(now: Trial) -> Iterator[Change]:
    present, limit = now.scenario.workload.context, now.plan.context_limit
    lengths = [_rounded_down(tokens) if tokens < limit else tokens for tokens in _reaches(now, Axis.CONTEXT)]
    for tokens in (*lengths, limit):
        if SHORTEST_CONTEXT <= tokens < present:
            changed = replace(now.scenario, workload=now.scenario.workload.with_context(tokens))
            cost = f"{_fewer(tokens, present)} of the context"
            yield Change(changed, f"Context of {tokens:,}", cost, _scaling_pain(present / tokens))


def batch(now: Trial) -> Iterator[Change]:
    present = now.scenario.workload.batch
    for count in (*_reaches(now, Axis.BATCH), 1):
        if 0 < count < present:
            changed = replace(now.scenario, workload=now.scenario.workload.with_batch(count))
            cost = f"{present - count:,} of {present:,} sequences"
            yield Change(changed, f"Batch of {count:,}", cost, _scaling_pain(present / count))


def gpus(now: Trial) -> Iterator[Change]:
    scenario, present = now.scenario, now.scenario.hardware.count
    for layout, trial in Search(scenario).fitting():
        if layout.count == 1 == present:
            continue
        extra, title = layout.count - present, counted(layout.count, "GPU")
        if scenario.engine == "vllm" and layout.count > 1:
            title += f" ({layout.words(scenario)})"
        cost = counted(extra, "more GPU") if extra > 0 else "no more hardware"
        if (sequences := trial.scenario.vllm.max_num_seqs) != scenario.vllm.max_num_seqs:
            cost += f", with max-num-seqs {sequences:,}"
        yield Change(
            trial.scenario, title, cost, _scaling_pain(layout.count / present) + 1 if extra > 0 else 0.4
        )


def offloading(now: Trial) -> Iterator[Change]:
    scenario, hardware = replace(now.scenario, measured=None), now.scenario.hardware
    if hardware.gpu.unified_ram_bytes or hardware.cache_budget_bytes:
        return
    if scenario.engine == "llama.cpp":
        if scenario.model.experts and (changed := with_fewest_cpu_experts(scenario)):
            title = f"Experts of {counted(changed.llama_cpp.n_cpu_moe, 'layer')} in RAM"
            yield Change(changed, title, "some speed", 2.5)
        if changed := with_most_layers(scenario):
            slots, layers = slot_count(scenario.model), changed.llama_cpp.n_gpu_layers
            kept = slots if layers is None else layers
            title = f"{kept} of {slots} layers on the GPU"
            yield Change(changed, title, "speed", 2.5 + 5 * (1 - kept / slots))
    if scenario.engine == "vllm":
        most_gib = hardware.host_bytes // hardware.count // GIB

        def offloaded(gib: int) -> Scenario:
            return with_settings(scenario, cpu_offload_gb=float(gib))

        gib = 1 + largest(lambda gib: not Trial(offloaded(gib)).safe, most_gib)
        if scenario.vllm.cpu_offload_gb < gib <= most_gib:
            title = f"Offload {gib} GiB{' per GPU' * (hardware.count > 1)} to RAM"
            yield Change(offloaded(gib), title, "much speed", 6.0)


REMEDIES: tuple[Remedy, ...] = (
    *(sequence_limit, pinned_length, pool, flash_attention),
    *(cache_precision, weight_precision, context, batch, gpus, offloading),
)


def _reaches(now: Trial, axis: Axis) -> Iterator[int]:
    """How far the workload can go along `axis` with room for error, and then without."""
    workload = now.scenario.workload

    def usage(value: int) -> Usage:
        return now.plan.usage(axis.moved(workload, value))

    ceiling = min(axis.value_of(workload), axis.ceiling(now.plan))
    yield largest(lambda value: usage(value).verdict is Verdict.FITS, ceiling)
    yield largest(lambda value: usage(value).fits, ceiling)


def _rounded_down(tokens: int) -> int:
    """To a number that someone would type, giving up less than a sixteenth."""
    dropped_bits = max(0, tokens.bit_length() - 5)
    return tokens >> dropped_bits << dropped_bits


def _fewer(value: int, present: int) -> str:
    return f"{min(99, max(1, round(100 - 100 * value / present)))}%"


def _scaling_pain(factor: float) -> float:
    return 0.7 + 1.3 * log2(factor)


def _nominal_bits(name: str) -> int:
    """The number in a format's name: 8 for fp8, 4 for Q4_K_M."""
    return int("".join(filter(str.isdigit, name.partition("_")[0])))


def _loss(bits: float) -> tuple[str, float]:
    return next((cost, pain) for least_bits, cost, pain in _LOSSES if bits >= least_bits)
