"""Text that shrinks rather than lose a word or a digit."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy

from kvgui.views.labels import scaled


class FittedLabel(QLabel):
    """As high as its largest font, so that no text moves its neighbours. At the smallest it may wrap."""

    def __init__(self, scales: Sequence[float], bold: bool = True, most_lines: int = 1) -> None:
        super().__init__()
        self._normal, self._bold, self._most_lines = self.font(), bold, most_lines
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setWordWrap(most_lines > 1)
        self.set_scales(scales)

    def set_scales(self, scales: Sequence[float]) -> None:
        """Largest first."""
        self._fonts = [scaled(self._normal, factor, bold=self._bold) for factor in scales]
        largest, smallest = QFontMetrics(self._fonts[0]), QFontMetrics(self._fonts[-1])
        self.setFixedHeight(max(largest.height(), self._most_lines * smallest.height()))
        self._fit()

    @property
    def full_width(self) -> int:
        """The least in which the text need not shrink."""
        return QFontMetrics(self._fonts[0]).horizontalAdvance(self.text()) + 1

    def setText(self, text: str) -> None:
        if text != self.text():
            super().setText(text)
            self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        text, room = self.text(), self.width()
        fitting = (font for font in self._fonts if QFontMetrics(font).horizontalAdvance(text) < room)
        if (font := next(fitting, self._fonts[-1])) != self.font():
            self.setFont(font)
