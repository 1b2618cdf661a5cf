"""How far a job has come, and a way to stop it."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from kvgui.viewmodels.jobs import Runner
from kvgui.views.controls import slim_progress_bar
from kvgui.views.form.section import GAP, tool_button


class JobProgress(QWidget):
    def __init__(self, runner: Runner, name: str) -> None:
        super().__init__()
        self.cancel = tool_button(f"cancel_{name}", "Cancel", f"Stop the {name}.")
        self._bar = slim_progress_bar(f"Progress of the {name}", 64)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(GAP)
        row.addWidget(self._bar)
        row.addWidget(self.cancel)
        runner.busy_changed.connect(self._bar.reset)
        runner.progressed.connect(self._advance)
        self.hide()

    def _advance(self, fraction: float) -> None:
        self._bar.setValue(round(100 * fraction))
