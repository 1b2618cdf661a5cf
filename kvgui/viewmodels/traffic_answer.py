"""What a replay found, worked out in stages and put into words."""

from collections import Counter
from collections.abc import Callable, Iterator
from math import ceil, log2
from typing import NamedTuple

from kvgui.domain.base import InputError
from kvgui.domain.bisection import largest
from kvgui.domain.scenario import Profile, Scenario
from kvgui.domain.traffic import Request, Traffic
from kvgui.domain.units import Units, counted
from kvgui.domain.usage import Verdict
from kvgui.engines.registry import engine_of, plan_for, switch_engine, tactics_for
from kvgui.engines.replay import Replay, Tally
from kvgui.planning.estimate import Estimate
from kvgui.planning.traffic import replay_of, replaying_engine
from kvgui.readers.files import Progress
from kvgui.reports.replay import Finding, finding_of

BINS_PER_DOUBLING = 4
_MORE_GPUS = (2, 4, 8, 16)


class Line(NamedTuple):
    """A sentence, and perhaps a button that leads to another scenario."""

    text: str
    button: str = ""
    scenario: Scenario | None = None


class Lengths(NamedTuple):
    """Requests by prompt and response together, in bins that are even on a logarithmic axis."""

    start_tokens: int
    end_tokens: int
    requests: list[int]
    served: list[int]  # those of them that are not too long


class Answer(NamedTuple):
    scenario: Scenario
    traffic: Traffic
    lengths: Lengths | None = None
    refusal: Line | None = None
    replay: Replay | None = None
    tally: Tally | None = None
    notes: tuple[Line, ...] = ()
    safe_seats: int | None = None
    needed_bytes: int | None = None

    @property
    def next_stage(self) -> "Callable[[Answer, Progress], Answer] | None":
        """The verdict comes first, as each of the other two takes at least as long."""
        if self.lengths is None:
            return _replayed
        if not self.replay or not self.replay.requests:
            return None
        if self.safe_seats is None:
            return _with_safe_seats
        return _with_needed_bytes if self.needed_bytes is None else None

    @property
    def finding(self) -> Finding | None:
        if not self.replay or not self.tally:
            return None
        workload = self.scenario.workload
        return finding_of(self.replay, self.tally, self.traffic, workload, self.safe_seats, self.needed_bytes)

    def finding_for(self, profile: Profile) -> Finding | None:
        """Nothing, if the profile has changed since."""
        return self.finding if (self.scenario, self.traffic) == (profile.scenario, profile.traffic) else None

    @property
    def headline(self) -> str:
        return finding.headline if (finding := self.finding) else "Nothing to replay"

    @property
    def premise(self) -> str:
        return finding.premise if (finding := self.finding) else ""

    @property
    def health(self) -> Verdict:
        """Of the cache alone: green with room to spare, amber where requests waited for room."""
        if not self.tally or self.tally.preemptions:
            return Verdict.DOES_NOT_FIT
        return Verdict.TIGHT if self.tally.held_back else Verdict.FITS

    @property
    def figures(self) -> tuple[tuple[str, str], ...]:
        """A value and a remark for each of `FIGURES`."""
        if not (finding := self.finding) or not (tally := self.tally):
            return (("", ""),) * len(FIGURES)
        redone = f"{tally.recomputed_tokens:,} tokens redone" if tally.preemptions else "no work lost"
        return (
            (f"{tally.peak_running:,}", f"typically {tally.typical_running:,}"),
            (finding.peak, _PEAK_WORDS[self.health]),
            (f"{tally.preemptions:,}", redone),
        )

    def lines(self, units: Units) -> list[Line]:
        """Only what there is to act on."""
        if self.refusal:
            return [self.refusal]
        if not self.replay or not self.replay.requests:
            return list(self.notes)
        return [*self._seats_lines(self.replay), *self._cache_lines(self.replay, units), *self.notes]

    def _seats_lines(self, replay: Replay) -> Iterator[Line]:
        safe, setting = self.safe_seats, replay.seats_setting
        if safe == 0:
            yield Line(f"No {setting} avoids preemption.")
        elif safe and safe != replay.seats:
            text = f"With {setting} at {safe:,}, nothing is preempted."
            yield Line(text, f"Use {safe:,}", replay.with_seats(safe))

    def _cache_lines(self, replay: Replay, units: Units) -> Iterator[Line]:
        if self.needed_bytes and self.needed_bytes > replay.pool_bytes:
            seats = min(replay.possible_seats, len(replay.requests))
            needed, there = units.size(self.needed_bytes), units.size(replay.pool_bytes)
            yield Line(f"Running {seats:,} with no wait takes {needed} of cache per GPU; there is {there}.")


FIGURES = {
    "Running at once": "The most requests that ran at once, and the median over all steps.",
    "Peak cache use": "The most of the cache that running requests held.",
    "Preemptions": "How often a running request lost its cache and went back to the queue.",
}
_PEAK_WORDS = {
    Verdict.FITS: "no wait for room",
    Verdict.TIGHT: "some waited for room",
    Verdict.DOES_NOT_FIT: "ran out",
}


def binned(requests: list[Request], context: int | None) -> Lengths:
    counts = Counter(request.prompt_tokens + request.response_tokens for request in requests)
    low, high = (min(counts) - 1).bit_length() - 1, (max(counts) - 1).bit_length()
    low, high = max(0, min(low, high - 4)), high + 1
    bins, served = ([0] * (high - low) * BINS_PER_DOUBLING for _ in range(2))
    for tokens, count in counts.items():
        index = ceil((log2(tokens) - low) * BINS_PER_DOUBLING) - 1
        bins[index] += count
        served[index] += count if tokens <= (context or tokens) else 0
    return Lengths(2**low, 2**high, bins, served)


def _replayed(answer: Answer, progress: Progress) -> Answer:
    scenario, traffic = answer.scenario, answer.traffic
    requests, users = traffic.requests(scenario.workload), traffic.users_of(scenario.workload)
    try:
        replay = replay_of(scenario, requests, users)
    except InputError as error:
        return answer._replace(lengths=binned(requests, None), refusal=_way_on(scenario, str(error)))
    tally = replay.run(progress)
    notes = [_too_long_line(answer, replay)] if replay.too_long else []
    if tally.peak_running == replay.seats and (replay.wanted_seats > replay.seats or not users):
        notes.append(Line(f"{replay.seats_setting} lets only {replay.seats:,} run at once; the rest wait."))
    notes += map(Line, replay.doubts(tally))
    lengths = binned(requests, replay.longest_tokens)
    return answer._replace(lengths=lengths, replay=replay, tally=tally, notes=tuple(notes))


def _with_safe_seats(answer: Answer, progress: Progress) -> Answer:
    assert answer.replay
    return answer._replace(safe_seats=answer.replay.highest_safe_seats(progress))


def _with_needed_bytes(answer: Answer, progress: Progress) -> Answer:
    assert answer.replay
    return answer._replace(needed_bytes=answer.replay.needed_bytes(progress))


def _too_long_line(answer: Answer, replay: Replay) -> Line:
    longest = answer.traffic.longest_tokens(answer.scenario.workload)
    capped = min(longest, answer.scenario.model.max_context or longest)
    reach = _longest_that_starts(answer.scenario, capped)
    text = f"The longest request has {longest:,} tokens"
    if reach < longest:
        limited_by = (
            "the model takes" if reach == capped else f"{engine_of(answer.scenario).label} starts with"
        )
        text += f"; {limited_by} at most {reach:,}"
    if reach <= replay.longest_tokens:
        return Line(f"{text}.")
    return Line(
        f"{text}.{_beside_longest_context(answer.scenario, reach)}",
        f"Raise the context to {reach:,}",
        tactics_for(answer.scenario).with_longest(answer.scenario, reach),
    )


def _way_on(scenario: Scenario, reason: str) -> Line:
    if not engine_of(scenario).replays_traffic:
        engine = replaying_engine()
        return Line(reason, f"Switch to {engine.label}", switch_engine(scenario, engine.name))
    if _starts(scenario):
        return Line(reason)
    if reach := _longest_that_starts(scenario, tactics_for(scenario).longest(scenario)):
        return Line(
            reason + _beside_longest_context(scenario, reach),
            f"Lower the context to {reach:,}",
            tactics_for(scenario).with_longest(scenario, reach),
        )
    for count in _MORE_GPUS:
        if _starts(larger := scenario.with_count(count)):
            return Line(reason, f"Use {count} GPUs", larger)
    return Line(reason)


def _beside_longest_context(scenario: Scenario, reach: int) -> str:
    """Why an offered context is more than the Longest context of the Fit page, if it is."""
    if (longest := Estimate(scenario).max_context) >= reach:
        return ""
    if longest == tactics_for(scenario).longest(scenario) == plan_for(scenario).context_limit:
        return f" Longest context, {longest:,}, is the limit that is set now, which this would raise."
    label, batch = engine_of(scenario).label, counted(scenario.workload.batch, "sequence")
    return (
        f" To start, {label} needs room for only one request of {reach:,};"
        f" Longest context, {longest:,}, is for {batch} at once."
    )


def _starts(scenario: Scenario) -> bool:
    return not plan_for(scenario).usage(scenario.workload).will_not_start


def _longest_that_starts(scenario: Scenario, ceiling: int) -> int:
    return largest(lambda tokens: _starts(tactics_for(scenario).with_longest(scenario, tokens)), ceiling)
