"""The pools that SGLang makes of a budget, as in its model_executor/pool_configurator.py."""

from msgspec import Struct

from kvgui.domain.units import GIB, Units, counted
from kvgui.engines.sglang.cells import Cell, cells_of, draft_cells, token_bytes
from kvgui.engines.sglang.compressed import compressed_cells, padding_bytes, waiting_bytes
from kvgui.engines.sglang.resolved import Resolved
from kvgui.engines.sglang.states import StatePool, slot_bytes, slots_per_request, state_pool
from kvgui.engines.sglang.windows import capped_tokens

_REQUESTS_PER_CONTEXT, _FEWEST_REQUESTS, _MOST_REQUESTS = 512, 2048, 4096
_TABLE_ENTRY_BYTES = 4
_size = Units.BINARY.size


class Stage(Struct, frozen=True):
    """What one GPU of a pipeline stage pays."""

    layers: range
    cells: list[Cell]
    unbudgeted: list[Cell]  # allocated all the same
    slot_bytes: int
    fixed_bytes: int  # of the budget, whatever the number of tokens


class Pools(Struct, frozen=True):
    """Of one GPU. Every stage has as many tokens and slots."""

    tokens: int = 0
    sliding_tokens: int = 0
    states: StatePool = StatePool()
    requests: int = 0
    problem: str = ""  # why SGLang would not start with them


def stages(config: Resolved) -> list[Stage]:
    return [_stage(config, layers) for layers in config.stage_layers]


def pools_of(config: Resolved, stages: list[Stage], rest_gib: float) -> Pools:
    if rest_gib <= 0:
        lack = _size(round(-rest_gib * GIB))
        return Pools(problem=f"The weights exceed SGLang’s share of the card by {lack}, leaving no cache.")
    states = state_pool(config, rest_gib)
    budget_bytes = int((rest_gib - states.size_bytes / GIB) * GIB)
    if budget_bytes <= 0:
        held = f"{counted(states.slots, 'state slot')} would take {_size(states.size_bytes)}"
        return Pools(problem=f"{held}, but only {_size(int(rest_gib * GIB))} is left beside the weights.")
    tokens, sliding_tokens = _token_counts(config, stages, budget_bytes)
    requests = _requests(config, tokens, states)
    return Pools(tokens, sliding_tokens, states, requests, _problem(config, tokens, sliding_tokens, states))


def pools_bytes(stage: Stage, pools: Pools) -> int:
    """What the pools take of the budget."""
    states = pools.states
    full_bytes = pools.tokens * token_bytes(stage.cells)
    sliding_bytes = pools.sliding_tokens * token_bytes(stage.cells, sliding=True)
    state_bytes = (states.slots + 1) * stage.slot_bytes + states.draft_bytes
    return round(full_bytes + sliding_bytes) + state_bytes + stage.fixed_bytes


def table_bytes(config: Resolved, pools: Pools) -> int:
    """The place of each token of each request, at the longest that one may be. It is outside the budget."""
    return (pools.requests + 1) * (config.context + config.page_tokens) * _TABLE_ENTRY_BYTES


def unbudgeted_bytes(config: Resolved, stage: Stage, pools: Pools) -> int:
    """The request table, a spare page in each pool, and a draft's cache that SGLang overlooks."""
    page = config.page_tokens
    spare_bytes = page * sum(cell.size_bytes for cell in stage.cells)
    return table_bytes(config, pools) + round(
        spare_bytes + (pools.tokens + page) * token_bytes(stage.unbudgeted)
    )


def _stage(config: Resolved, layers: range) -> Stage:
    state_bytes = slot_bytes(config, layers)
    if config.compressed:
        fixed_bytes = waiting_bytes(config, layers) + padding_bytes(config, layers)
        return Stage(layers, compressed_cells(config, layers), [], state_bytes, fixed_bytes)
    cells = cells_of(config, layers)
    drafts = draft_cells(config, cells)
    if config.speculation and not config.speculation.is_budgeted:
        return Stage(layers, cells, drafts, state_bytes, 0)
    return Stage(layers, cells + drafts, [], state_bytes, 0)


def _token_counts(config: Resolved, stages: list[Stage], budget_bytes: int) -> tuple[int, int]:
    """In the full pool and the sliding one."""
    asked, page, cap = config.settings.max_total_tokens, config.page_tokens, capped_tokens(config)
    limits = []
    for stage in stages:
        full_bytes, sliding_bytes = token_bytes(stage.cells), token_bytes(stage.cells, sliding=True)
        each_bytes = full_bytes + (0 if cap else config.sliding_ratio * sliding_bytes)
        if each_bytes:
            limits.append(int((budget_bytes - stage.fixed_bytes - (cap or 0) * sliding_bytes) // each_bytes))
    most = max(0, min(limits, default=asked or config.context)) // page * page
    if asked and asked < most:
        most = asked
        cap = cap if config.compressed else cap and min(cap, asked)
    tokens = most // page * page
    if config.window is None:
        return tokens, 0
    return tokens, cap or int(tokens * config.sliding_ratio) // page * page


def _requests(config: Resolved, tokens: int, states: StatePool) -> int:
    by_pool = max(_FEWEST_REQUESTS, min(int(tokens / config.context * _REQUESTS_PER_CONTEXT), _MOST_REQUESTS))
    requests = min(config.asked_requests or by_pool, tokens // 2)
    return min(requests, states.slots // slots_per_request(config)) if states.slot_bytes else requests


def _problem(config: Resolved, tokens: int, sliding_tokens: int, states: StatePool) -> str:
    if states.slot_bytes and states.slots < (each := slots_per_request(config)):
        slots = f"{counted(each, 'state slot')} of {_size(states.slot_bytes)}"
        return f"One request needs {slots}, but the pool has {states.slots}."
    is_capped = capped_tokens(config) is not None
    if not tokens and is_capped:
        return (
            f"The sliding pool of {sliding_tokens:,} tokens leaves no room for the full one; "
            "lower --max-running-requests."
        )
    if tokens < 2:  # it runs a request for every two
        return f"The pool is too small for one request, in pages of {counted(config.page_tokens, 'token')}."
    if config.window is not None and not is_capped and sliding_tokens <= config.window + config.page_tokens:
        return (
            f"The sliding pool of {counted(sliding_tokens, 'token')} cannot hold one window; "
            "raise --swa-full-tokens-ratio or the pool’s size."
        )
    return ""
