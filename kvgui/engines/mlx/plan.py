"""mlx-lm on one GPU: the caches after a prompt, their peak during it, and what the server adds."""

from collections.abc import Iterator

from msgspec.structs import replace

from kvgui.domain.mlx_weights import grouped, is_mlx
from kvgui.domain.model import PLAIN_PRECISIONS, Grade, Model
from kvgui.domain.precision import FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import GIB, MIB, counted
from kvgui.domain.usage import GPU, Device, Fact, Term, Usage
from kvgui.domain.weights import IDLE_ROLES, Role
from kvgui.domain.workload import Workload
from kvgui.engines.evidence import Aspect, Evidence, Feature
from kvgui.engines.mlx import families
from kvgui.engines.mlx.caches import Kind, caches_of, quantization_failure
from kvgui.engines.mlx.growth import Moment, moments
from kvgui.engines.mlx.settings import MlxSettings
from kvgui.engines.plan import Overhead, Plan
from kvgui.engines.protocol import Engine

_UNLOADED_ROLES = IDLE_ROLES | {Role.VISION}
_PREFILL_PEAK, _KEPT_PROMPTS = "prefill peak", "kept prompts"
_PROMPTS_AT_ONCE = 8  # the server's --prompt-concurrency
# These three are judgements: nothing was measured on a Mac.
_RUNTIME = Overhead(400 * MIB, 200 * MIB, GIB)
_SYSTEM_BYTES = 4 * GIB
_OTHER_APPS_PERCENT = 5  # of the working set, which every app that draws shares


class MlxPlan(Plan):
    evidence = Evidence("mlx", "MLX")

    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.settings = settings = scenario.settings_of(MlxSettings)
        self.caches = caches_of(self.model, None if settings.program == "server" else settings.max_kv_size)
        self.cache = self.native = FORMATS[self.model.precision]
        self.failure = None
        if settings.kv_bits != "off":
            self.failure = quantization_failure(self.model, self.caches, int(settings.kv_group_size))
            if not self.failure and self.model.family not in families.LISTED_CACHES:
                self.cache = grouped(int(settings.kv_bits), int(settings.kv_group_size))
        self.refusal, self.no_batching = self._refusal(), self._no_batching()
        self.sequence_limit = 1 if self.no_batching else settings.decode_concurrency or self.sequence_limit
        ram_bytes = self.hardware.gpu.unified_ram_bytes
        self.budget_bytes = min(self.hardware.card_bytes, ram_bytes or self.hardware.card_bytes)
        size_bytes = self.model.bytes_without(_UNLOADED_ROLES)
        weights = self.weights_term(size_bytes, lambda: self.weights_working(_UNLOADED_ROLES))
        self.fixed = [weights, self._runtime()]
        self.doubts.extend(self._doubts())
        self.remarks.extend(self._remarks())

    def loaded_precision(self, model: Model) -> str:
        return PLAIN_PRECISIONS.get(self.scenario.cache_precision, model.precision)

    def features(self) -> Iterator[Feature]:
        yield from super().features()
        if self.cache != self.native:
            yield Feature(Aspect.CACHE, self.settings.kv_bits, f"A cache of {self.settings.kv_bits} bits")

    def allocate(self, workload: Workload) -> Usage:
        context, batch = workload.context, workload.batch  # a batch is padded to its longest sequence
        held, peak_bytes = self._held(context, batch)
        held_bytes, serves = _total(held), self.settings.serves(batch)
        grade = Grade.ESTIMATED if serves else self.rule_grade
        if serves:  # its batched caches grow by the same rules, but were not measured
            held = [replace(term, grade=grade) for term in held]
        passing = Term(
            Part.RUNTIME,
            "Cache held during prefill",
            peak_bytes - held_bytes,
            lambda: f"{peak_bytes:,} B at the peak − {held_bytes:,} B afterwards",
            grade,
            key=_PREFILL_PEAK,
        )
        terms = [*self.fixed, self._activations(context, batch), passing, *held]
        if serves:
            terms.append(self._kept_prompts(held_bytes, batch))
        device = Device(GPU, self.budget_bytes, [term for term in terms if term.size_bytes])
        return Usage([device], self.refusal or self._failure_at(context), self._held_back(batch))

    def counts_as_cache(self, term: Term) -> bool:
        return term.part in CACHE_PARTS or term.key in (_PREFILL_PEAK, _KEPT_PROMPTS)

    def facts(self, workload: Workload) -> list[Fact]:
        _, peak_bytes = self._held(workload.context, workload.batch)
        why = "During prefill a sliding layer also holds a step, and a cache may not be quantized yet."
        return [Fact("peak_cache_bytes", "Cache at its peak", peak_bytes, why)]

    def _held(self, context: int, batch: int) -> tuple[list[Term], int]:
        """The caches after the prompt, and the most bytes that they had on the way."""
        times = moments(context, self.settings.prefill_step_size, self.settings.quantized_kv_start)
        held = [list(self._terms(moment, batch)) for moment in times]
        return held[-1], max(map(_total, held))

    def _terms(self, moment: Moment, batch: int) -> Iterator[Term]:
        is_due = moment.tokens >= self.settings.quantized_kv_start
        for cache in self.caches:
            elements = self.cache if is_due and cache.kind is Kind.FULL else self.native
            yield from cache.terms(moment, batch, elements, self.native)

    def _activations(self, context: int, batch: int) -> Term:
        """Gate, up and their product, beside the residual stream and its copies."""
        tokens = min(context, self.settings.prefill_step_size) * min(batch, _PROMPTS_AT_ONCE)
        token_bytes = self.native.size_bytes(3 * self.model.mlp_width + 4 * self.model.hidden_size)
        size_bytes = tokens * token_bytes
        return Overhead(size_bytes, size_bytes // 2, 2 * size_bytes).term(
            "Prefill activations",
            lambda: f"{token_bytes:,} B in the widest layer × {counted(tokens, 'token')}",
        )

    def _kept_prompts(self, held_bytes: int, batch: int) -> Term:
        count, limit_bytes = self.settings.prompt_cache_size, self.settings.prompt_cache_bytes
        size_bytes = count * (each_bytes := held_bytes // batch)
        limited = ""
        if limit_bytes is not None and not self.no_batching and size_bytes > limit_bytes - held_bytes:
            size_bytes, limited = max(0, limit_bytes - held_bytes), ", cut to what the cache limit leaves"
        return Overhead(size_bytes, 0, size_bytes).term(
            "Kept prompts", lambda: f"{counted(count, 'prompt')} × {each_bytes:,} B{limited}", _KEPT_PROMPTS
        )

    def _runtime(self) -> Term:
        """In unified memory, the top of its range leaves room for the system."""
        if not (ram_bytes := self.hardware.gpu.unified_ram_bytes):
            return _RUNTIME.term("Runtime", lambda: "Python, kernels and buffers")
        taken_from_system_bytes = self.budget_bytes - (ram_bytes - _SYSTEM_BYTES)
        room_bytes = max(self.budget_bytes * _OTHER_APPS_PERCENT // 100, taken_from_system_bytes)
        return replace(_RUNTIME, high_bytes=_RUNTIME.high_bytes + room_bytes).term(
            "Runtime", lambda: "Python, kernels and buffers; its range leaves room for the system"
        )

    def _refusal(self) -> str | None:
        gpu = self.hardware.gpu
        if not families.is_supported(self.model):
            return f"mlx-lm {self.release} does not have the {self.model.family} family."
        if self.model.gguf_type:
            return "mlx-lm does not load GGUF files; choose MLX weights."
        if gpu.architecture and not gpu.architecture.startswith(("apple", "sm")):
            return "MLX needs an Apple or NVIDIA GPU."
        return None

    def _failure_at(self, context: int) -> str | None:
        start = self.settings.quantized_kv_start
        if not self.failure or context < start:
            return None
        return f"With --kv-bits, mlx-lm fails at {counted(max(start, 1), 'token')}: {self.failure}."

    def _no_batching(self) -> str | None:
        if not self.settings.serves(batch=2):
            return "mlx_lm.generate runs one sequence at a time."
        if self.settings.kv_bits != "off":
            return "With --kv-bits, mlx_lm.server runs one request at a time."
        if any(cache.kind is Kind.CHUNKED for cache in self.caches):
            return "mlx_lm.server cannot batch chunked attention, and runs one request at a time."
        return None

    def _held_back(self, batch: int) -> str | None:
        if batch <= self.sequence_limit:
            return None
        return (
            self.no_batching
            or f"--decode-concurrency allows {counted(self.sequence_limit, 'request')} at once."
        )

    def _doubts(self) -> Iterator[str]:
        if self.hardware.gpu.architecture != "apple" and not self.refusal:
            yield "MLX is followed as it runs on a Mac; its CUDA back end has not been measured."
        if self.model.quantization and not (is_mlx(self.model) or self.model.gguf_type):
            yield f"mlx-lm may repack or refuse {self.model.quantization} weights, counted as stored."
        if flags := self.settings.unmodelled_flags:
            yield f"These flags are not modelled: {flags}."

    def _remarks(self) -> Iterator[str]:
        settings, family = self.settings, self.model.family
        if self.hardware.count > 1:
            yield "MLX runs on one GPU; the others stay idle."
        if settings.max_kv_size and settings.program == "server":
            yield "mlx_lm.server has no --max-kv-size."
        elif settings.max_kv_size and families.makes_own_cache(self.model):
            yield f"--max-kv-size has no effect: the {family} family builds its own cache."
        if settings.kv_bits != "off" and family in families.LISTED_CACHES:
            yield f"--kv-bits leaves the {family} family’s cache as it is."


def _total(terms: list[Term]) -> int:
    return sum([term.size_bytes for term in terms])
