"""The command that launches the scenario, and what the engine will then print."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QFont, QFontDatabase, QPalette, QResizeEvent
from PySide6.QtWidgets import QApplication, QGridLayout, QLineEdit, QSizePolicy

from kvgui.engines.registry import command_for
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import engine_name, instructions, log_line
from kvgui.views.form.section import tool_button
from kvgui.views.labels import ElidedLabel, plain_label, plain_tooltip
from kvgui.views.results.card import Card

CONFIRMATION_MS = 1500


class CommandBar(Card):
    paste_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.line, self._log, self._engine = _CommandLine(), ElidedLabel(), plain_label(muted=True)
        self._title, self._brief = plain_label(muted=True), False
        self._log.setObjectName("log_line")
        self._engine.setContentsMargins(0, 0, 6, 0)
        self._log.setIndent(2)  # a line edit's own margin
        self._log.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        for widget in (self.line, self._log):
            widget.setFont(_monospaced(self.font()))
        self._copy = tool_button("copy_command", "Copied", "Copy the command, quoted for a POSIX shell.")
        paste = tool_button("paste_command", "Paste", "Fill the form from a command on the clipboard.")
        for button in (self._copy, paste):
            button.setFixedWidth(self._copy.sizeHint().width())
        self._end_confirmation()
        self._confirming = QTimer(self, singleShot=True, interval=CONFIRMATION_MS)
        self._confirming.timeout.connect(self._end_confirmation)
        self._copy.clicked.connect(self._copy_command)
        paste.clicked.connect(self.paste_requested)
        grid = QGridLayout(self)
        grid.setContentsMargins(12, 5, 6, 7)
        grid.setHorizontalSpacing(6)
        grid.setVerticalSpacing(1)
        grid.setColumnStretch(1, 1)
        for column, cell in enumerate((self._title, self.line, self._copy, paste)):
            grid.addWidget(cell, 0, column)
        grid.addWidget(self._engine, 1, 0)
        grid.addWidget(self._log, 1, 1, 1, 3)

    def set_brief(self, brief: bool) -> None:
        """The command alone; the breakdown has the figures that the engine logs."""
        self._brief = brief

    def present(self, estimate: Estimate) -> None:
        command = command_for(estimate.scenario)
        title, text = instructions(estimate) or ("Command", command)
        if text:
            self.line.set_command(text)
            self._title.setText(title)
            self._copy.setVisible(bool(command))
            self._engine.setText(f"{engine_name(estimate)} logs")
            self._log.setText(log_line(estimate))
            for label in (self._engine, self._log):
                label.setVisible(bool(self._log.text()) and not self._brief)
        self.setVisible(bool(text))

    def _copy_command(self) -> None:
        QApplication.clipboard().setText(self.line.command)
        self._copy.setText("Copied")
        self._confirming.start()

    def _end_confirmation(self) -> None:
        self._copy.setText("Copy")


class _CommandLine(QLineEdit):
    """Elided at rest and whole under the focus, so that a selection never holds an ellipsis."""

    def __init__(self) -> None:
        super().__init__(readOnly=True, frame=False, maxLength=2**20)
        self.command = ""
        self.setObjectName("command")
        self.setAccessibleName("Launch command")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.Base, Qt.GlobalColor.transparent)
        self.setPalette(palette)

    def set_command(self, command: str) -> None:
        if command != self.command:
            self.command = command
            self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._fit()
        super().focusInEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._fit()

    def _fit(self) -> None:
        elided = self.fontMetrics().elidedText(self.command, Qt.TextElideMode.ElideRight, self.width() - 6)
        self.setToolTip(plain_tooltip(self.command) if elided != self.command else "")
        if (shown := self.command if self.hasFocus() else elided) != self.text():
            self.setText(shown)
            self.setCursorPosition(0)


def _monospaced(beside: QFont) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(beside.pointSizeF() * 0.95)
    return font
