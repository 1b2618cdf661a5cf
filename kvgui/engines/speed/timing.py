"""From nominal times to a speed, by a back end's constants."""

from collections.abc import Iterator
from math import hypot

from kvgui.domain.speed import MeasuredSpeed, Speed, Step
from kvgui.domain.units import counted
from kvgui.engines.speed.constants import CEILING, Constants
from kvgui.engines.speed.route import GIGA, TERA
from kvgui.engines.speed.work import Load, Work

_MICRO = 1e-6


def speed_of(work: Work, constants: Constants, measured: MeasuredSpeed | None = None) -> Speed:
    steps, own_prompt_s = list(_reading(work, constants)), 0.0
    if constants is not CEILING:
        own_prompt_s = (
            work.prefill.seconds / constants.prefill_share + work.prefill_link.seconds / constants.link_share
        )
        steps += [*_computing(work, constants), *_waiting(work, constants), _prompts(work, own_prompt_s)]
    steps = [step for step in steps if step.seconds > 0]
    seconds = sum([step.seconds for step in steps])
    factor = measured.factor if measured else 1
    if measured:
        steps.append(_correction(seconds, measured))
    low, high = constants.rescaled_spread if measured else constants.spread
    tokens_per_s = factor / seconds
    return Speed(
        tokens_per_s,
        low * tokens_per_s,
        high * tokens_per_s,
        factor * work.running / (seconds + own_prompt_s),
        is_ceiling=constants is CEILING and not measured,
        is_rescaled=measured is not None,
        steps=tuple(steps),
        running=work.running,
    )


def _moved(label: str, load: Load, share: float, note: str = "") -> Step:
    def working() -> str:
        rate = f"{load.amount / load.seconds / GIGA:,.0f} GB/s"
        return f"{load.amount / GIGA:,.4g} GB{note} ÷ " + (rate if share == 1 else f"({share:.0%} of {rate})")

    return Step(label, load.seconds / share, working)


def _computed(load: Load, share: float) -> str:
    return (
        f"{load.amount / GIGA:,.1f} GFLOP ÷ ({share:.0%} of {load.amount / load.seconds / TERA:,.4g} TFLOPS)"
    )


def _reading(work: Work, constants: Constants) -> Iterator[Step]:
    yield _moved("Reading weights", work.weights, constants.weights_share)
    yield _moved("Reading experts", work.experts, constants.experts_share, f" ({work.woken_share:.1%} awake)")
    yield _moved("Reading the cache", work.cache, constants.cache_share)
    yield _moved("Reading from RAM", work.ram, constants.ram_share)


def _computing(work: Work, constants: Constants) -> Iterator[Step]:
    """Reading and multiplying overlap, so their times add in quadrature."""
    read_s = (
        work.weights.seconds / constants.weights_share
        + work.experts.seconds / constants.experts_share
        + work.ram.seconds / constants.ram_share
    )
    compute = Load(
        work.compute.amount + constants.idle_rows * work.idle_row.amount,
        work.compute.seconds + constants.idle_rows * work.idle_row.seconds,
    )
    yield Step(
        "Multiplying",
        hypot(read_s, compute.seconds / constants.compute_share) - read_s,
        lambda: f"{_computed(compute, constants.compute_share)}, less what overlaps with reading",
    )
    yield Step(
        "Attending",
        work.attention.seconds / constants.attention_share,
        lambda: _computed(work.attention, constants.attention_share),
    )


def _waiting(work: Work, constants: Constants) -> Iterator[Step]:
    anatomy = work.anatomy
    fixed = (
        (anatomy.layers, "layer", constants.layer_us),
        (anatomy.expert_layers, "expert layer", constants.expert_layer_us),
        (anatomy.expert_layers * anatomy.active_experts, "chosen expert", constants.expert_us),
        (anatomy.recurrent_layers, "recurrent layer", constants.recurrent_layer_us),
        (work.handovers, "trip", constants.handover_us),
        (round(work.batch), "sequence", constants.sequence_us),
    )
    yield Step(
        "Fixed times",
        sum([count * each_us for count, _, each_us in fixed]) * _MICRO,
        lambda: " + ".join(f"{counted(n, noun)} × {us:.3g} µs" for n, noun, us in fixed if n and us),
    )
    sending = _moved("", work.link, constants.link_share)
    yield Step(
        "Exchanges between GPUs",
        sending.seconds + work.exchanges * constants.exchange_us * _MICRO,
        lambda: (
            f"{work.exchanges:,.0f} rounds × {constants.exchange_us:.3g} µs"
            + (f" + {sending.working()}" if sending.seconds else "")
        ),
    )


def _prompts(work: Work, prompt_s: float) -> Step:
    others = work.prompts - 1
    return Step(
        "Other users’ prompts",
        others * prompt_s,
        lambda: f"{others:,.4g} × {1000 * prompt_s:.3g} ms of prefill for each token generated",
    )


def _correction(seconds: float, measured: MeasuredSpeed) -> Step:
    return Step(
        "Your measurement",
        seconds / measured.factor - seconds,
        lambda: f"you measured {measured.tokens_per_s:,g} tok/s, {measured.factor:.2f} × the estimate",
    )
