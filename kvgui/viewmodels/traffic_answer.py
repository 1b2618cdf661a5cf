"""What a replay found, worked out in stages and put into words."""

from collections import Counter
from collections.abc import Callable
from math import ceil, log2
from typing import NamedTuple

from kvgui.domain.base import InputError
from kvgui.domain.bisection import largest
from kvgui.domain.scenario import Scenario
from kvgui.domain.traffic import Request, Traffic
from kvgui.domain.units import Units, counted
from kvgui.engines.registry import engine_of, plan_for, switch_engine, tactics_for
from kvgui.engines.replay import Replay, Tally
from kvgui.planning.traffic import replay_of, replaying_engine
from kvgui.readers.files import Progress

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
    def headline(self) -> str:
        if not self.replay or not self.tally:
            return "Nothing to replay"
        if not self.replay.requests:
            return "Every request is too long to be served"
        count = self.tally.preemptions
        found = counted(count, "preemption") if count else "No preemption"
        if not self.tally.too_long:
            return f"{found} at saturation"
        return f"{found} at saturation, {'and' if count else 'but'} {self.tally.too_long:,} too long to serve"

    @property
    def premise(self) -> str:
        if not self.replay:
            return ""
        users = counted(self.traffic.users, "always-busy user") if self.traffic.users else "an endless queue"
        requests = counted(len(self.replay.requests), "request")
        if self.replay.replicas == 1:
            return f"{requests} from {users}"
        return f"{requests} from {users}; figures are for one of {self.replay.replicas} replicas"

    @property
    def figures(self) -> tuple[str, ...]:
        """In the order of `FIGURES`."""
        tally = self.tally or Tally()
        running = tally.peak_running, tally.typical_running
        return tuple(f"{n:,}" for n in (*running, tally.preemptions, tally.recomputed_tokens, tally.too_long))

    def lines(self, units: Units) -> list[Line]:
        if self.refusal:
            return [self.refusal]
        if not self.replay or not self.replay.requests:
            return list(self.notes)
        return [self._seats_line(self.replay), self._cache_line(self.replay, units), *self.notes]

    def _seats_line(self, replay: Replay) -> Line:
        safe, setting = self.safe_seats, replay.seats_setting
        if safe is None:
            return Line(f"Highest {setting} without preemption: …")
        if not safe:
            return Line(f"No {setting} avoids preemption.")
        text = f"Highest {setting} without preemption: {safe:,}"
        text += " or more." if safe == replay.wanted_seats else "."
        if safe == replay.seats:
            return Line(text)
        return Line(text, f"Use {safe:,}", replay.with_seats(safe))

    def _cache_line(self, replay: Replay, units: Units) -> Line:
        seats = min(replay.possible_seats, len(replay.requests))
        needed = "…" if self.needed_bytes is None else units.size(self.needed_bytes)
        there = units.size(replay.pool_bytes)
        return Line(
            f"Running up to {seats:,} with no wait takes {needed} of cache per GPU; there is {there}."
        )


FIGURES = {
    "Peak running": "The most requests that ran at once.",
    "Typical running": "Requests running at once: the median over all steps.",
    "Preemptions": "How often a running request lost its cache and went back to the queue.",
    "Recomputed tokens": "Tokens that were computed again after a preemption.",
    "Too long": "Requests whose prompt and response exceed the context. They are not replayed.",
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
    requests = traffic.requests()
    try:
        replay = replay_of(scenario, requests, traffic.users)
    except InputError as error:
        return answer._replace(lengths=binned(requests, None), refusal=_way_on(scenario, str(error)))
    tally = replay.run(progress)
    notes = [_too_long_line(answer, replay)] if replay.too_long else []
    if tally.peak_running == replay.seats and (replay.wanted_seats > replay.seats or not traffic.users):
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
    longest = answer.traffic.longest_tokens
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
        f"{text}.",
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
            reason, f"Lower the context to {reach:,}", tactics_for(scenario).with_longest(scenario, reach)
        )
    for count in _MORE_GPUS:
        if _starts(larger := scenario.with_count(count)):
            return Line(reason, f"Use {count} GPUs", larger)
    return Line(reason)


def _starts(scenario: Scenario) -> bool:
    return not plan_for(scenario).usage(scenario.workload).will_not_start


def _longest_that_starts(scenario: Scenario, ceiling: int) -> int:
    return largest(lambda tokens: _starts(tactics_for(scenario).with_longest(scenario, tokens)), ceiling)
