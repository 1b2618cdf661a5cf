"""The Models page: a filter, a least speed, and a table whose rows a click applies."""

from PySide6.QtCore import QMargins, QModelIndex, Qt
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QHeaderView, QLineEdit, QSpinBox, QTableView

from kvgui.domain.units import counted
from kvgui.planning.model_finder import Found
from kvgui.reports.models import CONTEXT, FIT, MODEL, NO_JUDGEMENT, PARAMETERS, SPEED, TYPE, WEIGHTS
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.model_table import ModelTable
from kvgui.views.controls import make_plain
from kvgui.views.labels import ElidedLabel
from kvgui.views.models.rows import ModelRows
from kvgui.views.results.tabs import Page

_PADDING = QMargins(8, 4, 8, 4)
_WIDEST = {
    PARAMETERS: "Parameters ▼",
    TYPE: "MLX-4BIT",
    WEIGHTS: "888.8 GiB",
    SPEED: "Tokens/s",
    CONTEXT: "8,888,888",
}
_WIDEST_FIT, _WIDEST_BRIEF_FIT = "88 layers’ experts in RAM, unverified", "Offloads, unve…"
_ALL_COLUMNS_CHARACTERS = 110
_MOST_TOKENS_PER_S = 9999


class ModelsPage(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._sight: tuple[bool, list[Found]] = (False, [])  # what was last painted
        self.models = ModelTable(self)
        self.rows = ModelRows(self, document, self.models)
        self.filter = QLineEdit(placeholderText="Filter: qwen coder", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter the models")
        self.filter.setFixedWidth(self.fontMetrics().horizontalAdvance("x" * 24))
        self.least_speed = QSpinBox(prefix="≥ ", suffix=" tokens/s")
        self.least_speed.setSpecialValueText("Any speed")
        self.least_speed.setAccessibleName("Least speed")
        self.least_speed.setRange(0, _MOST_TOKENS_PER_S)
        self.least_speed.setSingleStep(5)
        self.caption = ElidedLabel(muted=True)
        self.table = _table(self.rows)
        self.filter.textChanged.connect(self._narrow)
        self.least_speed.valueChanged.connect(self._narrow)
        self.table.horizontalHeader().sortIndicatorChanged.connect(self._sort)
        self.table.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.table.clicked.connect(self._choose)
        self.table.activated.connect(self._choose)
        self.models.changed.connect(self._show)
        self.models.measured.connect(self._repaint_rows)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(12)
        grid.setColumnStretch(2, 1)
        for column, widget in enumerate((self.filter, self.least_speed, self.caption)):
            grid.addWidget(widget, 0, column)
        grid.addWidget(self.table, 1, 0, 1, 3)

    def refresh(self) -> None:
        self.models.ask(self.document.scenario)
        self._repaint_rows()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self.models.leave()

    def resizeEvent(self, event: QResizeEvent) -> None:
        narrow = self.width() < self.fontMetrics().horizontalAdvance("x" * _ALL_COLUMNS_CHARACTERS)
        for column in (PARAMETERS, WEIGHTS):  # the names need the room
            self.table.setColumnHidden(column, narrow)
        self.rows.brief = narrow
        self.table.setColumnWidth(FIT, _width(self.table, _WIDEST_BRIEF_FIT if narrow else _WIDEST_FIT))
        self._measure()

    def _narrow(self) -> None:
        self.models.narrow(self.filter.text(), self.least_speed.value())

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        self.models.sort(column, order is Qt.SortOrder.DescendingOrder)
        self.table.scrollToTop()

    def _show(self) -> None:
        self.rows.take_rows()
        if not self.models.complete:
            self.caption.setText("Working it out…")
        elif self.models.rows:
            self.caption.setText(f"{NO_JUDGEMENT} {counted(self.models.running, 'model')} can run.")
        else:
            self.caption.setText("No model matches.")
        if (sight := (self.models.current, self._in_view())) != self._sight:  # most rows arrive out of sight
            self._sight = sight
            self._repaint_rows()
        self._measure()

    def _repaint_rows(self) -> None:
        self.table.viewport().update()

    def _in_view(self) -> list[Found]:
        first = max(self.table.rowAt(0), 0)
        most = self.height() // self.table.verticalHeader().defaultSectionSize()
        return self.rows.shown[first : first + most]

    def _measure(self) -> None:
        self.models.measure(self._in_view())

    def _scrolled(self) -> None:
        self._sight = self.models.current, self._in_view()
        self._measure()

    def _choose(self, index: QModelIndex) -> None:
        if self.models.current and (trial := self.rows.shown[index.row()].trial):
            self.document.settle(trial.scenario)


def _table(rows: ModelRows) -> QTableView:
    table = QTableView()
    table.setModel(rows)
    make_plain(table, "Models that run")
    table.setAlternatingRowColors(True)
    table.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
    metrics, header = table.fontMetrics(), table.horizontalHeader()
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(metrics.size(0, "x").grownBy(_PADDING).height())
    header.setSortIndicatorShown(True)
    header.setSortIndicatorClearable(True)
    header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
    for column, widest in _WIDEST.items():
        header.resizeSection(column, _width(table, widest))
    header.setSectionResizeMode(MODEL, QHeaderView.ResizeMode.Stretch)
    return table


def _width(table: QTableView, text: str) -> int:
    return table.fontMetrics().size(0, text).grownBy(_PADDING).width()
