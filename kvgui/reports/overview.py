"""The five lines that open a summary, for a reader who will read no more."""

from collections.abc import Sequence

from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS
from kvgui.domain.units import Units, counted
from kvgui.planning.estimate import Estimate
from kvgui.reports import summary
from kvgui.reports.replay import Finding
from kvgui.reports.speed import UNIT, speed_words, total_words


def overview(
    estimate: Estimate, units: Units, traffic: Finding | None, doubts: Sequence[str]
) -> list[tuple[str, str]]:
    """Each line as its lead and the rest."""
    return [
        (f"{summary.headline(estimate)}.", summary.reason(estimate, units)),
        ("Capacity:", _capacity(estimate)),
        ("Speed:", _speed(estimate)),
        ("Traffic:", _traffic(traffic)),
        ("Confidence:", _confidence(estimate, units, doubts)),
    ]


def _capacity(estimate: Estimate) -> str:
    most, batch, longest = estimate.max_sequences, estimate.workload.batch, estimate.max_context
    if estimate.usage.will_not_start:
        return "None, as the engine does not start."
    room = f"{'at least ' if most == MAX_SEQUENCES else ''}{counted(most, 'such request')}"
    text = f"Room for {room} at once, against the {batch:,} asked for." if most else "No such request fits."
    if not 0 < longest < MAX_TOKENS:
        return text
    return f"{text} With {batch:,} at once, a request can be up to {counted(longest, 'token')} long."


def _speed(estimate: Estimate) -> str:
    if (speed := estimate.speed) is None:
        return "Not estimated."
    text = f"Each user gets {speed_words(speed).replace(UNIT, 'tokens a second')}"
    if not estimate.usage.fits and not estimate.max_sequences:
        return f"{text}, but only if it fitted."
    if speed.running > 1:
        text += f"; {speed.running:,} together get {total_words(speed).removesuffix(UNIT).strip()}"
    return f"{text}{', while the others wait' if speed.running < estimate.workload.batch else ''}."


def _traffic(finding: Finding | None) -> str:
    if finding is None:
        return "Not replayed."
    if not finding.figures["steps"]:
        return f"{finding.headline}."
    interrupted = "No request was interrupted for lack of memory"
    if finding.held_back:
        interrupted = "No request was interrupted, but some waited for memory"
    if count := finding.figures["preemptions"]:
        interrupted = f"Requests were interrupted for lack of memory {counted(count, 'time')}"
    text = f"{interrupted}, and the cache peaked at {finding.peak} ({finding.premise})."
    if too_long := finding.figures["too_long"]:
        text += f" Too long to serve: {counted(too_long, 'request')}."
    return text


def _confidence(estimate: Estimate, units: Units, doubts: Sequence[str]) -> str:
    if doubts:
        return f"Unverified, for {counted(len(doubts), 'reason')} given below."
    low, high = map(units.size, summary.total_range(estimate.usage.tightest))
    if low == high:
        return "No doubt is known; the assumptions are listed below."
    return f"No doubt is known. Part is estimated, so the fullest device may need {low} to {high}."
