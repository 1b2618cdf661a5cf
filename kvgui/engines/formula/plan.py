"""Weights and cache, split over the GPUs by head."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from kvgui.domain.model import Grade
from kvgui.domain.precision import AUTO, FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import Cross, KeyValue, Part, Recurrent, Store
from kvgui.domain.units import GIB, ceil_div
from kvgui.domain.usage import GPU, Device, Term, Usage
from kvgui.domain.weights import IDLE_ROLES
from kvgui.domain.workload import Workload
from kvgui.engines.dense import Rows, rows_of
from kvgui.engines.evidence import Feature
from kvgui.engines.formula.evidence import EVIDENCE, features, splits_as_measured
from kvgui.engines.formula.settings import FormulaSettings
from kvgui.engines.plan import Overhead, Plan
from kvgui.engines.protocol import Engine

DEFAULT_RESERVE = Overhead(3 * GIB // 2, GIB // 2, 3 * GIB)


class FormulaPlan(Plan):
    evidence = EVIDENCE

    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.native = FORMATS["fp16" if self.model.precision == "fp16" else "bf16"]
        self.cache = self.native if scenario.cache_precision == AUTO else FORMATS[scenario.cache_precision]
        self.tensor_gpus = gpus = self.hardware.count
        self.fixed_terms = [self._weights(), self._reserve()]
        self._split_as_measured = all(splits_as_measured(store, gpus) for store in self.model.store_counts)
        # Where heads do not divide evenly, the first cards hold one more than the rest.
        with_heads = [store for store in self.model.store_counts if isinstance(store, KeyValue | Cross)]
        edges = sorted({0, gpus} | {store.heads % gpus for store in with_heads if store.heads > gpus})
        self.cards = [(first, end - first, self._rows(first)) for first, end in pairwise(edges)]
        if any(store.heads < gpus for store in with_heads):
            self.remarks.append("There are more GPUs than KV heads, so heads are replicated.")
        if self.model.query_heads % gpus:
            self.remarks.append(
                f"{self.model.query_heads} query heads do not divide by {gpus}: "
                "engines that split by head would split these GPUs by layer instead."
            )

    def features(self) -> Iterator[Feature]:
        return features(self.model)

    def allocate(self, workload: Workload) -> Usage:
        devices = []
        for first, count, rows in self.cards:
            cache = [row.term(workload) for row in rows]
            if not self._split_as_measured:
                cache = [replace(term, grade=Grade.ESTIMATED) for term in cache]
            devices.append(Device(GPU, self.hardware.card_bytes, self.fixed_terms + cache, first, count))
        return Usage(devices)

    def _rows(self, rank: int) -> list[Rows]:
        return [
            rows
            for store, layers in self.model.store_counts.items()
            for rows in rows_of(_share(store, rank, self.hardware.count), layers, self.cache, self.native)
        ]

    def _weights(self) -> Term:
        gpus = self.hardware.count
        size_bytes = self.model.bytes_without(IDLE_ROLES)
        split = f" ÷ {gpus} GPUs" if gpus > 1 and self.model.weights_bytes else ""
        return self.weights_term(
            ceil_div(size_bytes, gpus), lambda: self.weights_working(IDLE_ROLES) + split, as_stored=gpus == 1
        )

    def _reserve(self) -> Term:
        label, typed_bytes = "Runtime reserve", self.scenario.settings_of(FormulaSettings).reserve_bytes
        if typed_bytes is None:
            return DEFAULT_RESERVE.term(
                label, lambda: "an allowance for activations, workspaces and the driver"
            )
        return Term(Part.RUNTIME, label, typed_bytes, lambda: "as typed", Grade.GIVEN)


def _share(store: Store, rank: int, gpus: int) -> Store:
    """One card's part of a store. Latents and indexes serve every head, so each card holds them whole."""
    match store:
        case KeyValue() | Cross():
            each, spare = divmod(store.heads, gpus)
            return replace(store, heads=each + 1 if rank < spare else max(1, each))
        case Recurrent():
            elements, channels = ceil_div(store.state_elements, gpus), ceil_div(store.conv_channels, gpus)
            return replace(store, state_elements=elements, conv_channels=channels)
    return store
