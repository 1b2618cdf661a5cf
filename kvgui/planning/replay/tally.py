"""What a replay saw, in memory that does not grow with its length."""

from collections import Counter

TIMELINE_POINTS = 512


class Tally:
    def __init__(self) -> None:
        self.steps = self.preemptions = self.tokens_computed = self.recomputed_tokens = self.too_long = 0
        self.peak_blocks_used = 0
        self.peak_blocks_wanted = 0  # a pool this large would have held nobody back
        self.steps_by_running: Counter[int] = Counter()
        self.steps_per_point = 1
        self.blocks_used: list[int] = []  # the most in each stretch of `steps_per_point`

    @property
    def peak_running(self) -> int:
        return max(self.steps_by_running, default=0)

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
        first, self.steps = self.steps, self.steps + steps
        self.steps_by_running[running] += steps
        if blocks > self.peak_blocks_used:
            self.peak_blocks_used = blocks
        while self.steps > 2 * TIMELINE_POINTS * self.steps_per_point:
            self.blocks_used = [max(self.blocks_used[i : i + 2]) for i in range(0, len(self.blocks_used), 2)]
            self.steps_per_point *= 2
        points = self.blocks_used
        if first % self.steps_per_point and blocks > points[-1]:
            points[-1] = blocks
        if (missing := (self.steps - 1) // self.steps_per_point + 1 - len(points)) > 0:
            points += [blocks] * missing
