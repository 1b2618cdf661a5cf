"""A chart's scales, grid and labels, painted directly: pyqtgraph's own items take too much of a frame."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QWidget

from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.planning.limits import Axis
from kvgui.views.results.ticks import count_ticks, size_ticks
from kvgui.views.theme import HAIRLINE, MUTED, faded, verdict_colour

Align = Qt.AlignmentFlag

_PIXELS_PER_SIZE_TICK = 48
_MOST_COUNT_TICKS = 8
_COUNT_LABEL_GAP = 30


def draw_dot(painter: QPainter, centre: QPointF, fill: QColor, rim: QColor, radius: float) -> None:
    painter.setPen(QPen(rim, 2))
    painter.setBrush(fill)
    painter.drawEllipse(centre, radius, radius)


class Axes:
    def __init__(self, view: QWidget, axis: Axis, end: int, top_bytes: int, units: Units) -> None:
        self._view, self._axis, self._units = view, axis, units
        self._metrics = view.fontMetrics()
        self.end, self.top_bytes = end, top_bytes
        self.area = QRectF()
        self._size_ticks: dict[float, str] = {}

    def vertical_ticks(self, most: int) -> dict[float, str]:
        return size_ticks(self.top_bytes, self._units, most)

    def horizontal_ticks(self, most: int) -> dict[int, str]:
        return count_ticks(self._axis, self.end, most)

    def arrange(self, whole: QRectF) -> None:
        line = self._metrics.height()
        room = max(1, (int(whole.height()) - 2 * (line + 8)) // line)  # for labels that do not overlap
        wanted = max(4, int(whole.height()) // _PIXELS_PER_SIZE_TICK)
        self._size_ticks = self.vertical_ticks(min(room, wanted))
        left = max(map(self._metrics.horizontalAdvance, ["000 GiB", *self._size_ticks.values()])) + 10
        self.area = whole.adjusted(left, line + 8, -1, -line - 8)

    def point(self, value: int, size_bytes: float = 0) -> QPointF:
        x = self.area.left() + self.area.width() * (value - 1) / (self.end - 1)
        return QPointF(x, self.area.bottom() - self.area.height() * size_bytes / self.top_bytes)

    def draw_axes(self, painter: QPainter) -> None:
        area, palette, width_of = self.area, self._view.palette(), self._metrics.horizontalAdvance
        painter.setPen(palette.color(MUTED))
        for size_bytes, label in self._size_ticks.items():
            y = round(self.point(1, size_bytes).y())
            painter.fillRect(QRectF(area.left(), y, area.width(), 1), faded(palette.color(HAIRLINE), 0.7))
            painter.drawText(
                QRectF(0, y - 20, area.left() - 10, 40), Align.AlignRight | Align.AlignVCenter, label
            )
        room = int(area.width()) // (width_of(f"{self.end:,}") + _COUNT_LABEL_GAP)
        most = max(2, min(_MOST_COUNT_TICKS, room))
        for value, label in self.horizontal_ticks(most).items():
            x, width = round(self.point(value).x()), width_of(label)
            painter.fillRect(QRectF(min(x, area.right() - 1), area.bottom(), 1, 4), palette.mid())
            left = min(x - width / 2, area.right() - width)
            painter.drawText(QPointF(left, area.bottom() + 7 + self._metrics.ascent()), label)

    def draw_budget_line(self, painter: QPainter, budget_bytes: int) -> None:
        y = round(self.point(1, budget_bytes).y())
        painter.setPen(
            QPen(verdict_colour(Verdict.DOES_NOT_FIT, self._view.palette()), 1.5, Qt.PenStyle.DashLine)
        )
        painter.drawLine(QLineF(self.area.left(), y, self.area.right(), y))
