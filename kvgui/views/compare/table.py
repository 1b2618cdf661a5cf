"""A column for each scenario. What differs from the first is bold and marked; the rest is quiet."""

from PySide6.QtCore import QEvent, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QBrush, QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QHeaderView, QTableWidget, QTableWidgetItem

from kvgui.reports.comparison import Cell, Comparison
from kvgui.views.compare.curves import SAMPLE_HEIGHT, SAMPLE_WIDTH, line_sample
from kvgui.views.controls import make_plain
from kvgui.views.labels import plain_tooltip, scaled
from kvgui.views.theme import HAIRLINE, MUTED, faded, verdict_colour

Align = Qt.AlignmentFlag


class ComparisonTable(QTableWidget):
    menu_requested = Signal(int, QPoint)  # a column, and a place on the screen
    pointed_at = Signal(int)  # a column, by mouse or keyboard

    def __init__(self) -> None:
        self._comparison: Comparison | None = None
        super().__init__()
        self._column_titles: list[str] = []
        self._row_titles: list[str] = []
        self._cells: dict[tuple[int, int], Cell] = {}
        make_plain(self, "Comparison")
        self.setCornerButtonEnabled(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        top, side = self.horizontalHeader(), self.verticalHeader()
        top.setIconSize(QSize(SAMPLE_WIDTH, SAMPLE_HEIGHT))
        top.setDefaultAlignment(Align.AlignLeft | Align.AlignVCenter)
        top.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        side.setMinimumSectionSize(0)
        side.setDefaultSectionSize(self.fontMetrics().height() + 6)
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
        column_titles, row_titles = [column.label for column in comparison.columns], list(rows)
        if column_titles != self._column_titles or row_titles != self._row_titles:
            self._set_headings(column_titles, row_titles)
        for row, cells in enumerate(rows.values()):
            for column, cell in enumerate(cells):
                if cell != self._cells.get((row, column)):
                    self._cells[row, column] = cell
                    self.setItem(row, column, self._item(cell, column, row < len(comparison.inputs)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange and self._comparison:
            self._restyle()
            self._column_titles, self._row_titles = [], []  # so that everything is drawn anew
            self.present(self._comparison)

    def _restyle(self) -> None:
        palette = self.palette()
        flat = f"background: {palette.base().color().name()}; border: none"
        sides = {
            self.horizontalHeader(): f"color: {palette.text().color().name()}; font-weight: 600; "
            f"padding: 3px; border-bottom: 1px solid {palette.color(HAIRLINE).name()}",
            self.verticalHeader(): f"color: {palette.color(MUTED).name()}; padding-right: 6px",
        }
        for header, look in sides.items():
            header.setStyleSheet(f"QHeaderView {{ {flat} }} QHeaderView::section {{ {flat}; {look} }}")
        for corner in self.findChildren(QAbstractButton):
            corner.setStyleSheet(f"QTableCornerButton::section {{ {flat} }}")

    def _set_headings(self, columns: list[str], rows: list[str]) -> None:
        self._cells.clear()
        self.setRowCount(len(rows))
        self.setVerticalHeaderLabels(rows)
        if columns != self._column_titles:
            self.setColumnCount(len(columns))
            for index, label in enumerate(columns):
                heading = QTableWidgetItem(line_sample(index, self.palette()), f" {label} ▾")
                self.setHorizontalHeaderItem(index, heading)
        self._column_titles, self._row_titles = columns, rows
        self._fit_columns()

    def _fit_columns(self) -> None:
        width_of = QFontMetrics(scaled(self.font(), 1, bold=True)).horizontalAdvance
        verdict = width_of("≠ Will not start") + 10
        widths = [max(verdict, width_of(f"{label} ▾") + SAMPLE_WIDTH + 14) for label in self._column_titles]
        spare = max(0, self.viewport().width() - sum(widths))
        for index, least in enumerate(widths):
            self.setColumnWidth(index, least + spare // len(widths))

    def _item(self, cell: Cell, column: int, is_input: bool) -> QTableWidgetItem:
        palette = self.palette()
        item = QTableWidgetItem(f"{cell.mark} {cell.text}".lstrip())
        item.setToolTip(plain_tooltip(f"{cell.text}\n{cell.detail}".strip()))
        item.setBackground(faded(palette.accent().color(), 0.1) if is_input else QBrush())
        if cell.mark:
            item.setFont(scaled(self.font(), 1, bold=True))
        if cell.verdict:
            item.setForeground(verdict_colour(cell.verdict, palette))
        elif column > 0 and not cell.mark:
            item.setForeground(palette.color(MUTED))
        return item

    def _request_menu(self, column: int) -> None:
        if column >= 0:
            below_heading = QPoint(max(0, self.columnViewportPosition(column)), 0)
            self.menu_requested.emit(column, self.viewport().mapToGlobal(below_heading))
