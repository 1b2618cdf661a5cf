"""What each GPU and the host allocate for a workload."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.measured import MeasuredCard
from kvgui.domain.precision import AUTO, FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import KeyValue, Latent, Part
from kvgui.domain.units import counted
from kvgui.domain.usage import GPU, HOST, Device, Fact, Term, Usage
from kvgui.domain.weights import IDLE_ROLES, Role
from kvgui.domain.workload import Workload
from kvgui.engines.evidence import Feature, family_feature, release_feature
from kvgui.engines.llama_cpp.apps import settings_in_force
from kvgui.engines.llama_cpp.caches import Cache, CacheLayout
from kvgui.engines.llama_cpp.cells import MAX_SLOTS, Cells
from kvgui.engines.llama_cpp.compute import COMPUTE, DRIVER, METAL_DRIVER, PROJECTOR_COMPUTE, Compute
from kvgui.engines.llama_cpp.evidence import EVIDENCE, features
from kvgui.engines.llama_cpp.placement import Share, place
from kvgui.engines.llama_cpp.quirks import QUIRKS, Quirk, departs_from_architecture
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.measured import measured_overhead, measured_weights
from kvgui.engines.plan import Plan
from kvgui.engines.protocol import Engine


class _Holder(Struct, frozen=True):
    share: Share
    fixed: list[Term]
    caches: list[tuple[Cache, int]]  # each with its number of layers
    measured: MeasuredCard


class LlamaCppPlan(Plan):
    evidence = EVIDENCE

    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.settings = settings = settings_in_force(scenario)
        self.quirk = QUIRKS.get(self.model.family, Quirk())
        self.key_type = "fp16" if scenario.cache_precision == AUTO else scenario.cache_precision
        self.value_type = self.key_type if settings.cache_type_v == "as K" else settings.cache_type_v
        self.cache, value = FORMATS[self.key_type], FORMATS[self.value_type]
        flash = settings.flash_attn != "off"
        self.layout = CacheLayout(self.model, self.quirk, self.cache, value, flash)
        self.compute = Compute(self.model, flash, flash and min(self.cache.bits, value.bits) < 16)
        self.one_memory = self.hardware.gpu.unified_ram_bytes is not None
        *cards, host = place(self.model, settings, self.hardware.count, self.one_memory)
        self.cards = [self._holder(share, GPU, self.measured_card(rank)) for rank, share in enumerate(cards)]
        self.host = self._holder(host, HOST, self.measured.host if self.measured else MeasuredCard())
        self.sequence_limit = MAX_SLOTS
        self._refusal = next(self._refusals(flash), None)
        if not scenario.model.gguf_type and departs_from_architecture(self.model):
            self.doubts.append(
                "llama.cpp has its own idea of which layers of this family slide or share a cache, "
                "and this config differs from it; open the GGUF file."
            )
        if flags := settings.unmodelled_flags.strip():
            self.doubts.append(f"kvgui does not model {flags[:200]}, which may change memory.")
        if self.model.quantization and not self.model.quantization.startswith(("GGUF", "MXFP4")):
            self.remarks.append("llama.cpp loads GGUF files: choose a type such as Q4_K_M for the weights.")

    def features(self) -> Iterator[Feature]:
        yield family_feature(self.model)
        yield release_feature(self.settings.release)
        yield from features(self.key_type, self.value_type, self.hardware.count)

    def cells(self, workload: Workload) -> Cells:
        return Cells.of(workload, self.settings)

    def settings_for(self, workload: Workload) -> LlamaCppSettings:
        """The flags that make llama-server do just this: the cells and the placement that were chosen."""
        cells = self.cells(workload)
        return replace(self.settings, fit=False, ctx_size=cells.ctx_size, parallel=cells.slots)

    def allocate(self, workload: Workload) -> Usage:
        cells, hardware = self.cells(workload), self.hardware
        cards = [
            Device(GPU, hardware.card_bytes, self._terms(card, cells, GPU), rank)
            for rank, card in enumerate(self.cards)
        ]
        host = Device(HOST, hardware.host_bytes, self._terms(self.host, cells, HOST))
        if self.one_memory:  # the GPU's limit is on its own buffers; the RAM's on everything
            budget_bytes = min(
                max(hardware.host_bytes, hardware.card_bytes), hardware.card_bytes + host.used_bytes
            )
            cards[0] = Device(GPU, budget_bytes, cards[0].terms + host.terms, holds_host=True)
        too_many = f"llama.cpp has at most {MAX_SLOTS} slots." if cells.slots > MAX_SLOTS else None
        devices = cards if self.one_memory else [*cards, host]
        return Usage(devices, self._refusal or too_many, cells.shortfall(workload))

    def facts(self, workload: Workload) -> list[Fact]:
        cells = self.cells(workload)
        return [
            Fact(
                "n_ctx", "Cells in all", cells.per_stream * cells.streams, "Rounded up to 256 in each stream."
            ),
            Fact("n_ctx_seq", "Cells that one sequence can use", cells.per_stream),
            Fact("n_seq_max", "Slots", cells.slots),
            Fact("n_ubatch", "Micro-batch", cells.ubatch, "In tokens."),
        ]

    def terms_by_device(self, workload: Workload) -> list[list[Term]]:
        """Each GPU's and then the host's, apart as in the log even where they share one memory."""
        cells = self.cells(workload)
        return [*(self._terms(card, cells, GPU) for card in self.cards), self._terms(self.host, cells, HOST)]

    def _terms(self, holder: _Holder, cells: Cells, kind: str) -> list[Term]:
        terms = holder.fixed + [cache.term(layers, cells) for cache, layers in holder.caches]
        compute = (
            [self.compute.term(cells, kind == GPU, holder.share.has_output)]
            if holder.share.computed_layers
            else []
        )
        terms += measured_overhead(holder.measured, COMPUTE, compute)
        if kind == HOST and (vocabulary := self.model.vocabulary):
            size_bytes, slots = 4 * vocabulary * cells.slots, counted(cells.slots, "slot")
            terms.append(
                Term(
                    Part.RUNTIME,
                    "Output buffer",
                    size_bytes,
                    lambda: f"{vocabulary:,} logits × 4 B × {slots}",
                    self.rule_grade,
                )
            )
        return terms

    def _holder(self, share: Share, kind: str, measured: MeasuredCard) -> _Holder:
        def working() -> str:
            whole = self.weights_working({*IDLE_ROLES, Role.VISION})
            held = {
                counted(share.computed_layers, "layer"): share.computed_layers,
                "the output": share.has_output,
                "the embeddings": kind == HOST,
                "the experts kept back": kind == HOST and self.settings.n_cpu_moe,
            }
            parts = [part for part, is_here in held.items() if is_here]
            return f"{whole}, of which here: {', '.join(parts) or 'nothing'}"

        weights = measured_weights(measured, self.weights_term(share.weights_bytes, working))
        fixed = [weights] if weights.size_bytes else []
        if share.projector_bytes:
            grade = self.model.weights_grade
            fixed.append(
                Term(Part.WEIGHTS, "Vision projector", share.projector_bytes, lambda: "as stored", grade)
            )
            fixed.append(
                PROJECTOR_COMPUTE.term("Projector’s compute buffer", lambda: "an allowance for one image")
            )
        if kind == GPU and share.weights_bytes:
            driver = METAL_DRIVER if self.hardware.gpu.architecture == "apple" else DRIVER
            fixed.append(driver.term("Driver", lambda: "an allowance for its context and workspaces"))
        caches: dict[tuple[str, int], tuple[Cache, int]] = {}
        for layer, count in share.cached_layers.items():
            for cache in self.layout.caches(layer):
                key = cache.label, cache.row_bytes
                _, before = caches.get(key, (cache, 0))
                caches[key] = cache, before + count
        return _Holder(share, fixed, list(caches.values()), measured)

    def _refusals(self, flash: bool) -> Iterator[str]:
        stores, types = self.layout.stores.values(), {self.key_type, self.value_type}
        value = FORMATS[self.value_type]
        latent = any(isinstance(store, Latent) for store in stores)
        if latent and len(types) > 1:
            yield "A latent cache is both K and V, so their types must be the same."
        if "fp8" in types and (latent or self.quirk.no_fp8_cache):
            yield "llama.cpp has no FP8 cache for this architecture."
        if value.block_elements > 1 and not flash:
            yield "A quantized V cache needs flash attention."
        for store in stores:
            if flash and isinstance(store, KeyValue):
                for dim, kind in ((store.key_dim, self.cache), (store.value_dim, value)):
                    if dim % kind.block_elements:
                        yield f"A head of {dim} does not divide into {kind.label}’s blocks."
