"""The list of models on this computer."""

from pathlib import Path

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QPushButton,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units, counted
from kvgui.reports.summary import workload_words
from kvgui.viewmodels.local_models import Entry, LocalModels
from kvgui.views.controls import slim_progress_bar
from kvgui.views.labels import ElidedLabel, plain_label, plain_tooltip
from kvgui.views.theme import MUTED, verdict_colour

NAME, SOURCE, VERDICT, SIZE = range(4)
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
Role = QDialogButtonBox.ButtonRole


class _Row(QTreeWidgetItem):
    def __init__(self, entry: Entry, units: Units) -> None:
        size = "" if entry.weights_bytes is None else units.size(entry.weights_bytes)
        super().__init__([entry.model.name, entry.model.source, str(entry.verdict or "Unreadable"), size])
        self.entry = entry
        self.setTextAlignment(SIZE, RIGHT)
        self.setToolTip(NAME, plain_tooltip(f"{entry.model.name}\n{entry.model.path}"))
        self.setToolTip(VERDICT, plain_tooltip(entry.problem))

    def __lt__(self, other: QTreeWidgetItem) -> bool:
        assert isinstance(other, _Row)
        column = self.treeWidget().sortColumn()
        if column == SIZE:
            return (self.entry.weights_bytes or 0) < (other.entry.weights_bytes or 0)
        return self.text(column).casefold() < other.text(column).casefold()


class _Padded(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return super().sizeHint(option, index) + QSize(0, 8)


class LocalModelsDialog(QDialog):
    chosen = Signal(Path)

    def __init__(self, parent: QWidget, scenario: Scenario, units: Units) -> None:
        super().__init__(parent)
        self.setWindowTitle("Models on This Computer")
        self._units = units
        self._rows: list[_Row] = []
        self.models = LocalModels(scenario, self)

        self.filter = QLineEdit(placeholderText="Filter by name, source or verdict", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter")
        self.list = _table()
        self.empty = plain_label(muted=True, wrap=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        QVBoxLayout(self.list.viewport()).addWidget(self.empty)
        self.detail = plain_label(muted=True, wrap=True)
        self.detail.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.detail.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.status = ElidedLabel(muted=True)
        self.bar = slim_progress_bar("Progress of the search", 120)
        self.stop = QPushButton("&Stop", autoDefault=False)
        buttons = QDialogButtonBox()
        self.open_button = buttons.addButton("&Open", Role.AcceptRole)
        buttons.addButton("Cancel", Role.RejectRole)

        footer = QHBoxLayout()
        footer.addWidget(self.status, 1)
        for widget in (self.bar, self.stop, buttons):
            footer.addWidget(widget)
        layout = QVBoxLayout(self)
        question = f"Verdicts are for {workload_words(scenario.workload)} on {scenario.hardware.label}."
        question += " A GGUF file is judged on the app that keeps it."
        for part in (ElidedLabel(question, lines=2), self.filter, self.list, self.detail):
            layout.addWidget(part)
        layout.addLayout(footer)
        self.resize(min(820, parent.width()), min(520, parent.height()))

        self.filter.textChanged.connect(self._refresh)
        self.list.currentItemChanged.connect(self._show_current)
        self.list.itemDoubleClicked.connect(self._choose)
        buttons.accepted.connect(self._choose)
        buttons.rejected.connect(self.reject)
        self.stop.clicked.connect(self.models.runner.cancel)
        self.finished.connect(self.models.runner.cancel)
        self.finished.connect(self.deleteLater)
        self.models.runner.progressed.connect(lambda fraction: self.bar.setValue(round(100 * fraction)))
        self.models.changed.connect(self._refresh)
        self.models.scan()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows move through the list while the filter keeps the focus."""
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.list.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _refresh(self) -> None:
        for entry in self.models.entries[len(self._rows) :]:
            self._rows.append(row := _Row(entry, self._units))
            palette = self.palette()
            colour = verdict_colour(entry.verdict, palette) if entry.verdict else palette.color(MUTED)
            row.setForeground(VERDICT, colour)
            self.list.addTopLevelItem(row)
        for row in self._rows:
            row.setHidden(not row.entry.matches(self.filter.text()))
        shown = [row for row in self._rows if not row.isHidden()]
        if shown and self.filter.text() and not self._current():
            self.list.setCurrentItem(min(shown))
        busy = self.models.runner.busy
        self.bar.setVisible(busy)
        self.stop.setVisible(busy)
        count = counted(len(self._rows), "model")
        stopped = "" if self.models.complete else ", search stopped"
        self.status.setText(f"Searching… {count}" if busy else count + stopped)
        self.empty.setText("No model matches the filter." if self._rows else self._nothing_found())
        self.empty.setVisible(not shown and (self.models.complete or bool(self._rows)))
        self._show_current()

    def _nothing_found(self) -> str:
        folders = "\n".join(f"{source}: {folder}" for source, folder in self.models.locations)
        return f"No models were found in these folders.\n\n{folders}\n\nUse File > Open for any other."

    def _current(self) -> Entry | None:
        row = self.list.currentItem()
        return row.entry if isinstance(row, _Row) and not row.isHidden() else None

    def _show_current(self) -> None:
        entry = self._current()
        self.detail.setText(entry.problem or str(entry.model.path) if entry else "")
        self.open_button.setEnabled(bool(entry and entry.verdict))

    def _choose(self) -> None:
        if (entry := self._current()) and entry.verdict:
            self.accept()
            self.chosen.emit(entry.model.path)


def _table() -> QTreeWidget:
    table = QTreeWidget()
    table.setAccessibleName("Models")
    table.setHeaderLabels(["Model", "Source", "Verdict", "Weights"])
    table.headerItem().setTextAlignment(SIZE, RIGHT)
    table.setItemDelegate(_Padded(table))
    table.setRootIsDecorated(False)
    table.setUniformRowHeights(True)
    table.setAlternatingRowColors(True)
    table.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # names differ at both ends
    table.setSortingEnabled(True)
    table.sortByColumn(NAME, Qt.SortOrder.AscendingOrder)
    header = table.header()
    header.setStretchLastSection(False)
    header.setDefaultSectionSize(table.fontMetrics().horizontalAdvance("Will not start") + 28)
    header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
    return table
