"""The textbook formula with its numbers filled in, and why the answer differs from it."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QVBoxLayout

from kvgui.domain.units import Units
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import textbook_lines
from kvgui.views.labels import ElidedLabel
from kvgui.views.results.card import Card
from kvgui.views.results.fitted_label import FittedLabel


class Formula(Card):
    def __init__(self) -> None:
        super().__init__()
        self._working, self._comment = (
            FittedLabel((1.2, 1.1, 1, 0.9, 0.8), bold=False),
            ElidedLabel(muted=True),
        )
        self._working.setObjectName("formula")
        self._comment.setObjectName("textbook")
        column = QVBoxLayout(self)
        column.setContentsMargins(12, 0, 8, 0)
        column.setSpacing(2)
        column.addStretch(1)
        column.addWidget(self._working)
        column.addWidget(self._comment)
        column.addStretch(1)
        self._lines = 1
        self.set_brief(False)

    def set_brief(self, brief: bool) -> None:
        self._most_lines = 1 if brief else 2
        self._fit_comment()

    def present(self, estimate: Estimate, units: Units) -> None:
        working, comment = textbook_lines(estimate, units)
        self._working.setText(working)
        self._comment.setText(comment)
        self._fit_comment()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_comment()

    def _fit_comment(self) -> None:
        is_long = self.fontMetrics().horizontalAdvance(self._comment.text()) > self._comment.width()
        if (lines := self._most_lines if is_long else 1) != self._lines:
            self._lines = lines
            self._comment.set_lines(lines)
