"""What Ollama and LM Studio choose by themselves before llama.cpp allocates."""

from msgspec.structs import replace

from kvgui.domain.scenario import Scenario
from kvgui.domain.usage import Usage
from kvgui.domain.workload import Workload
from kvgui.engines.llama_cpp.apps import OllamaSettings
from kvgui.engines.llama_cpp.cells import Cells
from kvgui.engines.llama_cpp.plan import LlamaCppPlan
from kvgui.engines.protocol import Engine

LM_STUDIO_SLOTS = 4


class LmStudioPlan(LlamaCppPlan):
    def cells(self, workload: Workload) -> Cells:
        slots = self.settings.parallel or max(workload.batch, LM_STUDIO_SLOTS)
        return Cells.of(workload, replace(self.settings, parallel=slots))


class OllamaPlan(LlamaCppPlan):
    def __init__(self, engine: Engine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.own = scenario.settings_of(OllamaSettings)
        if self.quirk.one_slot_in_ollama:
            self.sequence_limit = 1

    def cells(self, workload: Workload) -> Cells:
        slots = min(self.own.parallel or workload.batch, self.sequence_limit)
        tokens = slots * min(self.own.num_ctx or workload.context, self.context_limit)
        ubatch = self.own.ubatch_size or (2048 if tokens > 32768 else 1024 if tokens > 4096 else 512)
        return Cells(tokens, slots, unified=False, ubatch=min(ubatch, tokens), swa_full=False)

    def allocate(self, workload: Workload) -> Usage:
        usage = super().allocate(workload)
        if self.quirk.one_slot_in_ollama and workload.batch > 1:
            return replace(usage, held_back="Ollama runs this family one sequence at a time.")
        return usage
