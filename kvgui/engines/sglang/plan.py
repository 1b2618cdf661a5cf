"""The budget of each GPU, and what a workload takes from it."""

from kvgui.domain.precision import FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.usage import GPU, Device, Fact, Usage
from kvgui.domain.workload import Workload
from kvgui.engines.dense import rows_of
from kvgui.engines.plan import Plan
from kvgui.engines.protocol import Engine
from kvgui.engines.sglang.cache_types import CACHE_TYPES
from kvgui.engines.sglang.free_memory import free_memory
from kvgui.engines.sglang.resolved import Resolved

_H100_FRACTION = 0.83


class SglangPlan(Plan):
    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.config = config = Resolved(scenario, self.model, self.release)
        native = FORMATS[self.model.precision]
        self.cache, self.tensor_gpus = CACHE_TYPES.get(scenario.cache_precision, native), config.tensor_gpus
        self.doubts.append("SGLang’s pools and defaults are only approximated.")
        share_bytes = self.model.weights_bytes * config.replicas // config.gpus
        self.weights = [[self.weights_term(share_bytes, self.weights_working, as_stored=False)]]  # by stage
        self.free = [free_memory(config, self.weights[0], self.measured_card(0))]  # by stage
        self.fraction = config.settings.mem_fraction_static or _H100_FRACTION
        stores = self.model.store_counts.items()
        self._rows = [rows for store, count in stores for rows in rows_of(store, count, self.cache, native)]

    def allocate(self, workload: Workload) -> Usage:
        free = self.free[0]
        terms = [*free.loaded, *(rows.term(workload) for rows in self._rows)]
        return Usage([Device(GPU, int(free.before_bytes * self.fraction), terms, count=self.config.gpus)])

    def facts(self, workload: Workload) -> list[Fact]:
        free = self.free[0]
        budget_bytes = max(0, int(free.after_bytes - free.before_bytes * (1 - self.fraction)))
        token_bytes = sum(rows.layers * rows.row_bytes for rows in self._rows if rows.noun)
        return [
            Fact("max_total_num_tokens", "Tokens in the pool", budget_bytes // max(1, token_bytes)),
            Fact("mem_fraction_static", "Memory share", self.fraction),
        ]
