"""The question that a file with several servers raises."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QListWidget, QVBoxLayout, QWidget

from kvgui.views.labels import plain_label

Button = QDialogButtonBox.StandardButton


class ServerDialog(QDialog):
    chosen = Signal(str)

    def __init__(self, parent: QWidget, names: Sequence[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose a Server")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        question = plain_label()
        question.setText(f"This starts {len(names)} servers. Which one should kvgui plan for?")
        self.servers = QListWidget()
        self.servers.setAccessibleName("Servers")
        self.servers.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.servers.setSpacing(2)
        self.servers.addItems(names)
        self.servers.setCurrentRow(0)
        self.servers.itemDoubleClicked.connect(self.accept)
        buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: self.chosen.emit(names[self.servers.currentRow()]))
        layout = QVBoxLayout(self)
        for widget in (question, self.servers, buttons):
            layout.addWidget(widget)
        self.resize(420, 220)
