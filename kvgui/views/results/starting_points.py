"""Three ways to begin, offered until one is used."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QMenu, QPushButton, QToolButton

from kvgui.views.labels import heading
from kvgui.views.results.card import Card


class StartingPoints(Card):
    computer_requested = Signal()
    server_requested = Signal()
    open_requested = Signal()
    paste_requested = Signal()
    finished = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._title = heading("Start here")
        self.computer = _button("What can this computer run?", "Detect its GPU and RAM, and list what fits.")
        self.server = _button("Size a server", "List the GPUs that serve this model to many users at once.")
        self.own = _button("Open or paste", "A model, a config, a launch command, a log or a trace.")
        self.own.setMenu(menu := QMenu(self))
        menu.addAction("Open a File…", self._finishing(self.open_requested.emit))
        menu.addAction("Paste a Command, Config or Log", self._finishing(self.paste_requested.emit))
        self.computer.clicked.connect(self._finishing(self.computer_requested.emit))
        self.server.clicked.connect(self._finishing(self.server_requested.emit))
        self.dismiss = QToolButton()
        self.dismiss.setText("×")
        self.dismiss.setToolTip("Do not show these again.")
        self.dismiss.setAccessibleName("Dismiss the starting points")
        self.dismiss.setAutoRaise(True)
        self.dismiss.clicked.connect(self.finished)
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 7, 6, 7)
        row.setSpacing(6)
        row.addWidget(self._title)
        row.addSpacing(6)
        for button in (self.computer, self.server, self.own):
            row.addWidget(button, stretch=1)
        row.addWidget(self.dismiss)

    def set_brief(self, brief: bool) -> None:
        self._title.setHidden(brief)

    def _finishing(self, act: Callable[[], None]) -> Callable[[], None]:
        def act_once() -> None:
            self.finished.emit()
            act()

        return act_once


def _button(text: str, tooltip: str) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tooltip)
    return button
