"""The table's headings: each scenario's whole name, wrapped, over a sample of its line."""

from PySide6.QtCore import QLineF, QRect, QSize, Qt
from PySide6.QtGui import QFontMetrics, QPainter
from PySide6.QtWidgets import QHeaderView

from kvgui.views.compare.curves import series_pen
from kvgui.views.labels import scaled

PADDING = 4
_SAMPLE_ROOM = 8  # under the name


def wrapping(metrics: QFontMetrics, text: str, width: int) -> int:
    """Text flags that break between words, unless one word alone is too wide."""
    wrapped = metrics.boundingRect(0, 0, width, 0, Qt.TextFlag.TextWordWrap, text)
    return Qt.TextFlag.TextWordWrap if wrapped.width() <= width else Qt.TextFlag.TextWrapAnywhere


def wrapped_height(metrics: QFontMetrics, text: str, width: int) -> int:
    if metrics.horizontalAdvance(text) <= width:
        return metrics.height()
    return metrics.boundingRect(0, 0, width, 0, wrapping(metrics, text, width), text).height()


class Headings(QHeaderView):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.titles: list[str] = []
        self._height = 0
        self.setSectionsClickable(True)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click a heading to load, rename, pin or unpin its scenario.")

    def fit(self, widths: list[int]) -> None:
        metrics = QFontMetrics(scaled(self.font(), 1, bold=True))
        sections = zip(self.titles, widths, strict=True)
        text_height = max(wrapped_height(metrics, title, width - 2 * PADDING) for title, width in sections)
        self._height = text_height + PADDING + _SAMPLE_ROOM

    def sizeHint(self) -> QSize:
        return QSize(0, self._height)

    def paintSection(self, painter: QPainter, rect: QRect, index: int) -> None:
        painter.fillRect(rect, self.palette().base())
        box, title = rect.adjusted(PADDING, 0, -PADDING, -_SAMPLE_ROOM), self.titles[index]
        painter.setFont(scaled(self.font(), 1, bold=True))
        painter.setPen(self.palette().text().color())
        flags = Qt.AlignmentFlag.AlignBottom | wrapping(painter.fontMetrics(), title, box.width())
        painter.drawText(box, flags, title)
        painter.setPen(series_pen(index, self.palette()))
        y = rect.bottom() - _SAMPLE_ROOM // 2 + 1
        painter.drawLine(QLineF(box.left(), y, box.right() - PADDING, y))
