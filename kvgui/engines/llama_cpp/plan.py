"""What each GPU and the host allocate for a workload."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.hardware import CPU
from kvgui.domain.measured import MeasuredCard
from kvgui.domain.model import Layer
from kvgui.domain.precision import AUTO, FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import KeyValue, Latent, Part
from kvgui.domain.units import GIB, MIB, counted
from kvgui.domain.usage import GPU, HOST, Device, Fact, Term, Usage
from kvgui.domain.weights import IDLE_ROLES, Role
from kvgui.domain.workload import Workload
from kvgui.engines.evidence import Feature, family_feature, release_feature
from kvgui.engines.llama_cpp.apps import settings_in_force
from kvgui.engines.llama_cpp.autofit import fitted
from kvgui.engines.llama_cpp.caches import Cache, CacheLayout
from kvgui.engines.llama_cpp.cells import MAX_SLOTS, Cells
from kvgui.engines.llama_cpp.compute import COMPUTE, DRIVER, METAL_DRIVER, PROJECTOR_COMPUTE, Compute
from kvgui.engines.llama_cpp.drafting import Drafting
from kvgui.engines.llama_cpp.evidence import EVIDENCE, features
from kvgui.engines.llama_cpp.overrides import Overrides
from kvgui.engines.llama_cpp.placement import Pieces, Share
from kvgui.engines.llama_cpp.quirks import QUIRKS, Quirk, departs_from_architecture
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.llama_cpp.speed import route_of
from kvgui.engines.measured import measured_overhead, measured_weights
from kvgui.engines.plan import Overhead, Plan
from kvgui.engines.protocol import Engine
from kvgui.engines.speed.route import Route

SYSTEM_BYTES = 3 * GIB  # of unified memory, an allowance for the operating system
_LARGEST_SHARE = 999_999_999


class _Holder(Struct, frozen=True):
    share: Share
    fixed: list[Term]
    caches: list[tuple[Cache, int]]  # each with its number of layers
    measured: MeasuredCard


def _total_bytes(terms: list[Term]) -> int:
    return sum([term.size_bytes for term in terms])


class LlamaCppPlan(Plan):
    needs_equal_shares = False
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
        self.card_bytes = [cards.card_bytes for cards in self.hardware.each_card]
        self.fits_itself = self._leaves_placement_open()
        if len(set(self.card_bytes)) > 1 and not settings.tensor_split:  # by free memory
            shares = ",".join(str(min(size // MIB, _LARGEST_SHARE)) for size in self.card_bytes)
            self.settings = settings = replace(settings, tensor_split=shares)
        self.drafting = Drafting(scenario, self.model, settings)
        self.projector_bytes = self._projector_bytes()
        overrides = Overrides(settings.override_tensor, len(self.model.layers))
        self._pieces = Pieces(self.model, overrides, self.one_memory, self.drafting.mtp_weights_bytes)
        self._placements: dict[LlamaCppSettings, list[_Holder]] = {}
        self._routes: dict[LlamaCppSettings, Route | None] = {}
        self.host = self._holders(settings)[-1]
        self.doubts += self.drafting.doubts
        if self._projector_is_unseen():
            self.doubts.append("The projector’s file was not opened, so it is taken to be in 16 bits.")
        self.remarks += self.drafting.remarks
        if overrides.unfollowed:
            self.doubts.append(f"kvgui does not follow the tensor override {overrides.unfollowed[0][:80]}.")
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
        placed = self.placed(cells)
        if cells.ubatch != Cells.of(workload, placed).ubatch:
            placed = replace(
                placed, ubatch_size=cells.ubatch, batch_size=max(cells.ubatch, placed.batch_size)
            )
        return replace(placed, fit=False, ctx_size=cells.ctx_size, parallel=cells.slots)

    def usable_cards(self, cells: Cells) -> Sequence[int]:
        return range(len(self.card_bytes))

    def placed(self, cells: Cells) -> LlamaCppSettings:
        """The settings, with whatever was left to the engine about where the weights lie."""
        settings, usable, ranks = self.settings, self.usable_cards(cells), range(len(self.card_bytes))
        if len(usable) < len(ranks):
            settings = replace(
                settings, tensor_split=",".join("1" if rank in usable else "0" for rank in ranks)
            )
        if not self.fits_itself:
            return settings
        limits = [size - settings.fit_target * MIB for size in self.card_bytes]
        holders = self._holders(settings)
        if all(_total_bytes(self._terms(holders[rank], cells, GPU)) <= limits[rank] for rank in usable):
            return settings
        beside_bytes = self._beside_layers_bytes(cells)
        room = [limits[rank] - beside_bytes if rank in usable else 0 for rank in ranks]
        return fitted(
            settings, self._slot_bytes(cells), [slot.experts_bytes for slot in self._pieces.slots], room
        )

    def allocate(self, workload: Workload) -> Usage:
        cells = self.cells(workload)
        placed = self.placed(cells)
        *holders, host_holder = self._holders(placed)
        spills = self.fits_itself and not self.one_memory
        cards = [
            Device(GPU, self.card_bytes[rank], self._terms(holder, cells, GPU), rank, spills=spills)
            for rank, holder in enumerate(holders)
        ]
        host = Device(HOST, self.hardware.host_bytes, self._terms(host_holder, cells, HOST))
        in_ram = self._in_ram(placed, host_holder.share)
        split = self.split(cards, host, bool(in_ram))
        if self.one_memory:  # the GPU's limit is on its own buffers; the RAM's on everything
            card_bytes = self.hardware.card_bytes
            ram_bytes = max(self.hardware.host_bytes - SYSTEM_BYTES, card_bytes)
            budget_bytes = min(ram_bytes, card_bytes + host.used_bytes)
            cards[0] = Device(GPU, budget_bytes, cards[0].terms + host.terms, holds_host=True)
        too_many = f"llama.cpp has at most {MAX_SLOTS} slots." if cells.slots > MAX_SLOTS else None
        devices = cards if self.one_memory else [*cards, host]
        return Usage(
            devices, self._refusal or too_many, self.shortfall(cells, workload), in_ram=in_ram, split=split
        )

    def route(self, workload: Workload) -> Route | None:
        """Drafts that are accepted can beat even the ceiling, so speculation gets no figure."""
        if self.scenario.draft or self.drafting.mtp_weights_bytes:
            return None
        placed = self.placed(self.cells(workload))
        if placed not in self._routes:
            shares = [holder.share for holder in self._holders(placed)]
            key_bytes, value_bytes = self.cache.bits / 8, FORMATS[self.value_type].bits / 8
            element_bytes = float(key_bytes + value_bytes) / 2
            self._routes[placed] = route_of(self.model, self.hardware, self._pieces, shares, element_bytes)
        return self._routes[placed]

    def shortfall(self, cells: Cells, workload: Workload) -> str | None:
        return cells.shortfall(workload)

    def split(self, cards: list[Device], host: Device, is_partial: bool) -> str:
        """How the program itself reports what lies where."""
        return ""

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
        *cards, host = self._holders(self.placed(cells))
        return [*(self._terms(card, cells, GPU) for card in cards), self._terms(host, cells, HOST)]

    def _leaves_placement_open(self) -> bool:
        """--fit gives up as soon as any part of the placement is given."""
        settings = self.settings
        given = (
            settings.n_cpu_moe
            or settings.override_tensor
            or (settings.tensor_split and self.hardware.count > 1)
        )
        return (
            settings.fit and settings.n_gpu_layers is None and not (given or self.hardware.cache_budget_bytes)
        )

    def _projector_is_unseen(self) -> bool:
        """One that the user adds is published in anything from 8 to 32 bits."""
        is_added = self.engine.settings_type is LlamaCppSettings
        return is_added and bool(self.projector_bytes) and not self.model.bytes_by_role.get(Role.VISION)

    def _projector_bytes(self) -> int:
        if not self.settings.mmproj:
            return 0
        if stored_bytes := self.model.bytes_by_role.get(Role.VISION, 0):
            return stored_bytes
        towers = [weight for weight in self.scenario.model.weights if weight.role is Role.VISION]
        return 2 * sum(weight.parameters for weight in towers) if self.settings.adds_projector else 0

    def _holders(self, placed: LlamaCppSettings) -> list[_Holder]:
        """Each GPU's, and last the host's. A log's figures hold only for the placement that was set."""
        if placed not in self._placements:
            *cards, host = self._pieces.place(placed, len(self.card_bytes), self.projector_bytes)
            measured = self.measured if placed == self.settings else None
            self._placements[placed] = [
                *(
                    self._holder(share, GPU, measured.card(rank) if measured else MeasuredCard())
                    for rank, share in enumerate(cards)
                ),
                self._holder(host, HOST, measured.host if measured else MeasuredCard()),
            ]
        return self._placements[placed]

    @cached_property
    def driver(self) -> Overhead:
        return METAL_DRIVER if self.hardware.gpu.architecture == "apple" else DRIVER

    @cached_property
    def _layer_caches(self) -> tuple[list[list[Cache]], list[int]]:
        """The caches of each distinct layer, and which of them each layer is."""
        kinds = {layer: kind for kind, layer in enumerate(dict.fromkeys(self.model.layers))}
        return [list(self._caches(layer)) for layer in kinds], [kinds[layer] for layer in self.model.layers]

    def _caches(self, layer: Layer) -> Iterator[Cache]:
        return map(self.drafting.with_snapshots, self.layout.caches(layer))

    def _slot_bytes(self, cells: Cells) -> list[int]:
        """What offloading each slot costs a GPU, without its experts."""
        sizes = [slot.weights_bytes for slot in self._pieces.slots]
        sizes[-1] += self._pieces.output_copy_bytes + _total_bytes(self.drafting.terms(cells, on_gpu=True))
        if self.settings.kv_offload:
            caches, kinds = self._layer_caches
            cache_bytes = [_total_bytes([cache.term(1, cells) for cache in each]) for each in caches]
            for index, kind in enumerate(kinds):
                sizes[index] += cache_bytes[kind]
        return sizes

    def _beside_layers_bytes(self, cells: Cells) -> int:
        """Room for the projector is kept on every GPU, as Ollama's margin does."""
        size_bytes = self.driver.typical_bytes + self.compute.term(cells, True, False).size_bytes
        if self.projector_bytes and self.settings.mmproj_offload:
            size_bytes += self.projector_bytes + PROJECTOR_COMPUTE.typical_bytes
        return size_bytes

    def _in_ram(self, placed: LlamaCppSettings, host: Share) -> str:
        if self.hardware.gpu.architecture == CPU:
            return ""
        slots, parts = len(self._pieces.slots), []
        if placed.n_gpu_layers is not None and placed.n_gpu_layers < slots:
            parts.append(f"{slots - placed.n_gpu_layers} of {slots} layers")
        if host.expert_layers:
            parts.append(
                "1 layer’s experts" if host.expert_layers == 1 else f"{host.expert_layers} layers’ experts"
            )
        elif any(slot.overridden_bytes for slot in self._pieces.slots):
            parts.append("some tensors")
        return " and ".join(parts)

    def _terms(self, holder: _Holder, cells: Cells, kind: str) -> list[Term]:
        terms = holder.fixed + [cache.term(layers, cells) for cache, layers in holder.caches]
        if holder.share.has_output:
            terms += self.drafting.terms(cells, kind == GPU)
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
                "the experts kept back": share.expert_layers,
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
            fixed.append(self.driver.term("Driver", lambda: "an allowance for its context and workspaces"))
        caches: dict[tuple[str, int], tuple[Cache, int]] = {}
        for layer, count in share.cached_layers.items():
            for cache in self._caches(layer):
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
