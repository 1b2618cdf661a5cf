"""What llama.cpp keeps on the GPUs, with a button that finds the most that fit."""

from collections.abc import Callable
from functools import partial

from kvgui.domain.inputs import inputs
from kvgui.domain.scenario import Scenario
from kvgui.domain.settings.llama_cpp import LlamaCppSettings
from kvgui.domain.weights import EXPERT_ROLES
from kvgui.planning.local import with_fewest_cpu_experts, with_most_layers
from kvgui.readers.this_computer import CPU
from kvgui.viewmodels.document import Document
from kvgui.views.form.editor import Editor
from kvgui.views.form.editors import editor_for
from kvgui.views.form.section import Section, tool_button

Search = Callable[[Scenario], Scenario | None]

FITTED: dict[str, tuple[Search, str, str]] = {
    "n_gpu_layers": (with_most_layers, "Find the most layers that fit on the GPUs.", "GPU layers"),
    "n_cpu_moe": (
        with_fewest_cpu_experts,
        "Offload all layers, and the most experts that fit.",
        "CPU experts",
    ),
}


class Offload(Section):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._lines = {}
        for name, (search, help, noun) in FITTED.items():
            editor = self.bind_field(editor_for(inputs(LlamaCppSettings)[name]), name, "llama_cpp")
            button = tool_button(f"fit_{name}", "Fit", help)
            button.setAccessibleName(f"Fit {noun}")
            button.clicked.connect(partial(self._fit, editor, search, noun))
            self._lines[name] = (self.add_field(editor, button), editor.widget, button)
        self._refused: Editor | None = None

    def refresh(self) -> None:
        self._forget_refusal()
        super().refresh()
        scenario = self.document.scenario
        has_experts = any(weight.role in EXPERT_ROLES for weight in scenario.model.weight_counts)
        for widget in self._lines["n_cpu_moe"]:
            widget.setVisible(has_experts)
        self.setEnabled(scenario.hardware.gpu.architecture != CPU)

    def _fit(self, editor: Editor, search: Search, noun: str) -> None:
        self._forget_refusal()
        if fitted := search(self.document.scenario):
            self.document.apply(fitted)
            return
        usage, self._refused = self.document.estimate.usage, editor
        advice = usage.will_not_start or usage.held_back or "Try smaller weights or less context."
        editor.set_problem(f"No number of {noun} fits. {advice}")

    def _forget_refusal(self) -> None:
        if self._refused:
            self._refused.set_problem("")
            self._refused = None
