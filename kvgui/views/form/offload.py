"""An engine's settings for what stays on the GPUs, each with a button that finds the most that fit."""

from functools import partial

from kvgui.engines.protocol import Engine
from kvgui.engines.tactics import Fitter
from kvgui.viewmodels.document import Document
from kvgui.views.form.editor import Editor
from kvgui.views.form.section import Section, tool_button


class Offload(Section):
    def __init__(self, document: Document, engine: Engine) -> None:
        super().__init__(document)
        self._lines = {}
        for fitter in engine.tactics().fitters:
            editor = self.bind_setting(engine, fitter.setting)
            button = tool_button(f"fit_{fitter.setting}", "Fit", fitter.help)
            button.setAccessibleName(f"Fit {editor.widget.accessibleName()}")
            button.clicked.connect(partial(self._fit, editor, fitter))
            self._lines[fitter] = (self.add_field(editor, button), editor.widget, button)
        self._refused: Editor | None = None

    def refresh(self) -> None:
        self._forget_refusal()
        super().refresh()
        for fitter, widgets in self._lines.items():
            applies = fitter.applies(self.document.scenario)
            for widget in widgets:
                widget.setVisible(applies)

    def _fit(self, editor: Editor, fitter: Fitter) -> None:
        self._forget_refusal()
        if fitted := fitter.search(self.document.scenario):
            self.document.apply(fitted)
            return
        usage, self._refused = self.document.estimate.usage, editor
        advice = usage.will_not_start or usage.held_back or "Try smaller weights or less context."
        editor.set_problem(f"No number of {editor.widget.accessibleName()} fits. {advice}")

    def _forget_refusal(self) -> None:
        if self._refused:
            self._refused.set_problem("")
            self._refused = None
