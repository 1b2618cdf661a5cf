"""The GPUs page: how many of each card it takes, how fast they are, and what they cost."""

from PySide6.QtCore import QEvent, QModelIndex
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit

from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.readers.files import Progress
from kvgui.reports.gpu_rows import CARD, LEAST_SPEED, PRICE, GpuRow, compared_gpus, gpu_rows
from kvgui.storage.gpu_specs import Market
from kvgui.storage.settings import load_settings, remember_price
from kvgui.viewmodels import gpu_table
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.jobs import Pause, Runner
from kvgui.views.form.typed_field import TypedField
from kvgui.views.labels import ElidedLabel
from kvgui.views.results.gpu_grid import GpuGrid
from kvgui.views.results.tabs import Page

_PAUSE_MS = 120
_FIRST_ROWS = 8  # shown while the rest are worked out
_MARKETS = (None, *Market)


class GpusPage(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.current = False  # whether the rows answer the scenario as it is now
        self._all_rows: list[GpuRow] = []
        self._arriving: list[GpuRow] = []  # the running job appends to it
        self._was_filled = False
        self._least_speed: float | None = None
        self._prices = load_settings().prices
        self._asked: tuple[Scenario, Units, float | None] | None = None
        self._marked: Scenario | None = None
        self.runner = Runner(self)
        self.runner.progressed.connect(self._show_first_rows)
        self.runner.finished.connect(self._receive)
        self._pause = Pause(self, self._ask)
        self.filter = QLineEdit(placeholderText="Filter: h100, rtx 50, amd", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter the cards")
        self.filter.textChanged.connect(self._fill)
        self.market = QComboBox()
        self.market.setAccessibleName("Kind of card")
        self.market.addItems([market.capitalize() if market else "All cards" for market in _MARKETS])
        self.market.currentIndexChanged.connect(self._fill)
        self.least_speed = TypedField(LEAST_SPEED)
        self.least_speed.commit = self._take_least_speed
        self.least_speed.report = lambda problem: document.noticed.emit(problem) if problem else None
        self.caption = ElidedLabel(muted=True)
        self.table = GpuGrid()
        self.table.horizontalHeader().sortIndicatorChanged.connect(self._fill)
        self.table.clicked.connect(self._clicked)
        self.table.activated.connect(self._choose)
        self.table.price_typed.connect(self._take_price)
        self.table.price_refused.connect(document.noticed)
        self._lay_out()

    @property
    def rows(self) -> list[GpuRow]:
        """As shown."""
        return self.table.rows

    def refresh(self) -> None:
        scenario = self.document.scenario
        if (asked := (gpu_table.question(scenario), self.document.units, self._least_speed)) != self._asked:
            self._asked, self.current = asked, False
            self.runner.cancel()
            self._pause.start(_PAUSE_MS if self._all_rows else 0)
        elif scenario != self._marked:
            self._fill()
        self._show_caption()

    def showEvent(self, event: QShowEvent) -> None:
        if self.current:
            self._pause.start(0)  # the user may have saved or deleted a card

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange and self._all_rows:
            self._fill()

    def _lay_out(self) -> None:
        character = self.fontMetrics().horizontalAdvance("x")
        self.filter.setFixedWidth(26 * character)
        self.least_speed.setFixedWidth(20 * character)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(8)
        for column, widget in enumerate((self.filter, self.market, self.least_speed)):
            grid.addWidget(widget, 0, column)
        grid.setColumnMinimumWidth(2, self.least_speed.width())
        grid.setColumnStretch(3, 1)
        grid.addWidget(self.table, 1, 0, 1, -1)
        grid.addWidget(self.caption, 2, 0, 1, -1)

    def _take_least_speed(self, tokens_per_s: float | None, gesture: object) -> None:
        self._least_speed = tokens_per_s
        self.least_speed.show_value(tokens_per_s, self.document.units)
        self.refresh()

    def _take_price(self, gpu_name: str, price: float | None) -> None:
        remember_price(gpu_name, price)
        self._prices.pop(gpu_name, None)
        if price is not None:
            self._prices[gpu_name] = price
        self._fill()

    def _ask(self) -> None:
        scenario, units, least_speed = self.document.scenario, self.document.units, self._least_speed
        rows = self._arriving = []

        def work(progress: Progress) -> list[GpuRow]:
            gpus = compared_gpus(scenario)
            for row in gpu_rows(scenario, gpus, units, least_speed):
                rows.append(row)
                progress(len(rows) / len(gpus))
            return rows

        self.runner.start(work)

    def _show_first_rows(self) -> None:
        """Only into an empty table: in a full one, rows would vanish and come back at every edit."""
        if not self._all_rows and len(self._arriving) >= _FIRST_ROWS:
            self._all_rows = self._arriving[:_FIRST_ROWS]
            self._fill()

    def _receive(self, rows: list[GpuRow]) -> None:
        self._all_rows, self.current = rows, True
        self._fill()
        for index, row in enumerate(() if self._was_filled else self.rows):
            if row.gpu == self.document.scenario.hardware.gpu:
                self.table.doItemsLayout()  # or the scroll bar has no range yet
                self.table.scrollTo(self.table.model().index(index, CARD))
        self._was_filled = True

    def _show_caption(self) -> None:
        caption = gpu_table.caption(self.document.scenario) if self.rows else "No card matches."
        self.caption.setText(caption if self.current else "Working it out…")

    def _fill(self) -> None:
        words, market = self.filter.text(), _MARKETS[self.market.currentIndex()]
        matching = (row for row in self._all_rows if row.matches(words, market))
        self._marked = self.document.scenario
        self.table.show_rows([row.priced(self._prices.get(row.gpu.name)) for row in matching], self._marked)
        self._show_caption()

    def _clicked(self, index: QModelIndex) -> None:
        if index.column() == PRICE:
            self.table.edit_price(index.row())
        else:
            self._choose(index)

    def _choose(self, index: QModelIndex) -> None:
        if self.current and not self.table.is_editing and (scenario := self.rows[index.row()].scenario):
            self.document.apply(scenario)
