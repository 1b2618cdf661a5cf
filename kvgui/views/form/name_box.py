"""A box that shows the name of what is chosen, until the user types to search for another."""

from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QFocusEvent, QResizeEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QSizePolicy

from kvgui.domain.units import Units
from kvgui.views.form.editor import Editor


class NameBox(QComboBox, Editor):
    def __init__(self, name: str, label: str, help: str) -> None:
        super().__init__()
        self._name, self._searching = "", False
        self._line = QLineEdit(placeholderText="Type to search")
        self.setLineEdit(self._line)
        self.setCompleter(None)  # type: ignore[arg-type]
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.introduce(name, label, help)

    def reload(self) -> None:
        """Something was saved or deleted."""
        self._show_name()

    def show_value(self, value: Any, units: Units) -> None:
        self.set_problem("")
        if value != self._name:
            self._name = value
            self._show_name()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if not self._searching:
            self._show_name()
            QTimer.singleShot(0, self, self._select_name)  # after the click has placed the cursor

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._end_search()
        super().focusOutEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if not self._searching:
            self._show_name()

    def _select_name(self) -> None:
        if not self._searching and self.hasFocus():
            self._line.selectAll()

    def _end_search(self) -> None:
        self.set_problem("")
        self._show_name()

    def _show_name(self) -> None:
        self._searching = False
        elided = self.fontMetrics().elidedText(
            self._name, Qt.TextElideMode.ElideMiddle, self._line.width() - 6
        )
        self._line.setText(self._name if self.hasFocus() else elided)
        self._line.setCursorPosition(0)
