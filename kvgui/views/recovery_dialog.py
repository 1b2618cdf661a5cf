"""Every recovered edit by name, to restore or to discard."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from kvgui.domain.base import InputError
from kvgui.profiles.recovery import LeftBehind
from kvgui.reports.summary import workload_words
from kvgui.viewmodels.autosave import Autosave
from kvgui.views import dialogs
from kvgui.views.dialogs import Button
from kvgui.views.labels import ElidedLabel, plain_label, plain_tooltip
from kvgui.views.recovery_bar import when_words

NAME, WORKLOAD, WHEN = range(3)
_SIZE = QSize(720, 340)
_CELL_PADDING = QSize(24, 10)

Role = QDialogButtonBox.ButtonRole


class RecoveryDialog(QDialog):
    chosen = Signal(LeftBehind)

    def __init__(self, parent: QWidget, autosave: Autosave) -> None:
        super().__init__(parent)
        self.setWindowTitle("Recovered Edits")
        self._autosave = autosave
        self._edits: list[LeftBehind] = []
        self.list = _table()
        self.empty = plain_label("No unsaved work is waiting.", muted=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        QVBoxLayout(self.list.viewport()).addWidget(self.empty)
        self.detail = ElidedLabel(muted=True)
        buttons = QDialogButtonBox()
        self.restore_button = buttons.addButton("&Restore", Role.AcceptRole)
        self.discard_button = buttons.addButton("&Discard…", Role.ActionRole)
        buttons.addButton("Close", Role.RejectRole)
        introduction = ElidedLabel(
            "Unsaved work from earlier windows is kept until you restore or discard it."
        )
        layout = QVBoxLayout(self)
        for widget in (introduction, self.list, self.detail, buttons):
            layout.addWidget(widget)
        self.resize(_SIZE.boundedTo(parent.size()))

        self.list.currentItemChanged.connect(self._show_current)
        self.list.itemDoubleClicked.connect(self._choose)
        self.discard_button.clicked.connect(self._discard)
        buttons.accepted.connect(self._choose)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self.deleteLater)
        self._refresh()

    def _refresh(self) -> None:
        self.list.clear()
        self._edits = self._autosave.recovered_edits()
        rows = [self._row(edit) for edit in self._edits]
        self.list.addTopLevelItems(rows)
        if rows:
            self.list.setCurrentItem(rows[0])
        self.empty.setVisible(not rows)
        self._show_current()

    def _row(self, edit: LeftBehind) -> QTreeWidgetItem:
        workload = workload_words(edit.state.profile.scenario.workload)
        row = QTreeWidgetItem([edit.name, workload, when_words(edit.written)])
        row.setToolTip(NAME, plain_tooltip(edit.name))
        for column in (WORKLOAD, WHEN):
            row.setSizeHint(column, self.fontMetrics().size(0, row.text(column)) + _CELL_PADDING)
        return row

    def _current(self) -> LeftBehind | None:
        index = self.list.currentIndex()
        return self._edits[index.row()] if index.isValid() else None

    def _show_current(self) -> None:
        edit = self._current()
        self.detail.setText(_whereabouts(edit) if edit else "")
        self.restore_button.setEnabled(edit is not None)
        self.discard_button.setEnabled(edit is not None)

    def _choose(self) -> None:
        if edit := self._current():
            self.accept()
            self.chosen.emit(edit)

    def _discard(self) -> None:
        if not (edit := self._current()):
            return
        question = f"Discard the edit of {edit.name} from {when_words(edit.written)}? This cannot be undone."
        if dialogs.ask(self, question, Button.Cancel, Button.Discard) != Button.Discard:
            return
        try:
            self._autosave.discard(edit)
        except InputError as error:
            dialogs.show_error(self, str(error))
        self._refresh()


def _whereabouts(edit: LeftBehind) -> str:
    path, model = edit.state.path, edit.state.profile.scenario.model
    return f"{model.name}, in {path}" if path else "Never saved as a profile"


def _table() -> QTreeWidget:
    table = QTreeWidget()
    table.setRootIsDecorated(False)
    table.setAlternatingRowColors(True)
    table.setAccessibleName("Recovered edits")
    table.setHeaderLabels(["Profile or model", "Workload", "When"])
    table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    header = table.header()
    header.setStretchLastSection(False)
    header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
    return table
