"""vLLM's free list, counted in runs instead of single blocks.

Freed blocks that hold no reusable prefix go first; then cached ones, the longest unused first, and of
one request's the last block first. So a cached prefix only ever shrinks from its end, and a count is enough.
"""

from collections import deque

from msgspec import Struct


class Run(Struct, gc=False):
    """Cached blocks that were freed together."""

    blocks: int


class Prefix:
    """Blocks that several requests can hold at once: each holds the first so many."""

    def __init__(self) -> None:
        self.holders: dict[int, int] = {}  # blocks held: how many requests hold that many
        self.runs: list[Run] = []  # its freed blocks, those nearest the end first

    @property
    def held_blocks(self) -> int:
        return max(self.holders, default=0)

    @property
    def cached_blocks(self) -> int:
        return self.held_blocks + sum([run.blocks for run in self.runs])


class BlockPool:
    def __init__(self, blocks: int) -> None:
        self.free_blocks = blocks
        self._uncached_blocks = blocks
        self._cached: deque[Run] = deque()

    def take(self, blocks: int) -> None:
        """New blocks; a negative number gives back some that nobody can reuse."""
        self.free_blocks -= blocks
        self._uncached_blocks -= blocks
        while self._uncached_blocks < 0:
            oldest = self._cached[0]
            evicted = min(oldest.blocks, -self._uncached_blocks)
            oldest.blocks -= evicted
            self._uncached_blocks += evicted
            if not oldest.blocks:
                self._cached.popleft()

    def free_cached(self, blocks: int) -> Run:
        run = Run(blocks)
        if blocks:
            self.free_blocks += blocks
            self._cached.append(run)
        return run

    def revive(self, run: Run, blocks: int) -> None:
        run.blocks -= blocks
        self.free_blocks -= blocks

    def hold(self, prefix: Prefix, before: int, after: int) -> None:
        """A request goes from holding `before` of the prefix's blocks to holding `after`."""
        held_blocks = prefix.held_blocks
        for blocks, change in ((after, 1), (before, -1)):
            if blocks and (count := prefix.holders.pop(blocks, 0) + change):
                prefix.holders[blocks] = count
        gained = prefix.held_blocks - held_blocks
        if gained < 0:
            prefix.runs.append(self.free_cached(-gained))
        while gained > 0 and prefix.runs:
            revived = min(gained, prefix.runs[-1].blocks)
            self.revive(prefix.runs[-1], revived)
            gained -= revived
            if not prefix.runs[-1].blocks:
                prefix.runs.pop()
