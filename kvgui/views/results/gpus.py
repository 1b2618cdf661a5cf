"""The GPUs tab: how many of each card it takes."""

from PySide6.QtCore import QEvent, QMargins, QModelIndex, Qt
from PySide6.QtGui import QBrush, QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QGridLayout,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
)

from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.viewmodels import gpu_table
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.gpu_table import CARD, COUNT, HEADINGS, HEADROOM, LAYOUT, USABLE, VERDICT, GpuRow
from kvgui.viewmodels.jobs import Pause, Runner
from kvgui.views.controls import make_plain
from kvgui.views.labels import ElidedLabel, plain_tooltip, scaled
from kvgui.views.results.tabs import Page
from kvgui.views.theme import MUTED, faded, verdict_colour

Align = Qt.AlignmentFlag
_PAUSE_MS = 120
_PADDING = QMargins(12, 4, 12, 4)
_WIDEST = {USABLE: "888.8 GiB", COUNT: "GPUs ▼", HEADROOM: "Headroom"}
_ALL_COLUMNS_CHARACTERS = 110
_INDENT = "     "  # parts the first text column from the figures before it


class GpusPage(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.rows: list[GpuRow] = []  # as shown
        self.current = False  # whether they answer the scenario as it is now
        self._all_rows: list[GpuRow] = []
        self._asked: tuple[Scenario, Units] | None = None
        self._marked: Scenario | None = None  # its card is tinted, and the row that it equals is ticked
        self.runner = Runner(self)
        self.runner.finished.connect(self._receive)
        self._pause = Pause(self, self._ask)
        self.filter = QLineEdit(placeholderText="Filter: h100, rtx 50, amd", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter the cards")
        self.filter.setFixedWidth(self.fontMetrics().horizontalAdvance("x" * 30))
        self.filter.textChanged.connect(self._fill)
        self.caption = ElidedLabel(muted=True)
        self.table = _table()
        self.table.horizontalHeader().sortIndicatorChanged.connect(self._fill)
        self.table.clicked.connect(self._choose)
        self.table.activated.connect(self._choose)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(12)
        grid.setColumnStretch(1, 1)
        grid.addWidget(self.filter, 0, 0)
        grid.addWidget(self.caption, 0, 1)
        grid.addWidget(self.table, 1, 0, 1, 2)

    def refresh(self) -> None:
        scenario = self.document.scenario
        if (asked := (gpu_table.question(scenario), self.document.units)) != self._asked:
            self._asked, self.current = asked, False
            self.runner.cancel()
            self._pause.start(_PAUSE_MS if self._all_rows else 0)
        elif scenario != self._marked:
            self._fill()
        self._show_caption()

    def showEvent(self, event: QShowEvent) -> None:
        if self.current:
            self._pause.start(0)  # the user may have saved or deleted a card

    def resizeEvent(self, event: QResizeEvent) -> None:
        narrow = self.width() < self.fontMetrics().horizontalAdvance("x" * _ALL_COLUMNS_CHARACTERS)
        for column in (USABLE, HEADROOM):  # the names need the room; the tooltips keep both
            self.table.setColumnHidden(column, narrow)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange and self.rows:
            self._fill()

    def _ask(self) -> None:
        scenario, units = self.document.scenario, self.document.units
        self.runner.start(lambda progress: gpu_table.gpu_rows(scenario, units, progress))

    def _receive(self, rows: list[GpuRow]) -> None:
        first, self._all_rows, self.current = not self._all_rows, rows, True
        self._fill()
        for index, row in enumerate(self.rows if first else ()):
            if row.gpu == self.document.scenario.hardware.gpu:
                self.table.doItemsLayout()  # or the scroll bar has no range yet
                self.table.scrollTo(
                    self.table.model().index(index, CARD), self.table.ScrollHint.PositionAtCenter
                )

    def _show_caption(self) -> None:
        caption = gpu_table.caption(self.document.scenario) if self.rows else "No card matches."
        self.caption.setText(caption if self.current else "Working it out…")

    def _fill(self) -> None:
        header, words = self.table.horizontalHeader(), self.filter.text()
        descending = header.sortIndicatorOrder() is Qt.SortOrder.DescendingOrder
        matching = [row for row in self._all_rows if row.matches(words)]
        self.rows = gpu_table.ordered(matching, header.sortIndicatorSection(), descending)
        self._marked = self.document.scenario
        self.table.clearSpans()
        self.table.setRowCount(len(self.rows))
        for index, row in enumerate(self.rows):
            self._fill_row(index, row)
        self._show_caption()

    def _fill_row(self, index: int, row: GpuRow) -> None:
        """Items are reused, so that the keyboard keeps its place."""
        palette, marked = self.palette(), row.gpu == self.document.scenario.hardware.gpu
        in_use = row.scenario == self._marked
        ink = palette.text().color() if row.scenario else palette.color(MUTED)
        fill = QBrush(faded(palette.accent().color(), 0.16)) if marked else QBrush()
        card = f"{row.gpu.name}, {row.cells[USABLE]}"
        if row.scenario:
            card += f", {row.cells[HEADROOM]} free"
        tooltip = plain_tooltip("\n".join(filter(None, (card, *row.cells[LAYOUT:], *row.doubts))))
        plain, bold = self.font(), scaled(self.font(), 1, bold=True)
        for column, text in enumerate(row.cells):
            if (item := self.table.item(index, column)) is None:
                self.table.setItem(index, column, item := _item(column))
            indent = _INDENT if column == LAYOUT else ""
            item.setText(f"{text}  ✓" if in_use and column == CARD else indent + text)
            item.setFont(bold if column == COUNT or (marked and column == CARD) else plain)
            item.setForeground(verdict_colour(row.verdict, palette) if column == VERDICT else ink)
            item.setBackground(fill)
            item.setToolTip(tooltip)
        if not row.scenario:
            self.table.setSpan(index, LAYOUT, 1, 2)

    def _choose(self, index: QModelIndex) -> None:
        if self.current and (scenario := self.rows[index.row()].scenario):
            self.document.apply(scenario)


def _table() -> QTableWidget:
    table = QTableWidget(0, len(HEADINGS))
    make_plain(table, "Fewest GPUs")
    table.setAlternatingRowColors(True)
    table.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
    metrics, header = table.fontMetrics(), table.horizontalHeader()
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(metrics.size(0, "x").grownBy(_PADDING).height())
    header.setSortIndicatorShown(True)
    header.setSortIndicator(COUNT, Qt.SortOrder.AscendingOrder)
    for column, heading in enumerate(HEADINGS):
        table.setHorizontalHeaderItem(column, item := _item(column))
        item.setText(f"{_INDENT}{heading} " if column == LAYOUT else f"{heading} ")
        item.setToolTip(plain_tooltip(gpu_table.HELP.get(column, "")))
        if column in _WIDEST:
            header.resizeSection(column, metrics.size(0, _WIDEST[column]).grownBy(_PADDING).width())
        else:
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
    return table


def _item(column: int) -> QTableWidgetItem:
    item = QTableWidgetItem()
    item.setTextAlignment((Align.AlignRight if column in _WIDEST else Align.AlignLeft) | Align.AlignVCenter)
    return item
