"""One of a few choices in a row, each a click away."""

from PySide6.QtCore import QMargins, QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QRadioButton

from kvgui.views.theme import HAIRLINE, faded


class Segment(QRadioButton):
    def sizeHint(self) -> QSize:
        return self.fontMetrics().size(0, self.text()).grownBy(QMargins(11, 3, 11, 3))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def hitButton(self, place: QPoint) -> bool:
        return self.rect().contains(place)

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, chosen = self.palette(), self.isChecked()
        box = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        focused = self.hasFocus() and self.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(palette.text().color() if focused else palette.color(HAIRLINE))
            painter.setBrush(palette.highlight() if chosen else faded(palette.alternateBase().color(), 0.6))
            painter.drawRoundedRect(box, box.height() / 2, box.height() / 2)
            painter.setPen((palette.highlightedText() if chosen else palette.text()).color())
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, self.text())
