"""The changes that can make a scenario fit on any engine. Each offers its steps, mildest first."""

from collections.abc import Iterator
from math import log2

from msgspec.structs import replace

from kvgui.domain.bisection import largest
from kvgui.domain.mlx_weights import MLX_BITS
from kvgui.domain.precision import FORMATS
from kvgui.domain.quantization import WEIGHT_PRECISIONS, requantized
from kvgui.domain.units import counted
from kvgui.domain.usage import Usage, Verdict
from kvgui.engines.registry import tactics_for
from kvgui.engines.trial import Change, Trial
from kvgui.planning.gpu_finder import Search
from kvgui.planning.limits import Axis

SHORTEST_CONTEXT = 256
_RENTING_PAIN, _BUYING_PAIN = 1, 8
# The fewest bits per element, what that costs, and its pain.
_LOSSES = (
    (15, "next to no accuracy", 0.5),
    (6, "a little accuracy", 1.0),
    (4, "some accuracy", 3.0),
    (0, "much accuracy", 6.0),
)


def cache_precision(now: Trial) -> Iterator[Change]:
    scenario, tactics = now.scenario, tactics_for(now.scenario)
    for name in tactics.cache_precisions(scenario.hardware.gpu):
        if (kind := FORMATS[name]).bits < 0.9 * now.plan.cache.bits:
            yield Change(
                tactics.with_cache(scenario, name), f"{kind.label} cache", *_loss(kind.bits), kind.bits
            )


def weight_precision(now: Trial) -> Iterator[Change]:
    scenario = now.scenario
    if scenario.weights_bytes is not None or not scenario.model.parameters:
        return  # a typed size says nothing of the format that it is in
    for name in tactics_for(scenario).weight_precisions(scenario.hardware.gpu):
        size_bytes = requantized(scenario.model, name).weights_bytes
        if size_bytes < 0.9 * now.plan.model.weights_bytes:
            bits = _nominal_bits(name)
            cost, pain = _loss(bits)
            changed = replace(scenario, weight_precision=name, measured=None)
            label = WEIGHT_PRECISIONS[name] if name in MLX_BITS else name.upper()
            yield Change(changed, f"{label} weights", cost, pain + 0.5, bits)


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
    at_home = bool(now.plan.engine.file_types)  # there, a smaller file or the RAM comes before another card
    for layout, trial in Search(scenario).fitting():
        if layout.count == 1 == present:
            continue
        extra, title = layout.count - present, counted(layout.count, "GPU")
        if name := tactics_for(scenario).layout_name(layout):
            title += f" ({name})"
        cost = counted(extra, "more GPU") if extra > 0 else "no more hardware"
        if raised := tactics_for(scenario).batch_limit_words(scenario, trial.scenario):
            cost += f", with {raised}"
        pain = _scaling_pain(layout.count / present) + (_BUYING_PAIN if at_home else _RENTING_PAIN)
        yield Change(trial.scenario, title, cost, pain if extra > 0 else 0.4)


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
