"""The small menu that saves the current model or GPU as the user's own, or deletes one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QInputDialog, QMenu, QMessageBox, QToolButton

from kvgui.domain.base import InputError
from kvgui.views.form.name_box import NameBox
from kvgui.views.labels import plain_tooltip
from kvgui.views.style import icon


class LibraryButton(QToolButton):
    def __init__(
        self,
        noun: str,
        box: NameBox,
        *,
        suggestion: Callable[[], str],
        saved_names: Callable[[], list[str]],
        save: Callable[[str], None],
        delete: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._noun, self._box = noun, box
        self._suggestion, self._saved_names, self._save, self._delete = suggestion, saved_names, save, delete
        self.setObjectName(f"{box.objectName()}_library")
        self.setIcon(icon("save"))
        self.setAccessibleName(f"Save or delete a {noun}")
        self.setToolTip(f"Save this {noun} as your own, or delete one that you saved.")
        self.clicked.connect(self._open_menu)

    def _open_menu(self) -> None:
        menu = QMenu(self)
        menu.aboutToHide.connect(menu.deleteLater)
        menu.addAction(f"&Save as my {self._noun}…", self._ask_name)
        saved = menu.addMenu("&Delete")
        for name in self._saved_names():
            saved.addAction(name[:60].replace("&", "&&"), partial(self._ask_to_delete, name))
        saved.setEnabled(not saved.isEmpty())
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _ask_name(self) -> None:
        name, accepted = QInputDialog.getText(self, f"Save {self._noun}", "Name", text=self._suggestion())
        name = " ".join(name.split())
        if accepted and (name not in self._saved_names() or self._confirmed("Replace", name)):
            self._change(partial(self._save, name))

    def _ask_to_delete(self, name: str) -> None:
        if self._confirmed("Delete", name):
            self._change(partial(self._delete, name))

    def _confirmed(self, verb: str, name: str) -> bool:
        question = plain_tooltip(f"{verb} your saved {self._noun} “{name}”?")
        return QMessageBox.question(self, f"{verb} {self._noun}", question) == QMessageBox.StandardButton.Yes

    def _change(self, action: Callable[[], None]) -> None:
        if self._box.attempt(action):
            self._box.reload()


def refuse_bundled(name: str, bundled_names: list[str]) -> None:
    """Two entries of one name could not be told apart in the list."""
    if name.casefold() in map(str.casefold, bundled_names):
        raise InputError(f"{name!r} is already in the list; choose another name.")
