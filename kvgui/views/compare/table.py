"""A column for each scenario. What differs from the first is bold; the rest is quiet."""

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QBrush, QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QHeaderView, QTableWidget, QTableWidgetItem

from kvgui.domain.bisection import largest
from kvgui.reports.comparison import Cell, Comparison
from kvgui.reports.speed import UNIT
from kvgui.reports.summary import printable
from kvgui.views.compare.headings import PADDING, Headings, wrapped_height
from kvgui.views.controls import make_plain
from kvgui.views.labels import plain_tooltip, scaled
from kvgui.views.theme import MUTED, faded, verdict_colour

_WIDEST_WORD = "Transformers00"  # a wider one is broken, rather than widen every column
_ROW_PADDING = 5


class ComparisonTable(QTableWidget):
    menu_requested = Signal(int, QPoint)  # a column, and a place on the screen
    pointed_at = Signal(int)  # a column, by mouse or keyboard

    def __init__(self) -> None:
        self._comparison: Comparison | None = None
        super().__init__()
        self._column_titles: list[str] = []
        self._row_titles: list[str] = []
        self._cells: dict[tuple[int, int], Cell] = {}
        self._headings = Headings()
        self.setHorizontalHeader(self._headings)
        make_plain(self, "Comparison")
        self.setWordWrap(True)
        self.setCornerButtonEnabled(False)
        self.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerItem)
        self.setVerticalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        top, side = self.horizontalHeader(), self.verticalHeader()
        side.setMinimumSectionSize(0)
        for header in (top, side):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        top.sectionClicked.connect(self._request_menu)
        self.cellActivated.connect(lambda _row, column: self._request_menu(column))
        self.customContextMenuRequested.connect(lambda place: self._request_menu(self.columnAt(place.x())))
        self.setMouseTracking(True)
        self.cellEntered.connect(lambda _row, column: self.pointed_at.emit(column))
        self.currentCellChanged.connect(lambda _row, column, *_: self.pointed_at.emit(column))
        self._restyle()

    def present(self, comparison: Comparison) -> None:
        """Only the cells that changed are touched."""
        self._comparison = comparison
        rows = comparison.rows
        column_titles, row_titles = [printable(column.label) for column in comparison.columns], list(rows)
        if column_titles != self._column_titles or row_titles != self._row_titles:
            self._set_headings(column_titles, row_titles)
        for row, cells in enumerate(rows.values()):
            for column, cell in enumerate(cells):
                if cell != self._cells.get((row, column)):
                    self._cells[row, column] = cell
                    self.setItem(row, column, self._item(cell, column, row < len(comparison.inputs)))
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange and self._comparison:
            self._restyle()
            self._column_titles, self._row_titles = [], []  # so that everything is drawn anew
            self.present(self._comparison)

    def _restyle(self) -> None:
        palette = self.palette()
        flat = f"background: {palette.base().color().name()}; border: none"
        section = f"{flat}; color: {palette.color(MUTED).name()}; padding-right: 6px"
        self.verticalHeader().setStyleSheet(f"QHeaderView {{ {flat} }} QHeaderView::section {{ {section} }}")
        self._headings.setStyleSheet(f"QHeaderView {{ {flat} }}")
        for corner in self.findChildren(QAbstractButton):
            corner.setStyleSheet(f"QTableCornerButton::section {{ {flat} }}")

    def _set_headings(self, columns: list[str], rows: list[str]) -> None:
        self._cells.clear()
        self.setRowCount(len(rows))
        self.setVerticalHeaderLabels(rows)
        self._headings.titles = columns
        self.setColumnCount(len(columns))
        self.setHorizontalHeaderLabels(columns)
        self._column_titles, self._row_titles = columns, rows

    def _fit(self) -> None:
        """Text wraps to fit every column in. Failing that the table scrolls, a whole column at a time."""
        if not self._cells or len(self._cells) < self.rowCount() * self.columnCount():
            return
        metrics = QFontMetrics(scaled(self.font(), 1, bold=True))
        columns, rows = range(self.columnCount()), range(self.rowCount())
        # Heights allow for a scroll bar always, or its coming would change the heights that called for it.
        scroll_bar = self.verticalScrollBar().sizeHint().width()
        room = self.width() - self.verticalHeader().sizeHint().width() - scroll_bar
        widths = [self._least_width(column, metrics) for column in columns]
        if scrolls := sum(widths) > room:
            showing = max(1, room // max(widths))
            widths = [room // showing for _ in columns]
        else:
            showing = len(widths)
            widths = _levelled(widths, room)
        slack = max(0, self.viewport().width() - sum(widths[:showing])) // showing
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width + min(slack, scroll_bar))
        for row in rows:
            heights = (
                wrapped_height(metrics, _unbroken(self._cells[row, c].text), widths[c] - 2 * PADDING)
                for c in columns
            )
            self.setRowHeight(row, max(heights) + _ROW_PADDING)
        self._headings.fit(widths)
        self.updateGeometries()
        bar = self.horizontalScrollBar().sizeHint().height() if scrolls else 0
        self.setMaximumHeight(self._headings.sizeHint().height() + self.verticalHeader().length() + bar)

    def _least_width(self, column: int, metrics: QFontMetrics) -> int:
        texts = [
            self._column_titles[column],
            *(self._cells[row, column].text for row in range(self.rowCount())),
        ]
        words = {word for text in texts for word in text.split()}
        widest = min(max(map(metrics.horizontalAdvance, words)), metrics.horizontalAdvance(_WIDEST_WORD))
        return widest + 2 * PADDING + 1

    def _item(self, cell: Cell, column: int, is_input: bool) -> QTableWidgetItem:
        palette = self.palette()
        item = QTableWidgetItem(_unbroken(cell.text))
        item.setToolTip(plain_tooltip(f"{cell.text}\n{cell.detail}".strip()))
        item.setBackground(faded(palette.accent().color(), 0.1) if is_input else QBrush())
        if cell.differs:
            item.setFont(scaled(self.font(), 1, bold=True))
        if cell.verdict:
            item.setForeground(verdict_colour(cell.verdict, palette))
        elif column > 0 and not cell.differs:
            item.setForeground(palette.color(MUTED))
        return item

    def _request_menu(self, column: int) -> None:
        if column >= 0:
            below_heading = QPoint(max(0, self.columnViewportPosition(column)), 0)
            self.menu_requested.emit(column, self.viewport().mapToGlobal(below_heading))


def _unbroken(text: str) -> str:
    """Qt would wrap “tok/s” at its slash."""
    return text.replace(UNIT, UNIT.replace("/", "/\N{WORD JOINER}"))


def _levelled(widths: list[int], room: int) -> list[int]:
    """The narrowest are widened first, until all fill `room`."""
    level = largest(lambda level: sum(max(level, width) for width in widths) <= room, room)
    return [max(level, width) for width in widths]
