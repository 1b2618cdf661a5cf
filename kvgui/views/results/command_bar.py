"""The command that launches the scenario, and what the engine will then print."""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QFont, QFontDatabase, QPalette, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QGridLayout,
    QMenu,
    QPlainTextEdit,
    QSizePolicy,
    QToolButton,
)

from kvgui.domain.scenario import Scenario
from kvgui.engines.registry import command_for
from kvgui.planning.estimate import Estimate
from kvgui.recipes.writing.forms import Form
from kvgui.reports.copy_as import written_forms
from kvgui.reports.summary import engine_name, instructions, log_line
from kvgui.views.form.section import tool_button
from kvgui.views.labels import ElidedLabel, plain_label, plain_tooltip
from kvgui.views.results.card import Card

CONFIRMATION_MS = 1500
TEXT_MARGIN = 2
_FORM_LABELS = {
    Form.SHELL: "Shell command",
    Form.POWERSHELL: "PowerShell command",
    Form.DOCKER: "docker run",
    Form.COMPOSE: "Compose service",
    Form.KUBERNETES: "Kubernetes Deployment",
}


class CommandBar(Card):
    paste_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.line, self._log, self._engine = _CommandLines(), ElidedLabel(), plain_label(muted=True)
        self._title, self._brief = plain_label(muted=True), False
        self._title.setText("Command")
        self._app, self._by_hand = plain_label(muted=True), ElidedLabel()
        self._by_hand.setObjectName("instructions")
        self._log.setObjectName("log_line")
        self._engine.setContentsMargins(0, 0, 6, 0)
        for label in (self._log, self._by_hand):
            label.setIndent(TEXT_MARGIN)
        self._log.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        for widget in (self.line, self._log):
            widget.setFont(_monospaced(self.font()))
        self._copy = tool_button("copy_command", "Copied", "Copy the command, quoted for a POSIX shell.")
        paste = tool_button("paste_command", "Paste", "Fill the form from a command on the clipboard.")
        for button in (self._copy, paste):
            button.setFixedWidth(self._copy.sizeHint().width())
        self._scenario: Scenario | None = None
        self._forms = QMenu(self)
        self._forms.aboutToShow.connect(self._offer_forms)
        copy_as = tool_button("copy_as", "Copy as", "Copy the launch for another shell or for a container.")
        copy_as.setMenu(self._forms)
        copy_as.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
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
        for column, cell in enumerate((self._title, self.line, self._copy, copy_as, paste)):
            grid.addWidget(cell, 0, column)
        for row, (heading, text) in enumerate(((self._app, self._by_hand), (self._engine, self._log)), 1):
            grid.addWidget(heading, row, 0)
            grid.addWidget(text, row, 1, 1, 4)

    def set_brief(self, brief: bool) -> None:
        """The command alone; the breakdown has the figures that the engine logs."""
        self._brief = brief

    def present(self, estimate: Estimate) -> None:
        self._scenario = estimate.scenario
        if command := command_for(estimate.scenario):
            self.line.set_command(command, folded=self._brief)
            heading, by_hand = instructions(estimate) or ("", "")
            self._app.setText(heading)
            self._by_hand.setText(by_hand)
            for label in (self._app, self._by_hand):
                label.setVisible(bool(by_hand))
            self._engine.setText(f"{engine_name(estimate)} logs")
            self._log.setText(log_line(estimate))
            for label in (self._engine, self._log):
                label.setVisible(bool(self._log.text()) and not self._brief)
        self.setVisible(bool(command))

    def _offer_forms(self) -> None:
        """They are written only now, so that an edit does not pay for them."""
        self._forms.clear()
        if self._scenario:
            for form, text in written_forms(self._scenario).items():
                self._forms.addAction(_FORM_LABELS[form], partial(self._copy_text, text))

    def _copy_command(self) -> None:
        self._copy_text(self.line.command)

    def _copy_text(self, text: str) -> None:
        QApplication.clipboard().setText(text)
        self._copy.setText("Copied")
        self._confirming.start()

    def _end_confirmation(self) -> None:
        self._copy.setText("Copy")


class _CommandLines(QPlainTextEdit):
    """Elided at rest and whole under the focus, so that a selection never holds an ellipsis."""

    def __init__(self) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.command, self._folded = "", False
        self.setObjectName("command")
        self.setAccessibleName("Launch command")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.document().setDocumentMargin(TEXT_MARGIN)
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.Base, Qt.GlobalColor.transparent)
        self.setPalette(palette)

    def set_command(self, command: str, folded: bool) -> None:
        """Folded, it takes one line until it has the focus."""
        if (command, folded) != (self.command, self._folded):
            self.command, self._folded = command, folded
            self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._fit()
        super().focusInEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._fit()

    def _fit(self) -> None:
        metrics, lines = self.fontMetrics(), self.command.split("\n")
        if not self.hasFocus():
            width = self.width() - 3 * TEXT_MARGIN
            if self._folded:  # a comment would push the command itself out of sight
                lines = ["; ".join(line for line in lines if not line.startswith("#"))]
            lines = [metrics.elidedText(line, Qt.TextElideMode.ElideRight, width) for line in lines]
        shown = "\n".join(lines)
        self.setToolTip(plain_tooltip(self.command) if shown != self.command else "")
        self.setFixedHeight(len(lines) * (metrics.lineSpacing() + 1) + 2 * TEXT_MARGIN)
        if shown != self.toPlainText():
            self.setPlainText(shown)


def _monospaced(beside: QFont) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(beside.pointSizeF() * 0.95)
    return font
