"""vLLM's scheduler, step for step, without visiting a request while it only decodes.

Each step serves running requests in the order of their admission, then admits waiting ones. Only the
newest can still be reading its prompt, so all the others get their one token in every step.

With full attention alone, a decoding request takes a block at a fixed beat, so all that share a beat are
served as one sum until the pool runs short. With other layers it is visited whenever its blocks change.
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

_REPORT_EVERY_STEPS = 1000  # of those that are not skipped
_NEVER = -1
_BY_ADMISSION = attrgetter("order")


class _Job(Struct, eq=False, gc=False):
    request: Request
    total: int  # tokens to compute; the last of the response is never fed back
    target: int  # tokens to compute before the next is sampled
    prefix: Prefix | None = None
    order: int = 0  # of admission; 0 while it is not running
    computed: int = 0  # as of the end of step `seen`
    seen: int = 0
    in_flight: int = 0  # scheduled in that step
    decoding: bool = False
    due: int = _NEVER  # the step of its next visit
    beat: int = _NEVER  # while it decodes unvisited: the steps, modulo the block size, in which it grows
    full_blocks: int = 0  # as of `computed`
    shared_blocks: int = 0  # those of them that are the prefix's
    other_blocks: int = 0
    freed: Run | None = None  # its own blocks, while it waits after a preemption
    ever_computed: int = 0


class Scheduler:
    def __init__(
        self, plan: VllmPlan, blocks: int, seats: int, trial: bool = False, reuses_blocks: bool = True
    ) -> None:
        """A trial ends at its first preemption, and tallies only the peaks."""
        config, layout = plan.config, Layout(plan)
        self.tally, self._layout, self._trial = Tally(peaks_only=trial), layout, trial
        self._block_tokens, self._groups = layout.block_tokens, layout.full_groups
        self._hybrid = bool(layout.others)
        self._pool, self._blocks, self._seats = BlockPool(blocks), blocks, seats
        self._step_tokens, self._lag = config.step_tokens, int(config.async_scheduling)
        self._caching = reuses_blocks and config.prefix_caching and bool(layout.full_groups)
        self._waiting: deque[_Job] = deque()
        self._running: dict[int, _Job] = {}
        self._prefixes: dict[int, Prefix] = defaultdict(Prefix)
        self._blocks_by_beat = [0] * (1 if self._hybrid else layout.block_tokens)
        self._visits: dict[int, list[_Job]] = {}
        self._last_tokens: dict[int, list[_Job]] = {}  # by step, of the jobs that decode unvisited
        self._eventful_steps: list[int] = []
        self._finished: list[_Job] = []  # their last token was scheduled in this step
        self._step = self._admissions = self._decoders = self._budget = 0

    def run(self, requests: list[Request], progress: Progress) -> Tally:
        tally, pool, waiting, running = self.tally, self._pool, self._waiting, self._running
        arrivals = iter(requests)
        coming, begun, until_report = next(arrivals, None), 0, _REPORT_EVERY_STEPS
        landing: list[_Job] = []  # their last token is still in flight
        while coming or waiting or running or landing:
            step, preemptions = self._step, tally.preemptions
            self._budget, self._finished = self._step_tokens - self._decoders, []
            self._serve_running()
            preempted = tally.preemptions > preemptions
            while self._budget and len(running) < self._seats and not preempted:
                if waiting:
                    job = waiting.popleft()
                elif coming and coming.arrival_step <= step:
                    prompt_tokens = coming.prompt_tokens
                    job = _Job(coming, prompt_tokens + coming.response_tokens - 1, prompt_tokens)
                    if coming.prefix_tokens and self._caching:
                        job.prefix = self._prefixes[coming.prefix_id]
                    coming, begun = next(arrivals, None), begun + 1
                else:
                    break
                if self._admit(job):
                    self._serve(job)
                    preempted = not job.order  # a state can take more blocks than admission allowed for
                elif running:
                    waiting.appendleft(job)
                    break
                else:  # it would wait for ever
                    tally.too_long += 1
            ending = self._finished
            if self._lag:
                ending, landing = landing, ending
            steps = 1 if ending or landing or preempted or not self._budget else self._steps_alike(coming)
            tally.tokens_computed += self._step_tokens - self._budget + (steps - 1) * self._decoders
            tally.record(steps, self._blocks - pool.free_blocks, len(running))
            for job in ending:
                if job.order:
                    del running[job.order]
                    self._release(job, job.total)
            self._step = step + steps
            if not (until_report := until_report - 1):
                until_report = _REPORT_EVERY_STEPS
                progress(begun / len(requests))
            if preempted and self._trial:
                break
        return tally

    def _serve_running(self) -> None:
        step, by_beat = self._step, self._blocks_by_beat
        beat = step % len(by_beat)
        if by_beat[beat] > self._pool.free_blocks:
            for job in [job for job in self._running.values() if job.beat == beat]:
                if job.order and self._make_room(job, self._groups):
                    self._pool.take(self._groups)
        else:
            self._pool.take(by_beat[beat])
        if step in self._last_tokens:
            self._finished = self._last_tokens.pop(step)
            self._decoders -= len(self._finished)
            for job in self._finished:
                by_beat[job.beat] -= self._groups
                job.computed, job.decoding, job.beat = job.total, False, _NEVER
                job.full_blocks = -(-job.total // self._block_tokens) * self._groups
        if step in self._visits:
            for job in sorted(self._visits.pop(step), key=_BY_ADMISSION):
                if job.due == step:
                    self._catch_up(job)
                    self._serve(job)
        eventful = self._eventful_steps
        while eventful and eventful[0] <= step:
            heappop(eventful)

    def _steps_alike(self, coming: Request | None) -> int:
        """How many steps, this one included, pass before any request arrives, grows or finishes."""
        step, by_beat = self._step, self._blocks_by_beat
        arrival = [coming.arrival_step] if coming and coming.arrival_step > step else []
        steps = min(self._eventful_steps[:1] + arrival, default=step + 1) - step
        beats = len(by_beat)
        for ahead in range(1, min(steps, beats + 1)):
            if by_beat[(step + ahead) % beats]:
                return ahead
        return steps

    def _admit(self, job: _Job) -> bool:
        pool, tally = self._pool, self.tally
        wanted = -(-job.target // self._block_tokens) * self._groups
        shared = own = cached_tokens = 0
        if reuses := job.prefix or job.freed:
            shared, own = self._cached_blocks(job)
            cached_tokens = (shared + own) // self._groups * self._block_tokens
            wanted -= min(shared, job.prefix.held_blocks) if job.prefix else 0
        if self._hybrid:
            wanted += self._layout.other_blocks_to_admit(job.target, cached_tokens)
        if wanted > pool.free_blocks:
            tally.held_back = True
            return False
        if (peak := self._blocks - pool.free_blocks + wanted) > tally.peak_blocks_wanted:
            tally.peak_blocks_wanted = peak
        if reuses:
            if job.prefix:
                pool.hold(job.prefix, 0, shared)
            if job.freed:
                pool.revive(job.freed, own)
            job.shared_blocks, job.freed = shared, None
        if job.ever_computed > cached_tokens:
            tally.recomputed_tokens += job.ever_computed - cached_tokens
        job.order = self._admissions = self._admissions + 1
        job.computed, job.full_blocks = cached_tokens, shared + own
        self._running[job.order] = job
        return True

    def _cached_blocks(self, job: _Job) -> tuple[int, int]:
        """Those of its prefix, and those of its own from before a preemption."""
        size, groups = self._block_tokens, self._groups
        most = (job.target - 1) // size * groups  # one token is always left to compute
        shared = sharable = own = 0
        if job.prefix:
            sharable = job.request.prefix_tokens // size * groups
            shared = min(job.prefix.cached_blocks // groups * groups, sharable, most)
        if job.freed and shared == sharable:
            own = min(job.freed.blocks // groups * groups, most - shared)
        return shared, own

    def _serve(self, job: _Job) -> None:
        """Schedule the job's next tokens, and note when it next needs attention."""
        computed = job.computed
        if job.decoding:
            new_tokens = 1
        elif (new_tokens := job.target - computed) > self._budget:
            new_tokens = self._budget
        tokens = computed + new_tokens
        full = -(-tokens // self._block_tokens) * self._groups
        wanted, other, steady = full - job.full_blocks, 0, True
        if self._hybrid:
            processed = computed - job.in_flight * self._lag
            other = self._layout.other_blocks(tokens, processed)
            wanted += other - job.other_blocks
            # Windows and states reach back over the last of a prompt for as long as that is in flight.
            steady = tokens - processed <= 1 + self._lag
        if wanted > self._pool.free_blocks and not self._make_room(job, wanted):
            return
        self._pool.take(wanted)
        if self._layout.others:  # a window may give blocks back later in this very step
            held = self._blocks - self._pool.free_blocks
            self.tally.peak_blocks_wanted = max(self.tally.peak_blocks_wanted, held)
        step = self._step
        job.computed, job.seen, job.in_flight = tokens, step, new_tokens
        job.full_blocks, job.other_blocks = full, other
        if job.decoding:
            self._decoders -= 1
        else:
            self._budget -= new_tokens
            if job.prefix:
                self._share(job, job.prefix)
        if tokens == job.total:
            job.decoding, job.due = False, _NEVER
            self._finished.append(job)
            return
        if tokens < job.target:
            calendar, due = self._visits, step + 1
        else:
            job.decoding = True
            self._decoders += 1
            if self._hybrid:
                quiet = self._layout.quiet_steps(tokens, self._lag) if steady else 0
                calendar, due = self._visits, step + min(1 + quiet, job.total - tokens)
            else:
                job.beat = (step + 1 - tokens) % self._block_tokens
                self._blocks_by_beat[job.beat] += self._groups
                calendar, due = self._last_tokens, step + job.total - tokens
        job.due = due
        if due in calendar:
            calendar[due].append(job)
        else:
            calendar[due] = [job]
            heappush(self._eventful_steps, due)

    def _share(self, job: _Job, prefix: Prefix) -> None:
        """Blocks of a shared prefix that this job was the first to compute become the prefix's."""
        blocks = min(job.computed, job.request.prefix_tokens) // self._block_tokens * self._groups
        if blocks > job.shared_blocks and prefix.cached_blocks == job.shared_blocks:
            self._pool.hold(prefix, job.shared_blocks, blocks)
            job.shared_blocks = blocks

    def _catch_up(self, job: _Job) -> None:
        """Count the tokens that a decoding job was given since it was last visited."""
        if job.decoding and (steps := self._step - 1 - job.seen):
            job.computed, job.seen, job.in_flight = job.computed + steps, self._step - 1, 1
            job.full_blocks = -(-job.computed // self._block_tokens) * self._groups

    def _make_room(self, job: _Job, blocks: int) -> bool:
        """Preempt the newest requests until the blocks are free. False if the job itself had to go."""
        while job.order and blocks > self._pool.free_blocks:
            self._preempt(self._running.popitem()[1])
        return bool(job.order)

    def _preempt(self, job: _Job) -> None:
        self.tally.preemptions += 1
        self._catch_up(job)
        if job.beat != _NEVER:
            self._blocks_by_beat[job.beat] -= self._groups
            self._last_tokens[job.due].remove(job)
        sampled = job.computed > job.target  # the token in flight is not known yet, so it is not cached
        job.freed = self._release(job, job.computed - self._lag * sampled)
        job.ever_computed = max(job.ever_computed, job.computed)
        job.target = job.computed + 1 if job.computed >= job.target else job.target
        self._budget += job.decoding
        self._decoders -= job.decoding
        job.order = job.in_flight = job.shared_blocks = job.other_blocks = 0
        job.decoding, job.due, job.beat = False, _NEVER, _NEVER
        if job.computed < job.total:  # else its last token is on its way, and ends it
            self._waiting.appendleft(job)

    def _release(self, job: _Job, cached_tokens: int) -> Run | None:
        pool, held = self._pool, job.full_blocks + job.other_blocks
        if not self._caching:
            pool.take(-held)
            return None
        reusable = max(0, cached_tokens // self._block_tokens * self._groups - job.shared_blocks)
        pool.take(reusable + job.shared_blocks - held)
        freed = pool.free_cached(reusable) if reusable else None
        if job.prefix:
            pool.hold(job.prefix, job.shared_blocks, 0)
        return freed
