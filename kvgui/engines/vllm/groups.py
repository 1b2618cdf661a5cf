"""Pages gathered into groups. A block belongs to one group at a time and is as large as the widest."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from msgspec.structs import replace

from kvgui.domain.units import ceil_div
from kvgui.engines.vllm.pages import WINDOWS, Page, Retention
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
    return _packed(kinds) if config.quirk.packs_pages else _equalized(pages)


def _kind(page: Page) -> Hashable:
    return page.retention, page.window, page.block_tokens, page.variety


def _gathered(pages: Placed, key: Callable[[Page], Hashable]) -> list[Placed]:
    found: dict[Hashable, Placed] = defaultdict(list)
    for placed in pages:
        found[key(placed[1])].append(placed)
    return list(found.values())


def _equalized(pages: Placed) -> list[Placed]:
    """Pages all grow to the largest, by holding more tokens or else by padding; then kinds are dealt out."""
    largest_bytes = max(1, *(page.size_bytes for _, page in pages))

    def grown(page: Page) -> Page:
        ratio, rest = divmod(largest_bytes, page.size_bytes or largest_bytes)
        holds_more = not rest and page.retention is not Retention.STATE
        return replace(
            page, size_bytes=largest_bytes, block_tokens=page.block_tokens * (ratio if holds_more else 1)
        )

    kinds = _gathered([(index, grown(page)) for index, page in pages], _kind)
    fewest, most = min(map(len, kinds)), max(map(len, kinds))
    layers_per_group = most if most < 1.5 * fewest else fewest
    return [group for kind in kinds for group in _dealt([kind], ceil_div(len(kind), layers_per_group))]


def _packed(kinds: list[Placed]) -> list[Placed]:
    """Pages keep their sizes, and each kind is cut into as many groups as makes them about equally wide."""
    sized = [_gathered(kind, lambda page: page.size_bytes) for kind in kinds]
    even = [sizes for sizes in sized if len(set(map(len, sizes))) == 1]
    repeats = None
    if least := max((len(sizes[0]) for sizes in even if len(sizes) > 1), default=0):
        repeats = _least_padding([len(sizes[0]) for sizes in even], least)

    def cuts(sizes: list[Placed]) -> int:
        return ceil_div(len(sizes[0]), repeats) if repeats and sizes in even else 1

    def is_small(sizes: list[Placed]) -> bool:
        """Such a kind fills up a block that the others have sized."""
        retention = sizes[0][0][1].retention
        return retention in (Retention.STATE, Retention.RING) or (
            retention is Retention.SLIDING and not repeats
        )

    def width_bytes(sizes: list[Placed]) -> int:
        count = sum(map(len, sizes)) if is_small(sizes) else cuts(sizes)
        return sum(ceil_div(len(pages), count) * pages[0][1].size_bytes for pages in sizes)

    block_bytes = max(map(width_bytes, sized))
    groups = []
    for sizes in sized:
        count = cuts(sizes)
        if is_small(sizes):
            count = max(count, ceil_div(sum(map(len, sizes)), block_bytes // sizes[0][0][1].size_bytes))
        groups += _dealt(sizes, count)
    return groups


def _least_padding(counts: list[int], least: int) -> int:
    """The group size that wastes the fewest layers; the larger, of two that tie."""
    sizes = range(max(least, *counts), least - 1, -1)
    return min(sizes, key=lambda size: sum(-count % size for count in counts))


def _dealt(lists: Iterable[Placed], groups: int) -> list[Placed]:
    return [[placed for pages in lists for placed in pages[turn::groups]] for turn in range(groups)]
