"""The table of the GPUs page. Its one editable column is the price."""

from PySide6.QtCore import QMargins, Qt, Signal
from PySide6.QtGui import QBrush, QFocusEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QLineEdit, QTableWidget, QTableWidgetItem

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Gpu
from kvgui.domain.scenario import Scenario
from kvgui.planning import cost
from kvgui.reports.gpu_rows import (
    CARD,
    COUNT,
    FIGURES,
    HEADINGS,
    HEADROOM,
    LAYOUT,
    MONTH,
    PRICE,
    SPEED,
    TOKENS_COST,
    USABLE,
    VERDICT,
    GpuRow,
    ordered,
)
from kvgui.viewmodels.gpu_table import HELP, details
from kvgui.views.controls import make_plain
from kvgui.views.labels import plain_tooltip, scaled
from kvgui.views.theme import MUTED, faded, verdict_colour

Align = Qt.AlignmentFlag
_PADDING = QMargins(6, 4, 6, 4)
_LEAST_TEXT_CHARACTERS = 20  # for the card, the layout and the verdict
_FIRST_TO_HIDE = (HEADROOM, USABLE, LAYOUT, MONTH)  # the tooltips keep them
_INDENT = "     "  # parts text from the figures before it
_NO_PRICE = "add…"


class GpuGrid(QTableWidget):
    price_typed = Signal(str, object)  # the card's name, and its price or None
    price_refused = Signal(str)

    def __init__(self) -> None:
        super().__init__(0, len(HEADINGS))
        self.rows: list[GpuRow] = []
        self._priced_gpu: Gpu | None = None  # the one whose price is being typed
        self._widths: dict[int, int] = {}
        make_plain(self, "Fewest GPUs")
        self.setAlternatingRowColors(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # long names of cards differ at their ends
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(
            self.fontMetrics().size(0, "x").grownBy(_PADDING).height()
        )
        self._add_headings()
        self.price_field = _PriceField(self.viewport(), alignment=Align.AlignRight)
        self.price_field.hide()
        self.price_field.cancelled.connect(self._close_field)
        self.price_field.setAccessibleName(cost.PRICE.help)
        self.price_field.editingFinished.connect(self._finish_price)
        self.verticalScrollBar().valueChanged.connect(self._finish_price)

    @property
    def is_editing(self) -> bool:
        return self._priced_gpu is not None

    def show_rows(self, rows: list[GpuRow], open_scenario: Scenario) -> None:
        """The open scenario's card is tinted, and the row that it equals is ticked."""
        header = self.horizontalHeader()
        descending = header.sortIndicatorOrder() is Qt.SortOrder.DescendingOrder
        self.rows = ordered(rows, header.sortIndicatorSection(), descending)
        self.clearSpans()
        self.setRowCount(len(self.rows))
        self.model().blockSignals(True)  # one repaint, in place of a signal for each property of each cell
        for index, row in enumerate(self.rows):
            self._fill_row(index, row, open_scenario)
        self.model().blockSignals(False)
        self._hide_columns()
        self.viewport().update()

    def edit_price(self, index: int) -> None:
        row, cell = self.rows[index], self.model().index(index, PRICE)
        if row.scenario:
            self.scrollTo(cell)
            self._priced_gpu = row.gpu
            price = f"{row.cost.per_gpu_hour:.10g}" if row.cost else ""
            self.price_field.setText(price.replace(".", self.locale().decimalPoint()))
            self.price_field.setGeometry(self.visualRect(cell))
            self.price_field.show()
            self.price_field.setFocus()
            self.price_field.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.currentRow() >= 0 and (event.text().isdigit() or event.key() == Qt.Key.Key_F2):
            self.edit_price(self.currentRow())
            if event.text():
                self.price_field.setText(event.text())
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._hide_columns()

    def _add_headings(self) -> None:
        metrics, header = self.fontMetrics(), self.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(COUNT, Qt.SortOrder.AscendingOrder)
        for column, heading in enumerate(HEADINGS):
            self.setHorizontalHeaderItem(column, item := _item(column))
            item.setText(f"{_INDENT}{heading} " if column in (LAYOUT, VERDICT) else f"{heading} ")
            item.setToolTip(plain_tooltip(HELP.get(column, "")))
            if column in FIGURES:
                widest = "888.8 GiB" if column == USABLE else f"{heading} ▼"
                self._widths[column] = metrics.size(0, widest).grownBy(_PADDING).width()
                header.resizeSection(column, self._widths[column])
            else:
                self._widths[column] = metrics.horizontalAdvance("x") * _LEAST_TEXT_CHARACTERS
                header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)

    def _hide_columns(self) -> None:
        hidden = set() if any(row.cost for row in self.rows) else {MONTH, TOKENS_COST}
        for column in _FIRST_TO_HIDE:
            if sum(width for shown, width in self._widths.items() if shown not in hidden) > self.width():
                hidden.add(column)
        for column in range(len(HEADINGS)):
            self.setColumnHidden(column, column in hidden)

    def _fill_row(self, index: int, row: GpuRow, open_scenario: Scenario) -> None:
        """Items are reused, so that the keyboard keeps its place."""
        palette, marked = self.palette(), row.gpu == open_scenario.hardware.gpu
        ink = palette.text().color() if row.scenario else palette.color(MUTED)
        inks = {
            VERDICT: verdict_colour(row.verdict, palette),
            PRICE: ink if row.cost else palette.color(MUTED),
        }
        fill = QBrush(faded(palette.accent().color(), 0.16)) if marked else QBrush()
        tooltip, texts = plain_tooltip(details(row)), _texts(row, in_use=row.scenario == open_scenario)
        items = []
        for column in range(len(HEADINGS)):
            if (item := self.item(index, column)) is None:
                self.setItem(index, column, item := _item(column))
            item.setText(texts.get(column, ""))
            item.setForeground(inks.get(column, ink))
            item.setBackground(fill)
            item.setToolTip(tooltip)
            items.append(item)
        bold = scaled(self.font(), 1, bold=True)
        items[COUNT].setFont(bold)
        items[CARD].setFont(bold if marked else self.font())
        items[SPEED].setTextAlignment(_alignment(SPEED if row.scenario else LAYOUT))
        if not row.scenario:
            self.setSpan(index, SPEED, 1, len(HEADINGS) - SPEED)

    def _finish_price(self) -> None:
        if gpu := self._priced_gpu:
            text = self.price_field.text().strip()
            self._close_field()
            try:
                price = cost.PRICE.parse(text, decimal_point=self.locale().decimalPoint()) if text else None
            except InputError as error:
                self.price_refused.emit(f"The price is unchanged: {error}")
            else:
                self.price_typed.emit(gpu.name, price)

    def _close_field(self) -> None:
        self._priced_gpu = None
        if self.price_field.hasFocus():
            self.setFocus()
        self.price_field.hide()


class _PriceField(QLineEdit):
    cancelled = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """It keeps Enter to itself, which in the table would choose the row."""
        if event.key() == Qt.Key.Key_Escape:
            self.cancelled.emit()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.editingFinished.emit()
        else:
            super().keyPressEvent(event)
        event.accept()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.editingFinished.emit()  # Qt says so only if the text changed


def _texts(row: GpuRow, in_use: bool) -> dict[int, str]:
    if not row.scenario:
        return row.cells | {SPEED: _INDENT + row.obstacle}
    texts = (
        {PRICE: _NO_PRICE} | row.cells | {column: _INDENT + row.cells[column] for column in (LAYOUT, VERDICT)}
    )
    return texts | {CARD: f"{row.cells[CARD]}  ✓"} if in_use else texts


def _alignment(column: int) -> Qt.AlignmentFlag:
    return (Align.AlignRight if column in FIGURES else Align.AlignLeft) | Align.AlignVCenter


def _item(column: int) -> QTableWidgetItem:
    item = QTableWidgetItem()
    item.setTextAlignment(_alignment(column))
    return item
