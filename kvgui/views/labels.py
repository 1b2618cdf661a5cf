"""Labels that show text as it is, even when it looks like markup."""

from html import escape

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPalette, QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy

from kvgui.views.theme import MUTED


def plain_label(text: str = "", *, muted: bool = False, wrap: bool = False) -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(wrap)
    if muted:
        label.setForegroundRole(MUTED)
    return label


def heading(text: str) -> QLabel:
    """The small title of a section."""
    label = plain_label(text)
    label.setFont(scaled(label.font(), 1, bold=True))
    return label


def tint(label: QLabel, colour: QColor) -> None:
    palette = QPalette()
    for role in (QPalette.ColorRole.WindowText, QPalette.ColorRole.Text):
        palette.setColor(role, colour)
    label.setPalette(palette)


def scaled(font: QFont, factor: float, *, bold: bool = False) -> QFont:
    """Sizes are relative, so that they follow the system's font."""
    font = QFont(font)
    font.setPointSizeF(font.pointSizeF() * factor)
    if bold:
        font.setWeight(QFont.Weight.DemiBold)
    return font


def plain_tooltip(text: str) -> str:
    """Qt wraps a tooltip only when it is rich text, so this is escaped rich text."""
    return f"<p>{escape(text, quote=False)}</p>".replace("\n", "<br>") if text else ""


class ElidedLabel(QLabel):
    """A fixed number of lines that never widen their layout; what is cut off is in the tooltip."""

    def __init__(self, text: str = "", *, muted: bool = False, lines: int = 1) -> None:
        super().__init__()
        self._text, self._lines = text, 1
        self.cut = Qt.TextElideMode.ElideRight
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        if muted:
            self.setForegroundRole(MUTED)
        if lines > 1:
            self.set_lines(lines)
        self._elide()

    def set_lines(self, lines: int) -> None:
        self._lines = lines
        self.setWordWrap(lines > 1)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setFixedHeight(lines * self.fontMetrics().height())
        self._elide()

    def text(self) -> str:
        """The whole text, however much of it is shown."""
        return self._text

    def setText(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self._elide()

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._elide()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.FontChange:
            self._elide()

    def _elide(self) -> None:
        line = self._text.replace("\n", " ")
        metrics, width = self.fontMetrics(), self.contentsRect().width() - max(0, self.indent())
        wrapping_loss = (self._lines - 1) * metrics.horizontalAdvance("a long word")
        shown = metrics.elidedText(line, self.cut, self._lines * width - wrapping_loss)
        super().setText(shown)
        self.setToolTip(plain_tooltip(self._text) if shown != line else "")
