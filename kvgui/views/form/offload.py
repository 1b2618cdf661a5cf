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
        fitters = engine.tactics().fitters
        editors = [self.bind_setting(engine, fitter.setting) for fitter in fitters]
        self._cells = dict(zip(fitters, self.add_cells(*editors), strict=True))
        for fitter, editor in zip(fitters, editors, strict=True):
            button = tool_button(f"fit_{fitter.setting}", "Fit", fitter.help)
            button.setAccessibleName(f"Fit {editor.widget.accessibleName()}")
            button.clicked.connect(partial(self._fit, editor, fitter))
            self._cells[fitter].add_beside(button)
        self._refused: Editor | None = None

    def refresh(self) -> None:
        self._forget_refusal()
        super().refresh()
        for fitter, cell in self._cells.items():
            cell.setVisible(fitter.applies(self.document.scenario))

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
