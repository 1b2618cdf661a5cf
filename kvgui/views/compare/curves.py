"""One line for each scenario. Where budgets differ, each line is a share of its own."""

from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPalette, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QWidget

from kvgui.domain.units import Units
from kvgui.planning.compare import FEW_CURVES, Column, curves
from kvgui.planning.limits import Axis
from kvgui.planning.sweep import Sweep
from kvgui.views.results.axes import Axes, draw_dot
from kvgui.views.results.ticks import percent_ticks
from kvgui.views.theme import MUTED, SERIES, faded, series_colour

SAMPLE_WIDTH, SAMPLE_HEIGHT = 24, 10
_WHOLE = 10_000  # a whole budget, where the scale is a share
_MOST_BUDGETS = 2  # what lies further up would only flatten the rest
_HEADROOM = 1.08  # the top of the chart, over the highest thing on it
_BUDGET = "Budget"
_RECEDED_OPACITY = 0.3
_ROOMY_HEIGHT = 360  # enough to tell every pin’s line apart
_DASHES = ([4.0, 2.0], [1.0, 1.5], [5.0, 1.5, 1.0, 1.5], [8.0, 2.0])


class _Point(NamedTuple):
    value: int
    height: float


class _Label(NamedTuple):
    end: QPointF  # of its line
    text: str
    colour: QColor


def series_pen(index: int, palette: QPalette) -> QPen:
    """The first is solid ink; no two of the others share both colour and dashes."""
    if index == 0:
        return QPen(palette.text().color(), 2.5, c=Qt.PenCapStyle.FlatCap)
    pen = QPen(series_colour((index - 1) % SERIES, palette), 2, c=Qt.PenCapStyle.FlatCap)
    pen.setDashPattern(_DASHES[(index - 1) % len(_DASHES)])
    return pen


def line_sample(index: int, palette: QPalette) -> QPixmap:
    sample = QPixmap(2 * SAMPLE_WIDTH, 2 * SAMPLE_HEIGHT)
    sample.setDevicePixelRatio(2)
    sample.fill(Qt.GlobalColor.transparent)
    with QPainter(sample) as painter:
        painter.setPen(series_pen(index, palette))
        painter.drawLine(QLineF(0, SAMPLE_HEIGHT / 2, SAMPLE_WIDTH, SAMPLE_HEIGHT / 2))
    return sample


class _ShareAxes(Axes):
    def vertical_ticks(self, most: int) -> dict[float, str]:
        return percent_ticks(self.top_bytes, _WHOLE, most)


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.axes: Axes | None = None
        self.caption = ""
        self.lines: dict[int, list[_Point]] = {}  # by column
        self._dots: dict[int, _Point] = {}
        self._labels: list[str] = []
        self._budget = 0
        self.singled_out = 0  # the column that the user points at
        self.setMinimumSize(200, 70)
        self.setAccessibleName("Comparison chart")
        self.setToolTip("The fullest device of each scenario. A dot marks the scenario’s own workload.")

    def present(self, columns: list[Column], axis: Axis, units: Units) -> None:
        sweeps = {index: curve for index, curve in enumerate(curves(columns, axis)) if curve}
        shared = len({curve.budget_bytes for curve in sweeps.values()}) == 1
        current = sweeps[0]
        level = current.budget_bytes if shared else _WHOLE
        self._budget = level
        self.caption = f"Memory used, of {units.size(level)}" if shared else "Share of own budget"
        self.setAccessibleDescription(self.caption)
        self._labels, self.lines, self._dots = [column.label for column in columns], {}, {}
        for index, curve in sweeps.items():
            scale = 1 if shared else _WHOLE / max(1, curve.budget_bytes)
            estimate = columns[index].estimate
            assert estimate
            self.lines[index] = _totals(curve, scale)
            self._dots[index] = _Point(
                axis.value_of(estimate.workload), estimate.usage.tightest.used_bytes * scale
            )
        highest_end = min(max(line[-1].height for line in self.lines.values()), _MOST_BUDGETS * level)
        highest_dot = max(dot.height for dot in self._dots.values())
        top = int(max(1, level, highest_end, highest_dot) * _HEADROOM)
        axes_type = Axes if shared else _ShareAxes
        self.axes = axes_type(self, axis, current.values[-1], top, units)
        self.update()

    def single_out(self, column: int) -> None:
        self.singled_out = column
        self.update()

    @property
    def prominent(self) -> list[int]:
        """The lines that get full colour and a label; the table's headings are a legend to the rest."""
        crowded = len(self.lines) > FEW_CURVES and self.height() < _ROOMY_HEIGHT
        return [index for index in self.lines if not crowded or index in (0, self.singled_out)]

    def paintEvent(self, event: QPaintEvent) -> None:
        if (axes := self.axes) is None:
            return
        palette, metrics = self.palette(), self.fontMetrics()
        margin = min(max(map(metrics.horizontalAdvance, [*self._labels, _BUDGET])), self.width() // 4) + 14
        axes.arrange(QRectF(self.rect()).adjusted(0, 0, -margin, 0))
        prominent = self.prominent
        with QPainter(self) as painter:
            axes.draw_axes(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            axes.draw_budget_line(painter, self._budget)
            alarm = painter.pen().color()
            labels = [_Label(axes.point(axes.end, self._budget), _BUDGET, alarm)]
            for index in sorted(self.lines, key=lambda index: (index in prominent, -index)):
                points = _below_top([axes.point(*point) for point in self.lines[index]], axes.area.top())
                painter.setOpacity(1 if index in prominent else _RECEDED_OPACITY)
                painter.setPen(series_pen(index, palette))
                painter.drawPolyline(QPolygonF(points))
                if index in prominent:
                    labels.insert(1, _Label(points[-1], self._labels[index], painter.pen().color()))
            for index in reversed(prominent):
                place, colour = axes.point(*self._dots[index]), series_pen(index, palette).color()
                draw_dot(painter, place, colour, palette.base().color(), 4.5)
            self._draw_labels(painter, axes.area, labels)
            self._draw_caption(painter, axes.area)

    def _draw_caption(self, painter: QPainter, area: QRectF) -> None:
        """Over any line that leads to a label."""
        box = self.fontMetrics().boundingRect(self.caption).toRectF().translated(area.left(), area.top() - 8)
        painter.fillRect(box.adjusted(0, 0, 4, 0), self.palette().base())
        painter.setPen(self.palette().color(MUTED))
        painter.drawText(QPointF(area.left(), area.top() - 8), self.caption)

    def _draw_labels(self, painter: QPainter, area: QRectF, labels: list[_Label]) -> None:
        """Beside the ends of the lines, moved apart where they would overlap."""
        metrics, palette = self.fontMetrics(), self.palette()
        pitch = metrics.ascent() + 1
        if len(labels) * pitch > self.height():
            labels = labels[:2]  # the budget and the current scenario
        order = sorted(labels, key=lambda label: (round(label.end.y()), label.end.x()))
        y = pitch / -2
        for place, (end, text, colour) in enumerate(order):
            wanted = end.y() if end.x() >= area.right() - 1 else 0  # a line that left by the top
            y = min(max(wanted, y + pitch), self.height() - (len(order) - place - 0.5) * pitch)
            painter.setPen(QPen(faded(palette.color(MUTED), 0.35), 1))
            painter.drawPolyline(
                [end, QPointF(min(end.x() + 8, area.right() + 8), y), QPointF(area.right() + 9, y)]
            )
            box = QRectF(area.right() + 12, y - pitch, self.width() - area.right() - 12, 2 * pitch)
            painter.setPen(colour)
            label = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(box.width()))
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, label)


def _totals(curve: Sweep, scale: float) -> list[_Point]:
    sizes = curve.bytes_by_part.values()
    return [_Point(value, scale * sum([part[at] for part in sizes])) for at, value in enumerate(curve.values)]


def _below_top(points: list[QPointF], top: float) -> list[QPointF]:
    """The line as far as the top of the chart."""
    for index, point in enumerate(points[1:], 1):
        last = points[index - 1]
        if point.y() < top <= last.y():
            share_below_top = (last.y() - top) / (last.y() - point.y())
            return [*points[:index], last + (point - last) * share_below_top]
    return points
