"""Hugging Face Transformers: its dynamic cache, and the peak of a prefill in one pass."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.model import PLAIN_PRECISIONS, Grade, Layer, Model
from kvgui.domain.precision import FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import CACHE_PARTS, Latent, Part, Store
from kvgui.domain.units import GIB, MIB, counted
from kvgui.domain.usage import GPU, Device, Fact, Term, Usage
from kvgui.domain.weights import IDLE_ROLES, Role
from kvgui.domain.workload import Workload
from kvgui.engines.dense import Rows, rows_of
from kvgui.engines.evidence import Feature
from kvgui.engines.plan import Overhead, Plan
from kvgui.engines.protocol import Engine
from kvgui.engines.transformers.evidence import EVIDENCE, features
from kvgui.engines.transformers.prefill import Prefill
from kvgui.engines.transformers.settings import TransformersSettings

DRIVER = Overhead(600 * MIB, 300 * MIB, GIB)
_HELD_PROMPT = "held prompt"


class Quirk(Struct, frozen=True):
    eager_only: bool = False  # it has no SDPA path, so eager is what it loads with
    keeps_whole_window: bool = False  # others keep one token less


_EAGER_ONLY = (
    *("bloom", "deepseek_v4", "flint", "gemma2", "gpt_neo", "gpt_oss", "granite_swa", "granitemoe_swa"),
    *("hy_v4", "inkling2", "mpt", "vaultgemma", "xglm"),
)
QUIRKS = dict.fromkeys(_EAGER_ONLY, Quirk(eager_only=True)) | {
    "mimo_v2_flash": Quirk(eager_only=True, keeps_whole_window=True)
}


class _Card(Struct, frozen=True):
    fixed: list[Term]
    rows: list[int]  # places in the plan's list of them
    has_layers: bool


class TransformersPlan(Plan):
    evidence = EVIDENCE
    needs_equal_shares = False

    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.quirk = QUIRKS.get(self.model.family, Quirk())
        self.cache = FORMATS[self.model.precision]
        settings = scenario.settings_of(TransformersSettings)
        if settings.attention == "auto":
            settings = replace(settings, attention="eager" if self.quirk.eager_only else "sdpa")
        self.prefill = Prefill(self.model, settings, self.cache.block_bytes)
        self.budgets = [cards.card_bytes for cards in self.hardware.each_card]
        self._all_rows: list[Rows] = []  # cards with the same layers share theirs
        self._places: dict[tuple[Store, int], range] = {}
        self.cards = [self._card(rank, layers) for rank, layers in enumerate(self._balanced_layers())]
        if self.hardware.count > 1:
            self.remarks.append('Layers are dealt out to the GPUs in order, as device_map="auto" does.')
        if self.hardware.is_mixed:
            self.remarks.append(
                "It evens out the weights, and what a small card cannot hold moves only to later ones: "
                "put the largest card last, or pass max_memory."
            )

    def loaded_precision(self, model: Model) -> str:
        """The cache is in the model's own precision, so asking for another one loads the model in it."""
        return PLAIN_PRECISIONS.get(self.scenario.cache_precision, model.precision)

    def features(self) -> Iterator[Feature]:
        yield from super().features()
        yield from features(self.model)

    def allocate(self, workload: Workload) -> Usage:
        padded = Workload.uniform(workload.context, workload.batch)  # a batch is one rectangular tensor
        passing = self.prefill.terms(workload)
        caches = [self._graded(rows.term(padded)) for rows in self._all_rows]
        devices = []
        for rank, card in enumerate(self.cards):
            cache = [caches[place] for place in card.rows]
            logits = [self.prefill.logits(workload)] if rank == len(self.cards) - 1 else []
            terms = card.fixed + cache + (passing if card.has_layers else []) + logits
            devices.append(Device(GPU, self.budgets[rank], [term for term in terms if term.size_bytes], rank))
        return Usage(devices)

    def counts_as_cache(self, term: Term) -> bool:
        return term.part in CACHE_PARTS or term.key == _HELD_PROMPT

    def facts(self, workload: Workload) -> list[Fact]:
        terms = (term for device in self.allocate(workload).devices for term in device.terms)
        peak_bytes = sum(term.size_bytes for term in terms if self.counts_as_cache(term))
        why = "Sliding layers hold the whole prompt until the first new token."
        return [Fact("peak_cache_bytes", "Cache at its peak", peak_bytes, why)]

    def _graded(self, term: Term) -> Term:
        if len(self.cards) > 1:  # which GPU gets which layer was not measured
            return replace(term, grade=Grade.ESTIMATED)
        return replace(term, grade=self.rule_grade) if term.key == _HELD_PROMPT else term

    def _balanced_layers(self) -> list[list[Layer]]:
        """Consecutive layers for each card, as equal in weight as whole layers and its memory allow."""
        sizes = [sum(weight.stored_bytes for weight in layer.weights) or 1 for layer in self.model.layers]
        before_bytes, after_bytes = self._outer_bytes()
        share_bytes = (before_bytes + sum(sizes) + after_bytes) / self.hardware.count
        middles = [before_bytes + end - size / 2 for size, end in zip(sizes, accumulate(sizes), strict=True)]
        edges = [bisect_right(middles, share_bytes * rank) for rank in range(self.hardware.count)]
        if self.hardware.is_mixed:
            edges = self._within_memory(edges, sizes)
        return [list(self.model.layers[a:b]) for a, b in zip(edges, [*edges[1:], len(sizes)], strict=True)]

    def _within_memory(self, edges: list[int], sizes: list[int]) -> list[int]:
        """As Accelerate's get_balanced_memory: a card takes its share if it can, and the last the rest."""
        before_bytes, _ = self._outer_bytes()
        moved = [0]
        for rank, (start, end) in enumerate(pairwise(edges)):
            room_bytes = self.budgets[rank] - DRIVER.typical_bytes - (before_bytes if rank == 0 else 0)
            if rank == 0:  # it keeps room there for a layer that may have to come from the CPU
                room_bytes -= max(sizes)
            held = bisect_right(list(accumulate(sizes[moved[-1] :])), room_bytes)
            moved.append(moved[-1] + min(end - start, held))
        return moved

    def _outer_bytes(self) -> tuple[int, int]:
        """Weights before the first layer and after the last. Draft layers are never built."""
        loaded = [weight for weight in self.model.weights if weight.role not in IDLE_ROLES]
        after_bytes = sum(weight.stored_bytes for weight in loaded if weight.role is Role.OUTPUT)
        return sum(weight.stored_bytes for weight in loaded) - after_bytes, after_bytes

    def _card(self, rank: int, layers: list[Layer]) -> _Card:
        before_bytes, after_bytes = self._outer_bytes()
        size_bytes = sum(weight.stored_bytes for layer in layers for weight in layer.weights)
        if rank == 0:
            size_bytes += before_bytes
        if rank == self.hardware.count - 1:
            size_bytes += after_bytes

        def working() -> str:
            part = f", of which {counted(len(layers), 'layer')} are here" if self.hardware.count > 1 else ""
            return self.weights_working(IDLE_ROLES) + part

        fixed = [
            self.weights_term(size_bytes, working, as_stored=self.hardware.count == 1),
            DRIVER.term("Driver", lambda: "context and workspaces"),
        ]
        stores = Counter(store for layer in layers for store in layer.stores)
        return _Card(
            fixed, [place for item in stores.items() for place in self._places_of(*item)], bool(layers)
        )

    def _places_of(self, store: Store, layers: int) -> range:
        if (store, layers) not in self._places:
            start = len(self._all_rows)
            self._all_rows += self._rows(store, layers)
            self._places[store, layers] = range(start, len(self._all_rows))
        return self._places[store, layers]

    def _rows(self, store: Store, layers: int) -> Iterator[Rows]:
        for rows in rows_of(store, layers, self.cache, self.cache):
            if (window := getattr(store, "window", None)) is None:
                yield rows
            else:
                yield from self._windowed(rows, window, isinstance(store, Latent) and not store.expanded)

    def _windowed(self, rows: Rows, window: int, stored_twice: bool) -> Iterator[Rows]:
        """What a sliding layer shows is a view: the prompt behind it lives until the first decode step."""
        if stored_twice:
            rows = replace(
                rows, row_bytes=2 * rows.row_bytes, row_working=f"2 (as K and V) × {rows.row_working}"
            )
        kept = window if self.quirk.keeps_whole_window else window - 1
        yield replace(rows, rows_for=lambda tokens: min(tokens, kept))
        yield replace(
            rows,
            part=Part.RUNTIME,
            label="Prompt held by sliding layers",
            key=_HELD_PROMPT,
            rows_for=lambda tokens: max(0, tokens - kept),
        )
