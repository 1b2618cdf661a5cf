"""Draws a row of the list of models: its fold, name, repository, size and verdict."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPalette, QPen
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from kvgui.domain.usage import Verdict
from kvgui.viewmodels.model_fits import Fit
from kvgui.viewmodels.model_list import Row
from kvgui.views.labels import scaled
from kvgui.views.results.verdict import draw_verdict
from kvgui.views.theme import HAIRLINE, MUTED, faded, verdict_colour

Align, Role = Qt.AlignmentFlag, QPalette.ColorRole
Index = QModelIndex | QPersistentModelIndex
GAP = 10


class RowPainter(QStyledItemDelegate):
    def __init__(self, owner: QWidget, cells: Callable[[int], tuple[Row, str, Fit]]) -> None:
        super().__init__(owner)
        self._owner, self._cells = owner, cells
        self._metrics = metrics = owner.fontMetrics()
        self.row_height = metrics.height() + 8
        self.fold_width = metrics.horizontalAdvance("00") + 3 * GAP
        self._size_width = metrics.horizontalAdvance("0.000 GiB")
        self._icon_size = metrics.ascent()
        longest = max(metrics.horizontalAdvance(f"{verdict} ?") for verdict in Verdict)
        self._verdict_width = self._icon_size + longest + 2 * GAP

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self.row_height)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, size, fit = self._cells(index.row())
        rect, palette = option.rect, self._owner.palette()
        painter.save()
        if row.choice:
            if option.state & QStyle.StateFlag.State_Selected:  # a tint, so that verdicts keep their colours
                painter.fillRect(rect, faded(palette.color(Role.Accent), 0.2))
            verdict_left = rect.right() - self._verdict_width
            size_left = verdict_left - 2 * GAP - self._size_width
            self._draw_names(painter, _between(rect, self.fold_width, size_left), row, palette)
            painter.setPen(palette.color(Role.Text))
            size_cell = _between(rect, size_left, size_left + self._size_width)
            painter.drawText(size_cell, Align.AlignRight | Align.AlignVCenter, size)
            self._draw_fit(painter, _between(rect, verdict_left, rect.right()), fit, palette)
            if row.variants:
                self._draw_fold(painter, _between(rect, 0, self.fold_width), row, palette.color(MUTED))
        else:
            self._draw_heading(painter, rect.adjusted(GAP, 0, -GAP, 0), row.text, palette)
        painter.restore()

    def _draw_heading(self, painter: QPainter, rect: QRect, text: str, palette: QPalette) -> None:
        painter.setFont(scaled(self._owner.font(), 1, bold=True))
        painter.setPen(palette.color(Role.Text))
        painter.drawText(rect, Align.AlignVCenter, text)
        painter.setPen(palette.color(HAIRLINE))
        start, middle = (
            rect.left() + painter.fontMetrics().horizontalAdvance(text) + GAP,
            rect.center().y() + 1,
        )
        painter.drawLine(start, middle, rect.right(), middle)

    def _draw_names(self, painter: QPainter, rect: QRect, row: Row, palette: QPalette) -> None:
        if row.is_variant:
            rect.adjust(GAP + GAP // 2, 0, 0, 0)
        for text, role in ((row.text, Role.Text), (row.detail, MUTED)):
            if rect.width() > self._size_width:  # a shorter stub would say nothing
                shown = self._metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, rect.width())
                painter.setPen(palette.color(role))
                painter.drawText(rect, Align.AlignVCenter, shown)
                rect.adjust(self._metrics.horizontalAdvance(shown) + GAP, 0, 0, 0)

    def _draw_fit(self, painter: QPainter, rect: QRect, fit: Fit, palette: QPalette) -> None:
        painter.setPen(verdict_colour(fit.verdict, palette) if fit.verdict else palette.color(MUTED))
        words = f"{fit.words} ?" if fit.is_unverified else fit.words
        painter.drawText(rect.adjusted(self._icon_size + GAP // 2, 0, 0, 0), Align.AlignVCenter, words)
        if fit.verdict:
            top = rect.top() + (rect.height() - self._icon_size) / 2
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_verdict(
                painter, QRectF(rect.left(), top, self._icon_size, self._icon_size), fit.verdict, palette
            )

    def _draw_fold(self, painter: QPainter, rect: QRect, row: Row, colour: QColor) -> None:
        """A chevron, and how many variants it hides."""
        centre = QPointF(rect.left() + GAP + 2, QRectF(rect).center().y())
        corners = ((-4, -2), (0, 2), (4, -2)) if row.is_unfolded else ((-2, -4), (2, 0), (-2, 4))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colour, 1.5))
        painter.drawPolyline([centre + QPointF(*corner) for corner in corners])
        painter.setFont(scaled(self._owner.font(), 0.85))
        painter.drawText(rect.adjusted(2 * GAP, 0, 0, 0), Align.AlignVCenter, str(row.variants))


def _between(row: QRect, left: int, right: int) -> QRect:
    return QRect(left, row.top(), right - left, row.height())
