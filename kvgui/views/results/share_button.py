"""The small button beside a chart that opens the window's Share menu."""

from PySide6.QtWidgets import QMenu, QPushButton

SHARE_MENU = "share"


class ShareButton(QPushButton):
    def __init__(self) -> None:
        super().__init__("Share")
        self.setToolTip("Copy a summary, or copy or save this chart and its data.")
        self.setMenu(menu := QMenu(self))
        menu.aboutToShow.connect(self._borrow_actions)

    def _borrow_actions(self) -> None:
        if source := self.window().findChild(QMenu, SHARE_MENU):
            self.menu().addActions(source.actions())
