"""What Ollama and LM Studio choose by themselves before llama.cpp allocates."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.hardware import CPU
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import GIB, MIB, counted
from kvgui.domain.usage import Device
from kvgui.domain.weights import Role
from kvgui.domain.workload import Workload
from kvgui.engines.llama_cpp.apps import OllamaSettings
from kvgui.engines.llama_cpp.cells import DEFAULT_UBATCH, Cells
from kvgui.engines.llama_cpp.plan import LlamaCppPlan
from kvgui.engines.protocol import Engine

LM_STUDIO_SLOTS = 4


class _Step(Struct, frozen=True):
    """A larger micro-batch that Ollama takes for a long context, if the model leaves room."""

    ubatch: int
    above_tokens: int
    most_percent: int
    surcharge_bytes: int


_STEPS = (_Step(2048, 32768, 60, 2 * GIB), _Step(1024, 4096, 75, 768 * MIB))
_USABLE_PERCENT = 80
_SMALL_CARD_BYTES, _SMALL_CARD_UBATCH = 8 * GIB, 256  # on CUDA without flash attention


class LmStudioPlan(LlamaCppPlan):
    def cells(self, workload: Workload) -> Cells:
        slots = self.settings.parallel or max(workload.batch, LM_STUDIO_SLOTS)
        return Cells.of(workload, replace(self.settings, parallel=slots))


class OllamaPlan(LlamaCppPlan):
    """Follows server/sched.go and llm/llama_server.go, since Ollama 0.30 runs llama-server."""

    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.own, model = scenario.settings_of(OllamaSettings), self.model
        if self.quirk.one_slot_in_ollama:
            self.sequence_limit = 1
        # Its choices go by a rough guess of its own: the file, and a plain 16-bit cache in every layer.
        head_dim = model.hidden_size // model.query_heads if model.query_heads else 0
        self._guessed_token_bytes = 4 * len(model.layers) * (model.textbook_kv_heads or 1) * head_dim
        self._file_bytes = model.bytes_without({Role.VISION})

    def cells(self, workload: Workload) -> Cells:
        slots = 1 if self.quirk.one_slot_in_ollama else self.own.parallel or workload.batch
        tokens = slots * min(self.own.num_ctx or workload.context, self.context_limit)
        ubatch = self.own.ubatch_size or self._automatic_ubatch(tokens)
        return Cells(tokens, slots, unified=False, ubatch=min(ubatch, tokens), swa_full=False)

    def usable_cards(self, cells: Cells) -> Sequence[int]:
        return self._chosen_cards(cells.ctx_size)

    def shortfall(self, cells: Cells, workload: Workload) -> str | None:
        if workload.batch > cells.slots:
            if self.quirk.one_slot_in_ollama:
                return "Ollama runs this family one sequence at a time."
            return f"Ollama has {counted(cells.slots, 'slot')}; raise OLLAMA_NUM_PARALLEL."
        if workload.context > self.context_limit:
            return f"Ollama cuts the context to the model’s limit of {self.context_limit:,} tokens."
        if workload.context > cells.per_stream:
            return f"A slot holds only {cells.per_stream:,} tokens; raise num_ctx."
        return None

    def split(self, cards: list[Device], host: Device, is_partial: bool) -> str:
        """It adds up the buffers in llama-server's log, so not the driver's share."""
        on_gpu_bytes = sum([card.used_bytes - self.driver.typical_bytes for card in cards if card.terms])
        if on_gpu_bytes <= 0 or self.hardware.gpu.architecture == CPU:
            return "ollama ps will show 100% CPU"
        if not is_partial:
            return "ollama ps will show 100% GPU"
        percent = round(100 * host.used_bytes / (host.used_bytes + on_gpu_bytes))
        return f"ollama ps will show about {percent}%/{100 - percent}% CPU/GPU"

    def _guessed_bytes(self, tokens: int) -> int:
        return self._file_bytes + tokens * self._guessed_token_bytes

    def _chosen_cards(self, tokens: int) -> Sequence[int]:
        largest_bytes = max(self.card_bytes)
        if not self.own.sched_spread and 100 * self._guessed_bytes(tokens) <= _USABLE_PERCENT * largest_bytes:
            return [self.card_bytes.index(largest_bytes)]
        return range(len(self.card_bytes))

    def _automatic_ubatch(self, tokens: int) -> int:
        if self.own.flash_attn == "off" and self.hardware.gpu.architecture.startswith("sm"):
            is_cramped = tokens > _STEPS[-1].above_tokens and min(self.card_bytes) <= _SMALL_CARD_BYTES
            return _SMALL_CARD_UBATCH if is_cramped else DEFAULT_UBATCH
        guessed_bytes = self._guessed_bytes(tokens)
        free_bytes = sum([self.card_bytes[rank] for rank in self._chosen_cards(tokens)])
        for step in _STEPS:
            if (
                tokens > step.above_tokens
                and 100 * guessed_bytes <= step.most_percent * free_bytes
                and 100 * (guessed_bytes + step.surcharge_bytes) <= _USABLE_PERCENT * free_bytes
            ):
                return step.ubatch
        return DEFAULT_UBATCH
