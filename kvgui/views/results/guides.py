"""The marks and the read-out on the memory chart."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen
from PySide6.QtWidgets import QWidget

from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS
from kvgui.domain.stores import Part
from kvgui.domain.units import Units, counted
from kvgui.domain.usage import Verdict
from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis
from kvgui.planning.sweep import Sweep, device_at
from kvgui.reports.summary import spare_word
from kvgui.views.labels import scaled
from kvgui.views.results.axes import Axes, draw_dot
from kvgui.views.theme import MUTED, faded, part_colour, verdict_colour

Align = Qt.AlignmentFlag
Row = tuple[Part | None, str, str]

_NOUNS = {Axis.CONTEXT: "token", Axis.BATCH: "sequence"}
_LARGEST = {Axis.CONTEXT: MAX_TOKENS, Axis.BATCH: MAX_SEQUENCES}
_SNAP_PIXELS = 4
_CLICK_STEPS = 256


def draw_chip(painter: QPainter, centre: QPointF, colour: QColor) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawRoundedRect(QRectF(centre.x() - 5, centre.y() - 5, 10, 10), 3, 3)


class Guides(Axes):
    def __init__(self, view: QWidget, estimate: Estimate, curve: Sweep, units: Units) -> None:
        highest_bytes = max(1, curve.budget_bytes, sum(sizes[-1] for sizes in curve.bytes_by_part.values()))
        headroom_bytes = highest_bytes // 12  # so that the budget's caption clears the top
        super().__init__(view, curve.axis, curve.values[-1], highest_bytes + headroom_bytes, units)
        self._estimate, self._budget_bytes = estimate, curve.budget_bytes
        self._parts = set(curve.bytes_by_part)
        self._limit = estimate.limit(curve.axis)

    @property
    def limit_caption(self) -> str:
        amount = counted(self._limit, _NOUNS[self._axis])
        if not self._limit and self._estimate.usage.will_not_start:
            return f"Will not start at any {self._axis.lower()}"
        if not self._limit:
            return f"Not even one {_NOUNS[self._axis]} fits"
        if self._limit < self._axis.ceiling(self._estimate.plan):
            return f"Fits up to {amount}"
        if self._axis is Axis.CONTEXT and self._limit == self._estimate.model.max_context:
            return f"Model’s limit: {amount}"
        if self._limit == _LARGEST[self._axis]:
            return f"Fits {amount} or more"
        return f"Engine’s limit: {amount}"

    def value_at(self, x: float) -> int:
        """The limit when it is near, or else a round number."""
        if self._limit and abs(x - self.point(self._limit).x()) <= _SNAP_PIXELS:
            return self._limit
        step = max(1, self.end // _CLICK_STEPS)
        share_of_width = (x - self.area.left()) / self.area.width()
        value = round((1 + share_of_width * (self.end - 1)) / step) * step
        return max(1, min(value, self.end, _LARGEST[self._axis]))

    def readout(self, value: int) -> list[Row]:
        device, size = device_at(self._estimate, self._axis, value), self._units.size
        spare = spare_word(self._estimate, self._estimate.usage.tightest).capitalize()
        return [
            (None, counted(value, _NOUNS[self._axis]), size(device.used_bytes, 4)),
            *((part, part.value, size(held, 4)) for part, held in reversed(device.bytes_by_part().items())),
            (None, spare if device.free_bytes >= 0 else "Over budget", size(abs(device.free_bytes), 4)),
            (None, "Bytes in use", f"{device.used_bytes:,}"),
        ]

    def draw_marks(self, painter: QPainter, hovered: int | None) -> None:
        painter.setFont(self._view.font())
        self._draw_limit(painter)
        value, usage = self._axis.value_of(self._estimate.workload), self._estimate.usage
        current = self.point(value, usage.tightest.bytes_of(self._parts))
        if self._budget_bytes:  # the cache alone has none
            self._draw_budget(painter, avoiding=current)
        ink = self._view.palette().text().color()
        self._draw_upright(painter, current, faded(ink, 0.55))
        draw_dot(painter, current, ink, self._view.palette().base().color(), 5.5)
        if hovered:
            self._draw_readout(painter, hovered)

    def _draw_limit(self, painter: QPainter) -> None:
        area, palette = self.area, self._view.palette()
        x = round(self.point(max(1, min(self._limit, self.end))).x())
        if self._limit < self.end and self._budget_bytes:  # what lies beyond is washed out
            painter.fillRect(area.adjusted(x - area.left(), 0, 1, 0), faded(palette.base().color(), 0.45))
        if 0 < self._limit <= self.end:
            painter.setPen(QPen(palette.color(MUTED), 1, Qt.PenStyle.DotLine))
            painter.drawLine(QLineF(x - 0.5, area.top() - 2, x - 0.5, area.bottom()))
        caption = self.limit_caption + ("  ›" if self._limit > self.end else "")
        if not self._limit and not self._budget_bytes:
            caption += ". Shown here: the cache alone."
        width = self._metrics.horizontalAdvance(caption)
        painter.setPen(palette.text().color())
        painter.drawText(
            QPointF(max(area.left(), min(x - width / 2, area.right() - width)), area.top() - 8), caption
        )

    def _draw_budget(self, painter: QPainter, avoiding: QPointF) -> None:
        area, palette = self.area, self._view.palette()
        caption = f"Budget {self._units.size(self._budget_bytes)}"
        alarm = verdict_colour(Verdict.DOES_NOT_FIT, palette)
        crossing = self.point(self._limit, self._budget_bytes)
        self.draw_budget_line(painter, self._budget_bytes)
        box = QRectF(0, 0, self._metrics.horizontalAdvance(caption) + 16, self._metrics.height() + 4)
        box.moveCenter(QPointF(area.left() + 8 + box.width() / 2, round(crossing.y())))
        if any(box.adjusted(-8, -8, 8, 8).contains(mark) for mark in (avoiding, crossing)):
            box.moveRight(area.right() - 8)
        box.moveBottom(min(box.bottom(), area.bottom()))
        painter.setPen(QPen(faded(alarm, 0.5), 1))
        painter.setBrush(palette.base())
        painter.drawRoundedRect(box, box.height() / 2, box.height() / 2)
        painter.setPen(alarm)
        painter.drawText(box, Align.AlignCenter, caption)
        if 0 < self._limit <= self.end:
            used_bytes = device_at(self._estimate, self._axis, self._limit).used_bytes
            draw_dot(painter, self.point(self._limit, used_bytes), palette.base().color(), alarm, 4)

    def _draw_upright(self, painter: QPainter, top: QPointF, colour: QColor) -> None:
        painter.fillRect(QRectF(round(top.x() - 0.5), top.y(), 1, self.area.bottom() - top.y()), colour)

    def _draw_readout(self, painter: QPainter, value: int) -> None:
        palette, rows, x = self._view.palette(), self.readout(value), self.point(value).x()
        self._draw_upright(painter, QPointF(x, self.area.top()), palette.color(MUTED))
        bold, pitch = scaled(self._view.font(), 1, bold=True), self._metrics.height() + 4
        width = max(QFontMetrics(bold).horizontalAdvance(label + size) for _, label, size in rows) + 52
        left = x + 12 if x + 12 + width < self.area.right() else max(0, x - 12 - width)
        height = pitch * len(rows) + 14
        top = max(0, self.area.bottom() - height - 8)  # low, where it hides the least
        card = QRectF(round(left) + 0.5, top + 0.5, width, height)
        painter.setPen(palette.mid().color())
        painter.setBrush(palette.toolTipBase())
        painter.drawRoundedRect(card, 7, 7)
        for index, (part, label, size) in enumerate(rows):
            line = QRectF(card.left() + 11, card.top() + 7 + index * pitch, width - 22, pitch)
            if part:
                draw_chip(painter, QPointF(line.left() + 5, line.center().y()), part_colour(part, palette))
            painter.setFont(self._view.font() if index else bold)
            painter.setPen(palette.toolTipText().color())
            painter.drawText(line.adjusted(16 if part else 0, 0, 0, 0), Align.AlignVCenter, label)
            painter.drawText(line, Align.AlignVCenter | Align.AlignRight, size)
