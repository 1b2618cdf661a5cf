"""Two small charts, painted directly. A stale one is disabled, and fades."""

from collections.abc import Sequence
from math import log2

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from kvgui.domain.stores import Part
from kvgui.domain.usage import Verdict
from kvgui.planning.limits import Axis
from kvgui.viewmodels.traffic_answer import Answer
from kvgui.views.results.ticks import count_ticks, decimal_ticks
from kvgui.views.theme import HAIRLINE, MUTED, faded, part_colour, verdict_colour

Align = Qt.AlignmentFlag
_STALE_OPACITY = 0.5
_LEAST_LINES, _MOST_LINES = 6, 18  # a chart's height, in lines of text


class _Chart(QWidget):
    """Positions are fractions of the area's width and height."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.answer: Answer | None = None
        self._area = QRectF()
        self.setAccessibleName(title)
        self.setMinimumHeight(_LEAST_LINES * self.fontMetrics().height())
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def present(self, answer: Answer | None) -> None:
        if answer is not self.answer:
            self.answer = answer
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.answer:
            with QPainter(self) as painter:
                painter.setOpacity(1 if self.isEnabled() else _STALE_OPACITY)
                self._draw(painter, self.answer)

    def _draw(self, painter: QPainter, answer: Answer) -> None:
        raise NotImplementedError

    def _colours(self) -> tuple[QColor, QColor]:
        """For data, and for limits."""
        return part_colour(Part.FULL, self.palette()), verdict_colour(Verdict.DOES_NOT_FIT, self.palette())

    def _draw_axes(self, painter: QPainter, top: str, ticks: dict[float, str]) -> None:
        metrics, palette = self.fontMetrics(), self.palette()
        line, width_of = metrics.height(), metrics.horizontalAdvance
        area = self._area = QRectF(self.rect()).adjusted(width_of(top) + 6, line + 9, -1, -line - 4)
        painter.setPen(palette.text().color())
        painter.drawText(self.rect(), Align.AlignTop, self.accessibleName())
        painter.setPen(palette.color(MUTED))
        for y, label in ((area.top(), top), (area.bottom(), "0")):
            painter.fillRect(QRectF(area.left(), y, area.width(), 1), palette.color(HAIRLINE))
            box = QRectF(0, y - line, area.left() - 6, 2 * line)
            painter.drawText(box, Align.AlignRight | Align.AlignVCenter, label)
        free_from = 0.0
        for position, label in ticks.items():
            x = area.left() + position * area.width()
            left = min(x - width_of(label) / 2, area.right() - width_of(label))
            painter.fillRect(QRectF(round(x), area.bottom(), 1, 4), palette.mid())
            if left >= free_from:
                painter.drawText(QPointF(left, area.bottom() + 4 + metrics.ascent()), label)
                free_from = left + width_of(label) + line / 2

    def _draw_bars(
        self, painter: QPainter, values: Sequence[int], top: int, colour: QColor, gap: int
    ) -> None:
        area, pitch = self._area, self._area.width() / len(values)
        for index, value in enumerate(values):
            left, right = (round(area.left() + edge * pitch) for edge in (index, index + 1))
            if value and right > left:
                height = max(2, round(area.height() * value / top))  # a rare length still shows
                width = max(1, right - left - gap)
                painter.fillRect(QRectF(left, area.bottom() - height, width, height), colour)

    def _draw_limit(self, painter: QPainter, line: QLineF, caption: str, colour: QColor) -> None:
        painter.setPen(QPen(colour, 1, Qt.PenStyle.DashLine))
        painter.drawLine(line)
        if self.fontMetrics().horizontalAdvance(f"{self.accessibleName()}  {caption}") < self.width():
            painter.drawText(self.rect(), Align.AlignTop | Align.AlignRight, caption)


class LengthChart(_Chart):
    def __init__(self) -> None:
        super().__init__("Requests by length")
        self.setMaximumHeight(_MOST_LINES * self.fontMetrics().height())
        self.setToolTip("Tokens in prompt and response. Requests past the dashed line are too long to serve.")

    def _draw(self, painter: QPainter, answer: Answer) -> None:
        if not (lengths := answer.lengths):
            return
        low, doublings = log2(lengths.start_tokens), round(log2(lengths.end_tokens / lengths.start_tokens))
        marks = [lengths.start_tokens << index for index in range(doublings + 1)]
        ticks = {i / doublings: count_ticks(Axis.CONTEXT, mark, 1)[mark] for i, mark in enumerate(marks)}
        top, (fill, alarm) = max(lengths.requests), self._colours()
        self._draw_axes(painter, f"{top:,}", ticks)
        cut = [
            count if count > served else 0
            for count, served in zip(lengths.requests, lengths.served, strict=True)
        ]
        self._draw_bars(painter, cut, top, alarm, gap=1)
        self._draw_bars(painter, lengths.served, top, fill, gap=1)
        if answer.replay:
            context, area = answer.replay.longest_tokens, self._area
            x = area.left() + area.width() * (log2(context) - low) / doublings
            if area.left() <= x <= area.right():
                line, colour = QLineF(x, area.top() - 4, x, area.bottom()), self.palette().color(MUTED)
                self._draw_limit(painter, line, f"Context {context:,}", alarm if any(cut) else colour)


class BlocksChart(_Chart):
    def __init__(self) -> None:
        super().__init__("Cache in use, step by step")
        self.setToolTip("The most of the cache in use in each stretch of the scheduler’s steps.")

    def _draw(self, painter: QPainter, answer: Answer) -> None:
        if not answer.replay or not (tally := answer.tally) or not tally.blocks_used:
            return
        finding = answer.finding
        assert finding
        pool, steps = answer.replay.pool_blocks, max(2, tally.steps)
        most = max(2, self.width() // self.fontMetrics().horizontalAdvance(f"{steps:,}" + " " * 10))
        ticks = {step / steps: label for step, label in decimal_ticks(steps, most).items()}
        self._draw_axes(painter, "100%", ticks)
        self._draw_bars(
            painter, self._peak_per_pixel(tally.blocks_used), pool, faded(self._colours()[0], 0.5), 0
        )
        area = self._area
        y = area.bottom() - round(area.height() * tally.peak_blocks_used / pool)
        colour = verdict_colour(answer.health, self.palette())
        self._draw_limit(painter, QLineF(area.left(), y, area.right(), y), f"Peak {finding.peak}", colour)

    def _peak_per_pixel(self, values: list[int]) -> list[int]:
        count, columns = len(values), max(1, min(len(values), int(self._area.width())))
        return [max(values[i * count // columns : (i + 1) * count // columns]) for i in range(columns)]
