"""A rounded, tinted background for a group of labels."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from kvgui.views.theme import is_dark


class Card(QWidget):
    def fill(self) -> QColor:
        palette = self.palette()
        return (palette.alternateBase() if is_dark(palette) else palette.window()).color()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(self.fill())
            painter.drawRoundedRect(self.rect(), 8, 8)
