"""One user's speed against context or batch, with its range."""

from math import ceil

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from kvgui.domain.speed import Speed
from kvgui.domain.units import Units, counted, significant
from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis
from kvgui.planning.sweep import speed_sweep
from kvgui.reports.speed import UNIT, speed_details, speed_words, total_words
from kvgui.views.results.axes import Axes, draw_dot
from kvgui.views.results.ticks import round_step
from kvgui.views.theme import MUTED, faded

_HEADROOM = 1.08
_DOT_RADIUS = 5.5


class _SpeedAxes(Axes):
    def vertical_ticks(self, most: int) -> dict[float, str]:
        step = round_step(self.top_bytes, most)
        rates = [index * step for index in range(int(self.top_bytes / step) + 1)]
        return {rate: f"{significant(rate)} {UNIT}" if rate else "0" for rate in rates}


class SpeedPlot(QWidget):
    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.speeds: dict[int, Speed] = {}
        self.axes: Axes | None = None
        self._hovered: int | None = None
        self.setAccessibleName("Speed chart")
        self.setMinimumHeight(70)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def present(self, estimate: Estimate, axis: Axis, units: Units) -> None:
        self._estimate, self._axis, self._hovered = estimate, axis, None
        self.speeds, self.axes = speed_sweep(estimate, axis), None
        if self.speeds:
            top = max(max(speed.high, speed.tokens_per_s) for speed in self.speeds.values())
            self.axes = _SpeedAxes(self, axis, max(2, *self.speeds), ceil(_HEADROOM * top), units)
        self.setAccessibleDescription(self.caption)
        self.update()

    @property
    def caption(self) -> str:
        """About the point under the pointer, or else the workload."""
        if not self.speeds:
            return f"Speed: {speed_details(self._estimate)[0]}"
        value = self._hovered or self._axis.value_of(self._estimate.workload)
        speed = self.speeds[value]
        words = (
            f"{counted(value, 'token' if self._axis is Axis.CONTEXT else 'sequence')}: {speed_words(speed)}"
        )
        if speed.running > 1:
            words += f" each, {total_words(speed)} in all"
        return f"{words} (bandwidth ceiling)" if speed.is_ceiling else words

    def paintEvent(self, event: QPaintEvent) -> None:
        palette = self.palette()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if not (axes := self.axes):
                painter.setPen(palette.color(MUTED))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.caption)
                return
            axes.arrange(QRectF(self.rect()).adjusted(0, 0, -_DOT_RADIUS, 0))
            axes.draw_axes(painter)
            self._draw_curve(painter, axes)
            self._draw_limit(painter, axes)
            current = self._axis.value_of(self._estimate.workload)
            for value, colour in ((self._hovered, palette.accent()), (current, palette.text())):
                if value:
                    centre = axes.point(value, self.speeds[value].tokens_per_s)
                    draw_dot(painter, centre, colour.color(), palette.base().color(), _DOT_RADIUS)
            painter.setPen(palette.text().color())
            painter.drawText(axes.area.topLeft() - QPointF(0, 8), self.caption)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if axes := self.axes:
            x = event.position().x()
            self._hovered = min(self.speeds, key=lambda value: abs(axes.point(value).x() - x))
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        if event.button() is Qt.MouseButton.LeftButton and self._hovered:
            self.picked.emit(self._hovered)

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()

    def _draw_curve(self, painter: QPainter, axes: Axes) -> None:
        """A ceiling is dashed, and has no range."""
        accent, speeds = self.palette().accent().color(), self.speeds.items()
        is_ceiling = any(speed.is_ceiling for _, speed in speeds)
        if not is_ceiling:
            roof = [axes.point(value, speed.high) for value, speed in speeds]
            floor = [axes.point(value, speed.low) for value, speed in reversed(speeds)]
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(accent, 0.2))
            painter.drawPolygon(QPolygonF([*roof, *floor]))
        painter.setPen(QPen(accent, 2, Qt.PenStyle.DashLine if is_ceiling else Qt.PenStyle.SolidLine))
        painter.drawPolyline(QPolygonF([axes.point(value, speed.tokens_per_s) for value, speed in speeds]))

    def _draw_limit(self, painter: QPainter, axes: Axes) -> None:
        """What does not fit is washed out, as on the memory chart."""
        if (limit := self._estimate.limit(self._axis)) < axes.end:
            area, x = axes.area, axes.point(max(1, limit)).x()
            painter.fillRect(
                area.adjusted(x - area.left(), 0, 1, 0), faded(self.palette().base().color(), 0.55)
            )
            painter.setPen(QPen(self.palette().color(MUTED), 1, Qt.PenStyle.DotLine))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
