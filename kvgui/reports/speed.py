"""Speed in words: a range where measurements support one, and otherwise a ceiling."""

from kvgui.domain.speed import Speed
from kvgui.domain.units import significant
from kvgui.planning.advice import Advice
from kvgui.planning.estimate import Estimate

UNIT = "tok/s"
NO_SPEED = "–"


def rate(tokens_per_s: float) -> str:
    """Two digits, as the estimate is good for no more."""
    return significant(float(f"{tokens_per_s:.2g}"), 4)


def speed_words(speed: Speed | None) -> str:
    """For one user: `38–52 tok/s`, or `at most 120 tok/s`."""
    if speed is None:
        return NO_SPEED
    if speed.is_ceiling:
        return f"at most {rate(speed.tokens_per_s)} {UNIT}"
    low, high = rate(speed.low), rate(speed.high)
    return f"{low} {UNIT}" if low == high else f"{low}–{high} {UNIT}"


def total_words(speed: Speed) -> str:
    return f"{'at most' if speed.is_ceiling else 'about'} {rate(speed.total_tokens_per_s)} {UNIT}"


def speed_details(estimate: Estimate) -> tuple[str, str]:
    """What the figure is, in full and in brief."""
    speed = estimate.speed
    if speed is None:
        why = "will not start" if estimate.usage.will_not_start else "not estimated"
        return why, why
    if speed.is_ceiling:
        return "the bandwidth ceiling, for one user", "a ceiling"
    basis = ", from your figure" if speed.is_rescaled else ""
    if not estimate.usage.fits and not estimate.max_sequences:
        return f"for one user, if it fitted{basis}", "if it fitted"
    if speed.running < estimate.workload.batch:
        at_once = f"{speed.running:,} at once"
        return f"each, {at_once}; {total_words(speed)} in all{basis}", f"each, {at_once}"
    if speed.running > 1:
        return f"each; {total_words(speed)} in all{basis}", f"{rate(speed.total_tokens_per_s)} in all"
    return f"for one user{basis}", "from your figure" if speed.is_rescaled else "for one user"


def speed_rows(estimate: Estimate) -> list[tuple[str, str, str]]:
    """The time that one token takes, term by term, and what follows: label, value and arithmetic."""
    if (speed := estimate.speed) is None:
        return []
    rows = [(step.label, _milliseconds(step.seconds), step.working()) for step in speed.steps]
    working = f"a token every {_milliseconds(1 / speed.tokens_per_s)}"
    if speed.is_ceiling:
        working += ": the bandwidth ceiling, which no engine reaches"
    else:
        working += f" is {rate(speed.tokens_per_s)} {UNIT}"
    if speed.is_rescaled:
        working += ", rescaled by the speed that you measured"
    rows.append(("One user", speed_words(speed), working))
    if estimate.workload.batch > 1:
        working = f"{speed.running:,} of {estimate.workload.batch:,} sequences run at once"
        rows.append(("All users", total_words(speed), working))
    return rows


def advice_outcome(advice: Advice) -> str:
    """The speed after the change, and whatever else it costs."""
    speed = speed_words(advice.speed) if advice.speed else ""
    return " · ".join(filter(None, (speed[:1].upper() + speed[1:], advice.cost)))


def _milliseconds(seconds: float) -> str:
    return f"{significant(1000 * seconds)} ms"
