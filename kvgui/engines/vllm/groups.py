"""Pages gathered into groups. A block belongs to one group at a time and is as large as the widest."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from msgspec.structs import replace

from kvgui.domain.units import ceil_div
from kvgui.engines.vllm.pages import WINDOWS, Page, Retention
from kvgui.engines.vllm.releases import Rule
from kvgui.engines.vllm.resolved import Resolved

Placed = list[tuple[int, Page]]  # pages, each with the index of its layer


def grouped(pages: Placed, config: Resolved) -> list[Placed]:
    if config.windows_as_full:
        pages = [
            (index, replace(page, retention=Retention.FULL, window=0) if page.retention in WINDOWS else page)
            for index, page in pages
        ]
    kinds = _gathered(pages, _kind)
    if len(kinds) <= 1:
        return kinds
    return _packed(kinds) if config.quirk.packs_pages else _equalized(pages, _padding_limit(config))


def _padding_limit(config: Resolved) -> float:
    """A kind of layer is padded to the most numerous one if that has fewer than so many times its layers."""
    if Rule.GROUPS_PAD_A_HALF in config.rules:
        return 1.5
    return 1.25 if Rule.GROUPS_PAD_A_QUARTER in config.rules else 1


def _kind(page: Page) -> Hashable:
    return page.retention, page.window, page.block_tokens, page.variety


def _distinct(pages: Placed) -> dict[int, Page]:
    """By identity, which is much quicker than hashing them: layers that are alike share their pages."""
    return {id(page): page for _, page in pages}


def _gathered(pages: Placed, key: Callable[[Page], Hashable]) -> list[Placed]:
    found: dict[Hashable, Placed] = defaultdict(list)
    lists = {identity: found[key(page)] for identity, page in _distinct(pages).items()}
    for placed in pages:
        _, page = placed
        lists[id(page)].append(placed)
    return list(found.values())


def _equalized(pages: Placed, padding_limit: float) -> list[Placed]:
    """Pages all grow to the largest, by holding more tokens or else by padding; then kinds are dealt out."""
    distinct = _distinct(pages)
    largest_bytes = max(1, *(page.size_bytes for page in distinct.values()))

    def grown(page: Page) -> Page:
        ratio, rest = divmod(largest_bytes, page.size_bytes or largest_bytes)
        holds_more = not rest and page.retention is not Retention.STATE
        return replace(
            page, size_bytes=largest_bytes, block_tokens=page.block_tokens * (ratio if holds_more else 1)
        )

    larger = {identity: grown(page) for identity, page in distinct.items()}
    kinds = _gathered(
        [(index, larger[id(page)]) for index, page in pages], lambda page: (_kind(page), page.heads)
    )
    fewest, most = min(map(len, kinds)), max(map(len, kinds))
    layers_per_group = most if most < padding_limit * fewest else fewest
    return [group for kind in kinds for group in _dealt([kind], ceil_div(len(kind), layers_per_group))]


class _Kind:
    """The pages of one kind, apart by size."""

    def __init__(self, pages: Placed) -> None:
        self.by_size = _gathered(pages, lambda page: page.size_bytes)
        _, self.first = pages[0]
        self.pages = len(pages)
        self.layers = len(self.by_size[0])
        self.is_even = all(len(alike) == self.layers for alike in self.by_size)  # each layer has every size

    def width_bytes(self, groups: int) -> int:
        """Of the widest group, once the kind is dealt out to so many."""
        widths = ((len(alike), alike[0]) for alike in self.by_size)
        return sum(ceil_div(count, groups) * page.size_bytes for count, (_, page) in widths)


def _packed(placed_by_kind: list[Placed]) -> list[Placed]:
    """Pages keep their sizes, and each kind is cut into as many groups as makes them about equally wide.

    This follows vLLM's v1/core/kv_cache_planning.py.
    """
    kinds = [_Kind(pages) for pages in placed_by_kind]
    even = [kind for kind in kinds if kind.is_even]
    layers_per_group = None
    if least := max((kind.layers for kind in even if len(kind.by_size) > 1), default=0):
        layers_per_group = _least_padding([kind.layers for kind in even], least)

    def cuts(kind: _Kind) -> int:
        return ceil_div(kind.layers, layers_per_group) if layers_per_group and kind.is_even else 1

    def is_small(kind: _Kind) -> bool:
        """A small kind does not widen the block: as many of its pages as fit are put into each one."""
        if kind.first.retention is Retention.SLIDING:
            return not layers_per_group
        return kind.first.retention in (Retention.STATE, Retention.RING)

    block_bytes = max(kind.width_bytes(kind.pages if is_small(kind) else cuts(kind)) for kind in kinds)
    groups = []
    for kind in kinds:
        count = cuts(kind)
        if is_small(kind):
            count = max(count, ceil_div(kind.pages, block_bytes // kind.first.size_bytes))
        groups += _dealt(kind.by_size, count)
    return groups


def _least_padding(counts: list[int], least: int) -> int:
    """The group size that wastes the fewest layers; the larger, of two that tie."""
    sizes = range(max(least, *counts), least - 1, -1)
    return min(sizes, key=lambda size: sum(-count % size for count in counts))


def _dealt(lists: Iterable[Placed], groups: int) -> list[Placed]:
    return [[placed for pages in lists for placed in pages[turn::groups]] for turn in range(groups)]
