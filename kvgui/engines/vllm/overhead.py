"""What vLLM measures on the card and takes from its share. See docs/vllm-overhead.md."""

from functools import cache, lru_cache

import msgspec

from kvgui.domain.measured import MeasuredCard
from kvgui.domain.model import Grade
from kvgui.domain.stores import Part
from kvgui.domain.units import GIB, MIB, Units
from kvgui.domain.usage import Term
from kvgui.engines.measured import measured_overhead
from kvgui.engines.vllm import first_fit
from kvgui.engines.vllm.overhead_causes import (
    PEAKS,
    Cause,
    causes,
    graph_captures,
    on_nvlink,
    on_rocm,
    rotary_tables,
)
from kvgui.engines.vllm.releases import Rule
from kvgui.engines.vllm.resolved import Resolved
from kvgui.storage.bundled import RESOURCES

FIT_NUMBER = 2  # saved with a log's measurements, whose later edits must be judged by the same fit

# Judgements: no log shows by how much these cases stray.
_WIDER_WITH_TUNING_FLAGS = 1.5
_WIDER_AFTER_WARM_UP = 1.25

# From v1/worker/extensible_kv_cache.py.
_MARGIN_SHARE_OF_PEAK = 0.75
_LEAST_MARGIN_BYTES = GIB
_LEAST_ROCM_MARGIN_BYTES = 2 * GIB

# In use before vLLM first looks: the logs' total less their free memory.
_CONTEXT_BYTES = 460 * MIB
_CONTEXT_WITH_PEERS_BYTES = GIB
_CONTEXT_ON_NVLINK_BYTES = 1600 * MIB
_OPERATING_SYSTEM_BYTES = 4 * GIB  # an allowance

_size = Units.BINARY.size


class Fit(msgspec.Struct, frozen=True):
    bytes_per_unit: dict[str, float]
    below: float  # how far the logs lay under and over the fit, as shares of a cause of usual doubt
    above: float
    late_graph_bytes: float  # of one capture that is made after the cache is sized


@cache
def _fit() -> Fit:
    return msgspec.json.decode((RESOURCES / "vllm_overhead.json").read_bytes(), type=Fit)


def overhead_terms(config: Resolved, layers: int, card_bytes: int, measured: MeasuredCard) -> list[Term]:
    """The estimate, or a log's figure in its place."""
    if measured.overhead_bytes is not None and measured.fit < FIT_NUMBER:
        return measured_overhead(measured, "Overhead", first_fit.terms(config, layers))
    return measured_overhead(measured, "Overhead", _estimated_terms(config, layers, card_bytes))


def overhead_remarks(config: Resolved, layers: int, card_bytes: int) -> list[str]:
    if _is_pinned(config):
        return []
    if sized_after_warm_up(config):
        return ["This release sizes its cache after warm-up; no log from a real card confirms that step."]
    if Rule.GRAPHS_IN_BUDGET in config.rules:
        return []
    graphs_bytes = round(graph_captures(config, layers) * _fit().late_graph_bytes)
    room_bytes = max(0, _unshared_bytes(config, card_bytes) - _context_bytes(config))
    if graphs_bytes <= room_bytes:
        return []
    return [
        f"CUDA graphs may take {_size(graphs_bytes)} outside vLLM’s share, "
        f"where {_size(room_bytes)} is free. "
        "If it runs out of memory, lower --gpu-memory-utilization or --max-num-seqs."
    ]


def sized_after_warm_up(config: Resolved) -> bool:
    return Rule.SIZED_AFTER_WARM_UP in config.rules and not _is_pinned(config)


def _is_pinned(config: Resolved) -> bool:
    return bool(config.settings.kv_cache_memory_bytes or config.settings.num_gpu_blocks_override)


def _estimated_terms(config: Resolved, layers: int, card_bytes: int) -> list[Term]:
    widening = _WIDER_WITH_TUNING_FLAGS if config.settings.tuning_flags else 1
    if sized_after_warm_up(config):
        widening *= _WIDER_AFTER_WARM_UP
    fitted = [_term(name, cause, widening) for name, cause in causes(config, layers).items()]
    peak = max((term for term in fitted if term.key in PEAKS), key=lambda term: term.size_bytes)
    terms = [term for term in fitted if term is peak or term.key not in PEAKS]
    terms.append(rotary_tables(config))
    if sized_after_warm_up(config):
        transient = [term for term in terms if term is peak or term.key == "media"]
        terms.append(_margin(config, card_bytes, transient))
    return [term for term in terms if term.size_bytes]


@lru_cache(maxsize=256)  # a search makes many plans with the same overhead
def _term(name: str, cause: Cause, widening: float) -> Term:
    fit = _fit()
    unit_bytes = fit.bytes_per_unit[name]
    size_bytes = round(cause.amount * unit_bytes)

    def working() -> str:
        each = f"{unit_bytes:.3g} B" if unit_bytes < 1000 else _size(round(unit_bytes))
        return f"{cause.amount:,} {cause.unit} × {each}, fitted to start-up logs"

    doubtful_bytes = size_bytes * cause.doubt * widening
    margins = min(size_bytes, round(doubtful_bytes * fit.below)), round(doubtful_bytes * fit.above)
    return Term(Part.RUNTIME, cause.label, size_bytes, working, Grade.ESTIMATED, *margins, key=name)


def _margin(config: Resolved, card_bytes: int, transient: list[Term]) -> Term:
    """The driver's context and vLLM's margin, as far as they do not fit outside its share."""
    context_bytes, unshared_bytes = _context_bytes(config), _unshared_bytes(config, card_bytes)
    least_bytes = _LEAST_ROCM_MARGIN_BYTES if on_rocm(config) else _LEAST_MARGIN_BYTES

    def margin_bytes(peak_bytes: int) -> int:
        return max(least_bytes, int(peak_bytes * _MARGIN_SHARE_OF_PEAK))

    def from_share_bytes(peak_bytes: int, driver_bytes: int) -> int:
        return max(0, margin_bytes(peak_bytes) + driver_bytes - unshared_bytes)

    peak_bytes = sum(term.size_bytes for term in transient)
    size_bytes = from_share_bytes(peak_bytes, context_bytes)
    low_bytes = from_share_bytes(peak_bytes - sum(term.below_bytes for term in transient), context_bytes // 2)
    high_bytes = from_share_bytes(
        peak_bytes + sum(term.above_bytes for term in transient), context_bytes * 3 // 2
    )

    def working() -> str:
        text = (
            f"{_size(margin_bytes(peak_bytes))} kept free (the larger of {_size(least_bytes)} and "
            f"{_MARGIN_SHARE_OF_PEAK:.0%} of the peak) + {_size(context_bytes)} in use before vLLM starts"
        )
        return f"{text} − {_size(unshared_bytes)} outside its share" if unshared_bytes else text

    margins = size_bytes - low_bytes, high_bytes - size_bytes
    return Term(Part.RUNTIME, "Safety margin", size_bytes, working, Grade.ESTIMATED, *margins)


def _unshared_bytes(config: Resolved, card_bytes: int) -> int:
    return int(card_bytes * (1 - config.utilization))


def _context_bytes(config: Resolved) -> int:
    if config.gpu.unified_ram_bytes:
        return _OPERATING_SYSTEM_BYTES
    if on_nvlink(config):
        return _CONTEXT_ON_NVLINK_BYTES
    return _CONTEXT_WITH_PEERS_BYTES if config.gpus > 1 else _CONTEXT_BYTES
