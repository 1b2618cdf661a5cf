"""vLLM's scheduler, step for step, without visiting a decoding request between its changes of blocks.

Each step serves running requests in the order of their admission, then admits waiting ones. Only the
newest can still be reading its prompt, so all the others get their one token in every step.
"""

from collections import defaultdict, deque
from heapq import heappop, heappush
from operator import attrgetter

from msgspec import Struct

from kvgui.domain.traffic import Request
from kvgui.engines.replay import Tally
from kvgui.engines.vllm.plan import VllmPlan
from kvgui.engines.vllm.replay.blocks import BlockPool, Prefix, Run
from kvgui.engines.vllm.replay.layout import Layout
from kvgui.readers.files import Progress

_REPORT_EVERY_VISITS = 2000


class _Job(Struct, eq=False):
    request: Request
    total: int  # tokens to compute; the last of the response is never fed back
    target: int  # tokens to compute before the next is sampled
    prefix: Prefix | None
    order: int = 0  # of admission; 0 while it is not running
    computed: int = 0  # as of the end of step `seen`
    seen: int = 0
    in_flight: int = 0  # scheduled in that step
    decoding: bool = False
    due: int = -1
    shared_blocks: int = 0
    own_blocks: int = 0
    other_blocks: int = 0
    freed: Run | None = None  # its own blocks, while it waits after a preemption
    ever_computed: int = 0


class Scheduler:
    def __init__(self, plan: VllmPlan, blocks: int, seats: int) -> None:
        config = plan.config
        self.tally, self._layout = Tally(), Layout(plan)
        self._pool, self._blocks, self._seats = BlockPool(blocks), blocks, seats
        self._step_tokens, self._lag = config.step_tokens, int(config.async_scheduling)
        self._caching = config.prefix_caching and bool(self._layout.full_groups)
        self._waiting: deque[_Job] = deque()
        self._running: dict[int, _Job] = {}
        self._prefixes: dict[int, Prefix] = defaultdict(Prefix)
        self._visits: dict[int, list[_Job]] = {}
        self._endings: dict[int, list[_Job]] = {}
        self._eventful_steps: list[int] = []
        self._step = self._admissions = self._decoders = self._budget = 0

    def run(self, requests: list[Request], progress: Progress, until_preempted: bool) -> Tally:
        arrivals = iter(requests)
        coming, begun, tally = next(arrivals, None), 0, self.tally
        visits = 0
        while coming or self._waiting or self._running or self._endings:
            step, preemptions = self._step, tally.preemptions
            self._budget = self._step_tokens - self._decoders
            for job in sorted(self._visits.pop(step, ()), key=attrgetter("order")):
                if job.due == step and job.order:
                    self._serve(job)
            while tally.preemptions == preemptions and self._budget and len(self._running) < self._seats:
                if not self._waiting and coming and coming.arrival_step <= step:
                    self._waiting.append(self._job(coming))
                    coming, begun = next(arrivals, None), begun + 1
                if not self._waiting or not self._admit(self._waiting[0]):
                    break
            tally.tokens_computed += self._step_tokens - self._budget
            steps = 1 if tally.preemptions > preemptions else self._steps_alike(coming)
            tally.tokens_computed += (steps - 1) * self._decoders
            tally.record(steps, self._blocks - self._pool.free_blocks, len(self._running))
            for job in self._endings.pop(step, ()):
                self._end(job)
            self._step += steps
            if (visits := visits + 1) % _REPORT_EVERY_VISITS == 0:
                progress(begun / len(requests))
            if until_preempted and tally.preemptions:
                break
        return tally

    def _steps_alike(self, coming: Request | None) -> int:
        """How many steps, this one included, pass before anything but decoding happens."""
        step, eventful = self._step, self._eventful_steps
        while eventful and eventful[0] <= step:
            heappop(eventful)
        if step in self._endings or not self._budget:
            return 1
        arrival = [coming.arrival_step] if coming and coming.arrival_step > step else []
        return min(eventful[:1] + arrival, default=step + 1) - step

    def _job(self, request: Request) -> _Job:
        prefix = self._prefixes[request.prefix_id] if self._caching and request.prefix_tokens else None
        return _Job(
            request, request.prompt_tokens + request.response_tokens - 1, request.prompt_tokens, prefix
        )

    def _admit(self, job: _Job) -> bool:
        layout, pool, prefix = self._layout, self._pool, job.prefix
        size, groups = layout.block_tokens, layout.full_groups
        most = (job.target - 1) // size * groups  # one token is always left to compute
        sharable = job.request.prefix_tokens // size * groups if prefix else 0
        shared = min(prefix.cached_blocks // groups * groups, sharable, most) if prefix else 0
        own = (
            min(job.freed.blocks // groups * groups, most - shared) if job.freed and shared == sharable else 0
        )
        cached_tokens = (shared + own) // (groups or 1) * size
        wanted = -(-job.target // size) * groups - (min(shared, prefix.held_blocks) if prefix else 0)
        wanted += layout.other_blocks_to_admit(job.target, cached_tokens) if layout.others else 0
        if wanted > pool.free_blocks:
            if not self._running:  # it would wait for ever
                self.tally.too_long += 1
                self._waiting.popleft()
            return not self._running
        used = self._blocks - pool.free_blocks
        self.tally.peak_blocks_wanted = max(self.tally.peak_blocks_wanted, used + wanted)
        if prefix:
            pool.hold(prefix, 0, shared)
        if job.freed:
            pool.revive(job.freed, own)
        self._waiting.popleft()
        self._admissions += 1
        self._running[self._admissions] = job
        job.order, job.shared_blocks, job.own_blocks, job.freed = self._admissions, shared, own, None
        job.computed, job.in_flight = cached_tokens, 0
        self.tally.recomputed_tokens += max(0, job.ever_computed - cached_tokens)
        self._serve(job)
        return True

    def _serve(self, job: _Job) -> None:
        """Schedule the job's next tokens, preempting the newest requests if its blocks call for it."""
        layout, pool, step = self._layout, self._pool, self._step
        self._catch_up(job)
        new_tokens = 1 if job.decoding else min(job.target - job.computed, self._budget)
        tokens = job.computed + new_tokens
        own = -(-tokens // layout.block_tokens) * layout.full_groups - job.shared_blocks
        processed = job.computed - job.in_flight * self._lag
        other = layout.other_blocks(tokens, processed) if layout.others else 0
        wanted = own - job.own_blocks + other - job.other_blocks
        while wanted > pool.free_blocks:
            self._preempt(self._running.popitem()[1])
            if not job.order:
                return
        pool.take(wanted)
        job.computed, job.seen, job.in_flight = tokens, step, new_tokens
        job.own_blocks, job.other_blocks = own, other
        if not job.decoding:
            self._budget -= new_tokens
            self._share(job)
        self._plan_next_visit(job, steady=tokens - processed <= 1 + self._lag)

    def _share(self, job: _Job) -> None:
        """Blocks of a shared prefix that this job was the first to compute become the prefix's."""
        if (prefix := job.prefix) and prefix.cached_blocks == job.shared_blocks:
            layout = self._layout
            blocks = min(job.computed, job.request.prefix_tokens) // layout.block_tokens * layout.full_groups
            if blocks > job.shared_blocks:
                self._pool.hold(prefix, job.shared_blocks, blocks)
                job.own_blocks -= blocks - job.shared_blocks
                job.shared_blocks = blocks

    def _plan_next_visit(self, job: _Job, steady: bool) -> None:
        step, decoding = self._step, job.target <= job.computed < job.total
        self._decoders += decoding - job.decoding
        job.decoding = decoding
        if job.computed == job.total:
            job.due = -1
            self._note(self._endings, step + self._lag, job)
            return
        quiet = 0
        # Windows and states reach back over the last of a prompt for as long as that is in flight.
        if decoding and (steady or not self._layout.others):
            quiet = min(self._layout.quiet_steps(job.computed, self._lag), job.total - job.computed - 1)
        job.due = step + 1 + quiet
        self._note(self._visits, job.due, job)

    def _note(self, calendar: dict[int, list[_Job]], step: int, job: _Job) -> None:
        if step in calendar:
            calendar[step].append(job)
        else:
            calendar[step] = [job]
            heappush(self._eventful_steps, step)

    def _catch_up(self, job: _Job) -> None:
        """Count the tokens that a decoding job was given since it was last visited."""
        if job.decoding and (steps := self._step - 1 - job.seen):
            job.computed, job.seen, job.in_flight = job.computed + steps, self._step - 1, 1

    def _preempt(self, job: _Job) -> None:
        self.tally.preemptions += 1
        self._catch_up(job)
        sampled = job.computed > job.target  # the token in flight is not known yet, so it is not cached
        job.freed = self._release(job, job.computed - self._lag * sampled)
        job.ever_computed = max(job.ever_computed, job.computed)
        job.target = job.computed + 1 if job.computed >= job.target else job.target
        self._budget += job.decoding
        self._decoders -= job.decoding
        job.decoding, job.due = False, -1
        if job.computed < job.total:  # else its last token is on its way, and ends it
            self._waiting.appendleft(job)

    def _end(self, job: _Job) -> None:
        if job.order:
            del self._running[job.order]
            self._release(job, job.computed)

    def _release(self, job: _Job, cached_tokens: int) -> Run | None:
        layout, pool = self._layout, self._pool
        reusable = cached_tokens // layout.block_tokens * layout.full_groups - job.shared_blocks
        reusable = max(0, reusable) if self._caching else 0
        pool.take(reusable - job.own_blocks - job.other_blocks)
        freed = pool.free_cached(reusable) if reusable else None
        if job.prefix:
            pool.hold(job.prefix, job.shared_blocks, 0)
        job.order = job.shared_blocks = job.own_blocks = job.other_blocks = 0
        return freed
