"""The pool of blocks, and how many of them a request takes."""

from collections import Counter
from itertools import accumulate, pairwise
from math import lcm

from msgspec import Struct

from kvgui.domain.generations import Generation
from kvgui.domain.stores import Latent, Part
from kvgui.domain.units import ceil_div, round_up
from kvgui.domain.workload import Workload
from kvgui.engines.prefix import Sharing
from kvgui.engines.vllm.groups import Placed, grouped
from kvgui.engines.vllm.pages import WINDOWS, Retention, compressed_row_bytes, latent_row_bytes, layer_pages
from kvgui.engines.vllm.releases import Rule
from kvgui.engines.vllm.resolved import Resolved

_INDEX_ROW_BYTES = 132
_KERNEL_ROWS = {Generation.BLACKWELL: 32, Generation.BLACKWELL_RTX: 64}  # read at a time by sparse MLA


class Demand(Struct, frozen=True):
    """How a group's need for blocks follows a request's length."""

    retention: Retention
    block_tokens: int
    window: int
    checkpoints: int

    def reserved(self, tokens: int, config: Resolved) -> int:
        """The most that one request can hold, which is what start-up tests and the log divides by."""
        size, in_flight = self.block_tokens, config.in_flight_tokens
        match self.retention:
            case Retention.SLIDING:
                return ceil_div(min(self.window - 1 + in_flight, tokens), size) + 1
            case Retention.CHUNKED:
                return ceil_div(min(self.window + in_flight, tokens), size)
            case Retention.CROSS:
                return ceil_div(min(config.step_tokens, config.max_sequences * tokens), size)
            case Retention.STATE if config.keeps_every_state:
                drafts = config.settings.draft_tokens if Rule.EVERY_STATE_HAS_DRAFTS in config.rules else 0
                return ceil_div(tokens, size) + drafts
            case Retention.STATE if config.prefix_caching:
                return 2 + self.checkpoints + config.settings.draft_tokens
        return self.held(tokens, config)

    def held(self, tokens: int, config: Resolved) -> int:
        """The most that a request holds while it decodes."""
        size, drafts = self.block_tokens, config.settings.draft_tokens
        match self.retention:
            case Retention.FULL:
                return ceil_div(ceil_div(tokens, config.settings.decode_context_parallel_size), size)
            case Retention.SLIDING:
                return min(ceil_div(tokens, size), ceil_div(self.window + drafts, size) + 1)
            case Retention.CHUNKED:
                return ceil_div(min(tokens, self.window + 1), size)
            case Retention.CROSS:
                return ceil_div(self.window or tokens, size)
            case Retention.STATE if (
                config.keeps_every_state and Rule.PASSED_STATES_ARE_FREED not in config.rules
            ):
                return ceil_div(tokens, size) + drafts
            case Retention.STATE:  # with prefix caching, the state is copied on at each block's end
                return (min(2, ceil_div(tokens, size)) if config.prefix_caching else 1) + drafts
        return 1

    def needed(self, workload: Workload, config: Resolved, saved_tokens: int = 0) -> tuple[int, int]:
        """Blocks that the sequences hold, and blocks for the tokens in flight, which all of them share."""
        held = beyond_window = 0
        for group in workload.lengths:
            blocks = self.held(group.tokens, config)
            held += blocks * group.count
            if self.retention in WINDOWS:
                beyond_window += (ceil_div(group.tokens, self.block_tokens) - blocks) * group.count
        if self.retention is Retention.FULL:  # `saved_tokens` are whole blocks of a shared prefix
            held -= self.held(saved_tokens, config)
        for_one = self.reserved(workload.context, config) - self.held(workload.context, config)
        return held, max(for_one, min(beyond_window, ceil_div(config.in_flight_tokens, self.block_tokens)))


class Stage(Struct, frozen=True):
    """One pipeline stage's share of the groups."""

    layers: range
    block_bytes: int
    groups: Counter[Demand]
    parts: dict[Demand, dict[Part, int]]  # what a block of each is spent on; they add up to `block_bytes`


def sharing_of(config: Resolved, groups: Counter[Demand]) -> Sharing:
    """A hit ends where the blocks of every group end, as in vLLM's v1/core/kv_cache_coordinator.py."""
    kinds = {demand.retention for demand in groups}
    if not config.prefix_caching:
        return Sharing(obstacle="prefix caching is off")
    if Retention.CROSS in kinds:
        return Sharing(obstacle="vLLM caches no prefixes for a model with an encoder")
    if Retention.FULL not in kinds:
        return Sharing(obstacle="no layer keeps every token")
    block_tokens = lcm(*(demand.block_tokens for demand in groups if demand.retention is not Retention.RING))
    return Sharing(
        block_tokens * config.settings.decode_context_parallel_size,
        config.replicas,
        has_sliding=not kinds.isdisjoint(WINDOWS),
        has_recurrent=Retention.STATE in kinds,
    )


def stages(config: Resolved) -> list[Stage]:
    """Groups are made for the whole model, then cut to each stage's layers."""
    groups = grouped(layer_pages(config), config)
    return [
        _stage(layers, groups, config) for layers in stage_layers(len(config.model.layers), config.stages)
    ]


def stage_layers(layers: int, count: int) -> list[range]:
    """Spare layers go one each to the stages before the last, from the back."""
    each, spare = divmod(layers, count)
    longer = range(count - 1 - spare, count - 1)
    sizes = (each + 1 if rank in longer else each for rank in range(count))
    return [range(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def _stage(layers: range, groups: list[Placed], config: Resolved) -> Stage:
    counts: Counter[Demand] = Counter()
    widest: dict[Demand, Counter[Part]] = {}
    for group in groups:
        _, first = group[0]
        sizes = Counter({first.part: 0})
        for index, page in group:
            if index in layers:
                sizes[page.part] += page.size_bytes
        demand = Demand(first.retention, first.block_tokens, first.window, first.checkpoints)
        counts[demand] += 1  # a group with no layer here still takes its blocks
        widest[demand] = max(widest.get(demand, sizes), sizes, key=Counter.total)
    block_bytes = max((sizes.total() for sizes in widest.values()), default=0)
    if config.quirk.aligns_block_to_rows:
        rows = (latent_row_bytes(config, s) for s in config.model.store_counts if isinstance(s, Latent))
        block_bytes = round_up(
            block_bytes, lcm(_INDEX_ROW_BYTES, _KERNEL_ROWS.get(config.generation, 1) * max(rows, default=1))
        )
    if config.narrow_rows:  # the kernel reads a block as whole rows of either kind
        for window in (store for store in config.model.store_counts if isinstance(store, Latent)):
            both_rows = lcm(latent_row_bytes(config, window), compressed_row_bytes(config, window))
            block_bytes = round_up(block_bytes, both_rows)
    for sizes in widest.values():
        sizes[max(sizes, key=sizes.__getitem__)] += block_bytes - sizes.total()
    return Stage(layers, block_bytes, counts, {demand: dict(+sizes) for demand, sizes in widest.items()})
