"""One line for each scenario. Where budgets differ, each line is a share of its own."""

from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPalette, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from kvgui.domain.units import Units
from kvgui.planning.compare import Column
from kvgui.planning.compare_lines import FEW_CURVES, View, bytes_at, chart_range, line
from kvgui.reports.summary import printable
from kvgui.views.compare.scales import WHOLE_BUDGET, Scales
from kvgui.views.results.axes import draw_dot
from kvgui.views.theme import MUTED, SERIES, faded, series_colour

_MOST_BUDGETS = 2  # what lies further up would only flatten the rest
_LABEL_GAP = 22  # between the chart and its labels, for the lines that lead to them
_LABELS_SHARE = 0.4  # of the width, at most
_BUDGET = "Budget"
_RECEDED_OPACITY = 0.3
_DASHES = ([4.0, 2.0], [1.0, 1.5], [5.0, 1.5, 1.0, 1.5], [8.0, 2.0])


class _Point(NamedTuple):
    value: int
    height: float


class _Label(NamedTuple):
    end: QPointF  # of its line
    text: str
    size: str
    colour: QColor


def series_pen(index: int, palette: QPalette) -> QPen:
    """The first is solid ink; no two of the others share both colour and dashes."""
    if index == 0:
        return QPen(palette.text().color(), 2.5, c=Qt.PenCapStyle.FlatCap)
    pen = QPen(series_colour((index - 1) % SERIES, palette), 2, c=Qt.PenCapStyle.FlatCap)
    pen.setDashPattern(_DASHES[(index - 1) % len(_DASHES)])
    return pen


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.axes: Scales | None = None
        self.caption = ""
        self.lines: dict[int, list[_Point]] = {}  # by column
        self._dots: dict[int, _Point] = {}
        self.names: dict[int, str] = {}
        self.sizes: dict[int, str] = {}  # at each dot, when the cache is drawn alone
        self._budget = 0  # none when the cache is drawn alone
        self.singled_out = 0  # the column that the user points at
        self.setMinimumSize(200, 70)
        self.setAccessibleName("Comparison chart")
        self.setToolTip("A dot marks the scenario’s own workload.")

    def present(self, columns: list[Column], view: View, units: Units) -> None:
        estimates = {index: column.estimate for index, column in enumerate(columns) if column.estimate}
        budgets = {index: estimate.usage.tightest.budget_bytes for index, estimate in estimates.items()}
        in_shares = not view.cache_alone and len(set(budgets.values())) > 1
        if view.cache_alone:
            self._budget, self.caption = 0, "Cache on all devices, with its size at each dot"
        elif in_shares:
            self._budget, self.caption = WHOLE_BUDGET, "Share of own budget, on the fullest device"
        else:
            self._budget = max(budgets.values())
            self.caption = f"Memory on the fullest device, of {units.size(self._budget)}"
        if view.logarithmic:
            self.caption += " (log scales)"
        self.setAccessibleDescription(self.caption)
        start, end = chart_range(columns, view)
        self.names, self.sizes, self.lines, self._dots = {}, {}, {}, {}
        for index, estimate in estimates.items():
            scale = WHOLE_BUDGET / max(1, budgets[index]) if in_shares else 1
            sizes, own = line(estimate, view, start, end), view.axis.value_of(estimate.workload)
            self.lines[index] = [_Point(value, scale * size_bytes) for value, size_bytes in sizes.items()]
            own_bytes = bytes_at(estimate, view, own)
            self._dots[index] = _Point(own, scale * own_bytes)
            self.names[index] = printable(columns[index].label)
            self.sizes[index] = units.size(own_bytes) if view.cache_alone else ""
        self.axes = Scales(self, view, (start, end), self._heights(view), units, in_shares)
        self.update()

    def _heights(self, view: View) -> tuple[float, float]:
        """The least above zero and the most that the chart must show."""
        heights = [point.height for points in self.lines.values() for point in points]
        highest = max(heights)
        if not (view.cache_alone or view.logarithmic):
            highest = min(highest, _MOST_BUDGETS * self._budget)
        lowest = min(filter(None, [*heights, self._budget]), default=1)
        return lowest, max(highest, self._budget, *(dot.height for dot in self._dots.values()))

    def single_out(self, column: int) -> None:
        self.singled_out = column
        self.update()

    @property
    def prominent(self) -> list[int]:
        """The lines that get full colour and a label; the table's headings are a legend to the rest."""
        labels_height = (len(self.lines) + 2) * self.fontMetrics().height()  # and the budget, and the axis
        crowded = len(self.lines) > FEW_CURVES and self.height() < labels_height
        return [index for index in self.lines if not crowded or index in (0, self.singled_out)]

    def labels_width(self, whole_width: int) -> float:
        names_width = max(map(self.fontMetrics().horizontalAdvance, [*self.names.values(), _BUDGET])) + 4
        return min(self._size_width() + names_width, whole_width * _LABELS_SHARE) + _LABEL_GAP

    def paintEvent(self, event: QPaintEvent) -> None:
        if (axes := self.axes) is None:
            return
        palette, margin = self.palette(), self.labels_width(self.width())
        axes.arrange(QRectF(self.rect()).adjusted(0, 0, -margin, 0))
        prominent = self.prominent
        with QPainter(self) as painter:
            axes.draw_axes(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            labels = []
            if self._budget:
                axes.draw_budget_line(painter, self._budget)
                labels.append(_Label(axes.point(axes.end, self._budget), _BUDGET, "", painter.pen().color()))
            for index in sorted(self.lines, key=lambda index: (index in prominent, -index)):
                points = _below_top([axes.point(*point) for point in self.lines[index]], axes.area.top())
                painter.setOpacity(1 if index in prominent else _RECEDED_OPACITY)
                painter.setPen(series_pen(index, palette))
                painter.drawPolyline(QPolygonF(points))
                if index in prominent:
                    labels.insert(
                        1, _Label(points[-1], self.names[index], self.sizes[index], painter.pen().color())
                    )
            painter.setOpacity(1)
            for index in reversed(prominent):
                place, colour = axes.point(*self._dots[index]), series_pen(index, palette).color()
                draw_dot(painter, place, colour, palette.base().color(), 4.5)
            self._draw_labels(painter, axes.area, labels)
            self._draw_caption(painter, axes.area)

    def _size_width(self) -> int:
        """Of the column of sizes, between the lines and their names."""
        widths = [self.fontMetrics().horizontalAdvance(f"{size}  ") for size in self.sizes.values() if size]
        return max(widths, default=0)

    def _draw_caption(self, painter: QPainter, area: QRectF) -> None:
        """Over any line that leads to a label."""
        box = self.fontMetrics().boundingRect(self.caption).toRectF().translated(area.left(), area.top() - 8)
        painter.fillRect(box.adjusted(0, 0, 4, 0), self.palette().base())
        painter.setPen(self.palette().color(MUTED))
        painter.drawText(QPointF(area.left(), area.top() - 8), self.caption)

    def _draw_labels(self, painter: QPainter, area: QRectF, labels: list[_Label]) -> None:
        """Beside the ends of the lines, moved apart where they would overlap."""
        metrics, palette = self.fontMetrics(), self.palette()
        pitch = max(metrics.ascent() + 1, min(metrics.height(), self.height() // len(labels)))
        if len(labels) * pitch > self.height():
            labels = labels[:2]  # the budget and the current scenario
        order = sorted(labels, key=lambda label: (round(label.end.y()), label.end.x()))
        y = pitch / -2
        for place, (end, text, size, colour) in enumerate(order):
            wanted = end.y() if end.x() >= area.right() - 1 else 0  # a line that left by the top
            y = min(max(wanted, y + pitch), self.height() - (len(order) - place - 0.5) * pitch)
            left = area.right() + _LABEL_GAP
            painter.setPen(QPen(faded(colour, 0.45), 1))
            painter.drawPolyline([end, QPointF(min(end.x() + _LABEL_GAP, left) - 8, y), QPointF(left - 4, y)])
            box = QRectF(left, y - pitch, self.width() - left, 2 * pitch)
            painter.setPen(palette.text().color())
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, size)
            box.adjust(self._size_width(), 0, 0, 0)
            painter.setPen(colour)
            label = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(box.width()))
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, label)


def _below_top(points: list[QPointF], top: float) -> list[QPointF]:
    """The line as far as the top of the chart."""
    for index, point in enumerate(points[1:], 1):
        last = points[index - 1]
        if point.y() < top <= last.y():
            share_below_top = (last.y() - top) / (last.y() - point.y())
            return [*points[:index], last + (point - last) * share_below_top]
    return points
