"""Will this traffic be preempted, and what would it take not to be?"""

from math import log

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Scenario
from kvgui.domain.traffic import Request
from kvgui.domain.units import ceil_div
from kvgui.engines.registry import plan_for, with_settings
from kvgui.engines.replay import Replay, Tally
from kvgui.engines.vllm.plan import VllmPlan
from kvgui.engines.vllm.releases import Rule
from kvgui.engines.vllm.replay.scheduler import Scheduler
from kvgui.readers.files import Progress, unwatched

_ENDLESS_BLOCKS = 2**60


class VllmReplay(Replay):
    seats_setting = "max_num_seqs"

    def __init__(self, scenario: Scenario, requests: list[Request], users: int | None = None) -> None:
        plan = plan_for(scenario)
        assert isinstance(plan, VllmPlan)
        if refusal := plan.usage(scenario.workload).will_not_start:
            raise InputError(f"A replay needs a vLLM that starts. {refusal}")
        if not plan.groups:
            raise InputError("A replay needs a cache, and this model keeps none.")
        config = plan.config
        self._scenario, self.replicas = scenario, config.replicas
        self.plan, self.longest_tokens = plan, plan.model_len(scenario.workload)
        self.requests = [r for r in requests if r.prompt_tokens + r.response_tokens <= self.longest_tokens]
        self.too_long = len(requests) - len(self.requests)
        self.wanted_seats = ceil_div(users, config.replicas) if users else config.max_sequences
        self.seats = min(self.wanted_seats, config.max_sequences)
        self.possible_seats = min(self.wanted_seats, config.step_tokens)
        self.pool_blocks = plan.num_blocks - 1
        self.pool_bytes = plan.num_blocks * plan.block_bytes
        self._shares_prefixes = any(request.prefix_tokens for request in self.requests)
        self._tally: Tally | None = None

    def run(self, progress: Progress = unwatched) -> Tally:
        self._tally = Scheduler(self.plan, self.pool_blocks, self.seats).run(self.requests, progress)
        self._tally.too_long += self.too_long
        return self._tally

    def highest_safe_seats(self, progress: Progress = unwatched) -> int:
        """A try that is preempted ends there, while a safe one takes the whole traffic, so tries aim high."""
        seats = ceiling = min(self.possible_seats, len(self.requests) or 1)
        safe, unsafe = 0, ceiling + 1

        def report(_: float = 0) -> None:
            progress(1 - log(unsafe - safe, ceiling + 1))

        while unsafe - safe > 1:
            known = self._tally if seats == self.seats else None
            tally = known or self._trial(self.pool_blocks, seats, report)
            if tally.preemptions:
                unsafe = tally.peak_running  # the seats that nobody took made no difference
            else:
                safe = seats
            seats = unsafe - ceil_div(unsafe - safe, 8)
            report()
        return self.possible_seats if safe == ceiling else safe

    def needed_bytes(self, progress: Progress = unwatched) -> int:
        tally = self._unhindered_run() or self._trial(_ENDLESS_BLOCKS, self.possible_seats, progress)
        return (max(tally.peak_blocks_used, tally.peak_blocks_wanted) + 1) * self.plan.block_bytes

    def doubts(self, tally: Tally) -> list[str]:
        config, found = self.plan.config, []
        reuses = tally.preemptions or self._shares_prefixes
        if config.prefix_caching and (config.recurrent or (config.windowed and reuses)):
            found.append("With prefix caching, the replay of sliding and recurrent layers is approximate.")
        if config.stages > 1 or config.settings.draft_tokens:
            found.append("The replay leaves out the overlap of pipeline stages, and draft tokens.")
        if Rule.ADMITS_WHOLE_PROMPTS not in config.rules:
            found.append(
                f"vLLM {config.release} admits a prompt before all of it fits, so it may preempt more."
            )
        return found

    def with_seats(self, seats: int) -> Scenario:
        return with_settings(self._scenario, max_num_seqs=seats)

    def _unhindered_run(self) -> Tally | None:
        """The first run, if an endless pool would repeat it. A prefix could outlast its eviction there."""
        tally = self._tally
        if not tally or tally.preemptions or tally.held_back or self._shares_prefixes:
            return None
        return tally if self.seats == self.possible_seats else None

    def _trial(self, blocks: int, seats: int, progress: Progress) -> Tally:
        """Up to the first preemption. Before that, only a shared prefix is ever found in the cache."""
        scheduler = Scheduler(self.plan, blocks, seats, trial=True, reuses_blocks=self._shares_prefixes)
        return scheduler.run(self.requests, progress)
