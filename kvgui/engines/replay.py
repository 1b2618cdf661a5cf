"""Traffic replayed through an engine's scheduler, and what a replay saw."""

from abc import ABC, abstractmethod
from collections import Counter

from kvgui.domain.scenario import Scenario
from kvgui.domain.traffic import Request
from kvgui.readers.files import Progress, unwatched

TIMELINE_POINTS = 512


class Tally:
    """Its memory does not grow with the length of the replay."""

    def __init__(self, peaks_only: bool = False) -> None:
        self._peaks_only = peaks_only  # a search has no use for the timeline or the median
        self.steps = self.preemptions = self.tokens_computed = self.recomputed_tokens = self.too_long = 0
        self.peak_blocks_used = self.peak_running = 0
        self.held_back = False  # whether a request had a seat, but had to wait for blocks
        self.peak_blocks_wanted = 0  # a pool this large would have held nobody back
        self.steps_by_running: Counter[int] = Counter()
        self.steps_per_point = 1
        self.blocks_used: list[int] = []  # the most in each stretch of `steps_per_point`

    @property
    def typical_running(self) -> int:
        """The median over all steps."""
        seen = 0
        for running, steps in sorted(self.steps_by_running.items()):
            seen += steps
            if 2 * seen >= self.steps:
                return running
        return 0

    def record(self, steps: int, blocks: int, running: int) -> None:
        """The next `steps` steps were all alike."""
        if blocks > self.peak_blocks_used:
            self.peak_blocks_used = blocks
        if running > self.peak_running:
            self.peak_running = running
        if self._peaks_only:
            return
        first, self.steps = self.steps, self.steps + steps
        self.steps_by_running[running] += steps
        while self.steps > 2 * TIMELINE_POINTS * self.steps_per_point:
            self.blocks_used = [max(self.blocks_used[i : i + 2]) for i in range(0, len(self.blocks_used), 2)]
            self.steps_per_point *= 2
        points = self.blocks_used
        if first % self.steps_per_point and blocks > points[-1]:
            points[-1] = blocks
        if (missing := (self.steps - 1) // self.steps_per_point + 1 - len(points)) > 0:
            points += [blocks] * missing


class Replay(ABC):
    """Traffic at saturation, on one replica: the queue is never empty while a user has a request left."""

    seats_setting: str  # what the engine calls its limit on running requests
    requests: list[Request]  # those that are not too long
    too_long: int
    longest_tokens: int
    replicas: int
    wanted_seats: int  # this replica's users
    possible_seats: int  # as many of them as could run, were the limit raised
    seats: int  # as many as the limit lets run
    pool_blocks: int
    pool_bytes: int

    @abstractmethod
    def run(self, progress: Progress = unwatched) -> Tally: ...

    @abstractmethod
    def highest_safe_seats(self, progress: Progress = unwatched) -> int:
        """The limit, up to the users, that runs without preemption while one more does not."""

    @abstractmethod
    def needed_bytes(self, progress: Progress = unwatched) -> int:
        """The cache, per GPU, in which every user runs at once and nobody is preempted or kept waiting."""

    @abstractmethod
    def doubts(self, tally: Tally) -> list[str]:
        """Where this replay may stray from the engine's own scheduler."""

    @abstractmethod
    def with_seats(self, seats: int) -> Scenario:
        """The replayed scenario with that limit."""
