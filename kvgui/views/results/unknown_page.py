"""What stands in place of the answer while the model that was named is unknown."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from kvgui.viewmodels.document import Document
from kvgui.viewmodels.naming import to_look_up
from kvgui.views.controls import look_up_button
from kvgui.views.labels import ElidedLabel, plain_label, plain_tooltip, scaled

WIDTH_CHARACTERS = 76


class UnknownPage(QWidget):
    open_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        title, self._name = plain_label("No verdict: unknown model"), ElidedLabel()
        title.setFont(scaled(self.font(), 1.75, bold=True))
        self._name.setFont(scaled(self.font(), 1.25))
        self._advice = plain_label(muted=True, wrap=True)
        self._advice.setObjectName("unknown_advice")
        self.look_up = look_up_button()
        self._open, self._back = QPushButton("Open its config…"), QPushButton("Go back")
        self._open.setObjectName("open_config")
        self._back.setObjectName("go_back")
        self._open.clicked.connect(self.open_requested)
        self._back.clicked.connect(document.undo)

        buttons = QHBoxLayout()
        for button in (self.look_up, self._open, self._back):
            buttons.addWidget(button)
        buttons.addStretch(1)
        block = QWidget()
        block.setMaximumWidth(WIDTH_CHARACTERS * self.fontMetrics().horizontalAdvance("x"))
        column = QVBoxLayout(block)
        column.setSpacing(10)
        for label in (title, self._name, self._advice):
            column.addWidget(label)
        column.addSpacing(6)
        column.addLayout(buttons)
        centred, page = QHBoxLayout(), QVBoxLayout(self)
        centred.addWidget(block, 1)
        page.addStretch(2)
        page.addLayout(centred)
        page.addStretch(3)

    def present(self) -> None:
        unknown = self._document.unknown
        assert unknown
        wanted = to_look_up(self._document)
        advice = ["It is not in the catalogue, and has no relative there to borrow a shape from."]
        if wanted:
            advice.append(
                "A look-up reads its config and the headers of its weights, and downloads no model."
            )
        else:
            advice.append("To look it up on Hugging Face, type its repository in the Model box: owner/name.")
        if unknown.command:
            advice.append("The pasted command is applied as soon as you look up, open or pick its model.")
        self._name.setText(unknown.name)
        self._advice.setText(" ".join(advice))
        self.look_up.setVisible(wanted is not None)
        for button in (self.look_up, self._open):
            button.setAccessibleDescription(f"No verdict: {unknown.name} is unknown. {self._advice.text()}")
        self._back.setToolTip(plain_tooltip(f"Return to {self._document.scenario.model.name}, as it was."))
