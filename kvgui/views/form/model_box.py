"""The Model box: it opens the list of models, and takes any kind of name."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QGuiApplication, QKeyEvent, QKeySequence

from kvgui.viewmodels.document import Document
from kvgui.viewmodels.importing import is_command, text_reader
from kvgui.viewmodels.naming import take_model, take_name
from kvgui.views.form.name_box import NameBox

if TYPE_CHECKING:
    from kvgui.viewmodels.model_list import Choice
    from kvgui.views.form.model_popup import ModelPopup

Key = Qt.Key
HELP = "Type words of a name (llama 70), or paste a repository, its URL, an Ollama tag or a GGUF file’s name."


class ModelBox(NameBox):
    paste_requested = Signal()  # the open list keeps the window's shortcuts from working

    def __init__(self, document: Document) -> None:
        super().__init__("model", "Model", HELP)
        self._document = document
        self._is_listing = False
        self._line.textEdited.connect(self._search)

    @cached_property
    def popup(self) -> "ModelPopup":
        from kvgui.views.form.model_popup import ModelPopup  # late, since it loads the catalogue

        popup = ModelPopup(self, self._document)
        popup.chosen.connect(self._choose)
        popup.closed.connect(self._note_closed)
        return popup

    def showPopup(self) -> None:
        self._end_search()
        self._select_name()
        self._list("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if self._is_listing and self.popup.steer(
            event, self._line.cursorPosition() == len(self._line.text())
        ):
            return
        if key == Key.Key_Escape and (self._is_listing or self._searching):
            self._end_search()
            self._line.selectAll()
        elif key in (Key.Key_Return, Key.Key_Enter) and self._searching:
            self._search(self._line.text())  # the list was clicked away
        elif self._is_listing and event.matches(QKeySequence.StandardKey.Paste) and _is_more_than_a_name():
            self._end_search()
            self.paste_requested.emit()
        elif key in (Key.Key_Up, Key.Key_Down):
            self._list(self._line.text() if self._searching else "")
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() == Qt.FocusReason.MouseFocusReason:
            QTimer.singleShot(0, self, lambda: self.popup)  # ready before the first key

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if not self._is_listing or event.reason() != Qt.FocusReason.PopupFocusReason:  # keep the cursor
            super().focusOutEvent(event)

    def _search(self, query: str) -> None:
        self._searching = True
        self._list(query)
        self.set_problem("" if self._is_listing else f"Nothing in the list matches {query[:40]!r}.")

    def _list(self, query: str) -> None:
        self._is_listing = True  # already, since showing it takes the focus
        self.popup.present(query)
        self._is_listing = self.popup.isVisible()

    def _note_closed(self) -> None:
        self._is_listing = False

    def _choose(self, choice: "Choice") -> None:
        self._end_search()
        if choice.is_typed:
            self.attempt(partial(take_name, self._document, choice.title))
        else:
            self.attempt(partial(take_model, self._document, choice.change))
        self._select_name()

    def _end_search(self) -> None:
        if self._is_listing:
            self.popup.hide()
        super()._end_search()


def _is_more_than_a_name() -> bool:
    text = QGuiApplication.clipboard().text()
    return bool(text_reader(text)) or is_command(text)
