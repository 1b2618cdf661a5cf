"""What the requests of one attention group take from the pools."""

from msgspec import Struct

from kvgui.domain.model import Grade
from kvgui.domain.stores import Part
from kvgui.domain.units import ceil_div, counted, round_up
from kvgui.domain.usage import Term
from kvgui.domain.workload import Workload
from kvgui.engines.prefix import Sharing
from kvgui.engines.sglang.cells import Cell
from kvgui.engines.sglang.pools import Stage
from kvgui.engines.sglang.resolved import Resolved
from kvgui.engines.sglang.states import slots_per_request
from kvgui.engines.sglang.windows import in_flight_tokens, kept_tokens


class Demand(Struct, frozen=True):
    """On one GPU, in whole pages."""

    requests: int
    tokens: int
    sliding_tokens: int
    slots_each: int

    def terms(self, stage: Stage) -> list[Term]:
        terms = [
            _cell_term(cell, self.sliding_tokens if cell.slides else self.tokens) for cell in stage.cells
        ]
        if not stage.slot_bytes:
            return terms

        def working() -> str:
            slots = f"{counted(self.requests, 'request')} × {counted(self.slots_each, 'slot')}"
            return f"{slots} × {stage.slot_bytes:,} B"

        state_bytes = self.requests * self.slots_each * stage.slot_bytes
        return [Term(Part.STATE, "Recurrent states", state_bytes, working), *terms]


def sharing_of(config: Resolved, stages: list[Stage]) -> Sharing:
    """The radix cache matches whole pages."""
    if config.settings.disable_radix_cache:
        return Sharing(obstacle="the radix cache is off")
    if all(cell.slides for stage in stages for cell in stage.cells):
        return Sharing(obstacle="no layer keeps every token")
    return Sharing(
        config.page_tokens * config.settings.dcp_size,
        config.replicas * config.attention_groups,
        has_sliding=config.window is not None,
        has_recurrent=any(stage.slot_bytes for stage in stages),
    )


def demand_of(config: Resolved, workload: Workload, sharing: Sharing) -> Demand:
    if (groups := config.replicas * config.attention_groups) > 1:
        workload = workload.with_batch(ceil_div(workload.batch, groups))
    page, sharers = config.page_tokens, config.settings.dcp_size
    held = [(round_up(ceil_div(group.tokens, sharers), page), group.count) for group in workload.lengths]
    tokens, sliding_tokens = sum([each * count for each, count in held]), 0
    if config.window is not None:
        kept = kept_tokens(config)
        reading = in_flight_tokens(config) if config.step_tokens > 0 else workload.context
        sliding_tokens = min(tokens, sum([min(each, kept) * count for each, count in held]) + reading)
    tokens -= sharing.saved_tokens(workload) // sharers
    return Demand(workload.batch, tokens, sliding_tokens, slots_per_request(config))


def _cell_term(cell: Cell, tokens: int) -> Term:
    def working() -> str:
        return f"{counted(cell.layers, 'layer')} × {cell.shape} × {counted(tokens, 'token')}"

    return Term(cell.part, cell.label, round(cell.size_bytes * tokens), working, Grade.EXACT)
