"""The GGUF files of a repository, to choose one from."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from kvgui.domain.units import Units
from kvgui.readers.hub import GgufFile
from kvgui.views.labels import ElidedLabel, scaled

HEADINGS = ("Type", "File", "Size")
PADDING = 24
TYPE, FILE, SIZE = range(len(HEADINGS))
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class GgufDialog(QDialog):
    chosen = Signal(str)  # the file's name

    def __init__(self, parent: QWidget, repository: str, files: list[GgufFile], units: Units) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose a GGUF File")
        self._files = files
        title = ElidedLabel(repository)
        title.setFont(scaled(title.font(), 1.25, bold=True))
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setAllColumnsShowFocus(True)
        self.table.setAccessibleName("GGUF files")
        self.table.setHeaderLabels(HEADINGS)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.headerItem().setTextAlignment(SIZE, RIGHT)
        for file in self._files:
            item = QTreeWidgetItem(
                self.table, [file.weight_type or "–", file.name, units.size(file.size_bytes)]
            )
            item.setTextAlignment(SIZE, RIGHT)
        for column in (TYPE, SIZE):
            self.table.setColumnWidth(column, self.table.sizeHintForColumn(column) + PADDING)
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(FILE, QHeaderView.ResizeMode.Stretch)
        self.table.setCurrentIndex(self.table.model().index(0, 0))
        self.table.doubleClicked.connect(self.accept)

        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        use = buttons.addButton("&Use this file", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: self.chosen.emit(self._files[self.table.currentIndex().row()].name))
        self.finished.connect(self.deleteLater)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(20, 16, 20, 16)
        layout.setSpacing(10)
        for widget in (
            title,
            ElidedLabel("Only the file’s header is read.", muted=True),
            self.table,
            buttons,
        ):
            layout.addWidget(widget)
        use.setDefault(True)
        self.resize(600, 420)
