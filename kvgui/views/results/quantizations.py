"""The Quantizations tab: which file to download."""

from PySide6.QtCore import QEvent, QMargins, Qt
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeWidget, QTreeWidgetItem, QVBoxLayout

from kvgui.reports.quantizations import HEADINGS, Row, quantization_rows
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.jobs import Runner
from kvgui.views.labels import ElidedLabel, scaled
from kvgui.views.results.tabs import Page
from kvgui.views.theme import verdict_colour

Align = Qt.AlignmentFlag
_ALIGNMENTS = (Align.AlignLeft, Align.AlignRight, Align.AlignRight, Align.AlignRight, Align.AlignRight)
_WORDY_COLUMNS = (0, 3, 4)  # type, speed and verdict; the others share what is left
_PADDING = QMargins(0, 4, 0, 4)
_CAPTION = "Click a type to use it. What the GPUs cannot hold goes to RAM; figures are estimated."


class Quantizations(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.rows: list[Row] = []
        self.runner = Runner(self)
        self.runner.finished.connect(self._fill)
        self.table = QTreeWidget()
        self.table.setAccessibleName("Quantizations")
        self.table.setHeaderLabels(HEADINGS)
        self.table.setFrameShape(QFrame.Shape.NoFrame)
        self.table.setRootIsDecorated(False)
        self.table.setAlternatingRowColors(True)
        self.table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.header().setStretchLastSection(False)
        for column_index in _WORDY_COLUMNS:
            self.table.header().setSectionResizeMode(column_index, QHeaderView.ResizeMode.ResizeToContents)
        self.table.header().setSectionsMovable(False)
        self.table.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        _align(self.table.headerItem())
        self.table.itemClicked.connect(self._choose)
        self.table.itemActivated.connect(self._choose)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.table)
        column.addWidget(ElidedLabel(_CAPTION, muted=True))

    def refresh(self) -> None:
        scenario, units = self.document.scenario, self.document.units
        self.runner.start(lambda progress: quantization_rows(scenario, units))

    def _fill(self, rows: list[Row]) -> None:
        """Items are reused, so that the keyboard keeps its place."""
        self.rows, root = rows, self.table.invisibleRootItem()
        while root.childCount() > len(rows):
            root.takeChild(len(rows))
        for index, row in enumerate(rows):
            item = self.table.topLevelItem(index) or _align(QTreeWidgetItem(root))
            font = scaled(self.font(), 1, bold=row.current)
            for column, text in enumerate(row.cells):
                item.setText(column, f"{text}  ✓" if row.current and not column else text)
                item.setFont(column, font)
            item.setSizeHint(0, self.fontMetrics().size(0, "x").grownBy(_PADDING))
            item.setForeground(len(row.cells) - 1, verdict_colour(row.verdict, self.palette()))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange and self.rows:
            self._fill(self.rows)

    def _choose(self, item: QTreeWidgetItem) -> None:
        if self.runner.busy:  # the rows are those of an earlier scenario
            return
        row = self.rows[self.table.indexOfTopLevelItem(item)]
        self.document.apply(row.scenario)


def _align(item: QTreeWidgetItem) -> QTreeWidgetItem:
    for column, alignment in enumerate(_ALIGNMENTS):
        item.setTextAlignment(column, alignment | Align.AlignVCenter)
    return item
