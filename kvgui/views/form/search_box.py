"""A long list of named things, narrowed by typing."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from PySide6.QtCore import QStringListModel, Qt, QTimer
from PySide6.QtGui import QFocusEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit, QSizePolicy

from kvgui.domain.units import Units
from kvgui.views.form.editor import Editor
from kvgui.views.labels import plain_tooltip


class Entry(NamedTuple):
    name: str
    load: Callable[[], Any]  # called only for the one that is chosen
    detail: str = ""
    tooltip: str = ""

    @property
    def label(self) -> str:
        return f"{self.name}  ·  {self.detail}" if self.detail else self.name


def matching(entries: Iterable[Entry], query: str) -> list[Entry]:
    """Those that contain every word, in any order; whole words of the name rank first."""
    wanted = _words(query)

    def has_every_word(entry: Entry) -> bool:
        run_together = "".join(_words(entry.label))
        return all(word in run_together for word in wanted)

    def partial_matches(entry: Entry) -> int:
        return len(set(wanted) - set(_words(entry.name)))

    return sorted(filter(has_every_word, entries), key=partial_matches)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s_-]+", text.casefold())


class SearchBox(QComboBox, Editor):
    """Shows the current name whether or not it is in the list, and commits what an entry loads."""

    def __init__(self, name: str, label: str, help: str, entries: Callable[[], list[Entry]]) -> None:
        super().__init__()
        self._source = entries
        self._entries: list[Entry] = []
        self._matches: list[Entry] | None = None  # None: no search under way
        self._name = ""
        self._line = QLineEdit(placeholderText="Type to search")
        self.setLineEdit(self._line)
        self.setCompleter(None)  # type: ignore[arg-type]
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMaxVisibleItems(20)
        self.introduce(name, label, help)
        self._found = QStringListModel(self)
        self._completer = QCompleter(self._found, self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setMaxVisibleItems(14)
        self._completer.setWidget(self)
        self._completer.activated.connect(self._choose_match)
        self._line.textEdited.connect(self._search)
        self.activated.connect(lambda index: self._choose(self._entries[index]))
        self.reload()

    def reload(self) -> None:
        self._entries = self._source()
        self.clear()
        self.addItems([entry.label for entry in self._entries])
        for index, entry in enumerate(self._entries):
            if entry.tooltip:
                self.setItemData(index, plain_tooltip(entry.tooltip), Qt.ItemDataRole.ToolTipRole)
        self._show_name()

    def show_value(self, value: Any, units: Units) -> None:
        self.set_problem("")
        if value != self._name:
            self._name = value
            self._show_name()

    def showPopup(self) -> None:
        self.reload()  # another running copy may have saved something
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 24, 2 * self.width()))
        super().showPopup()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._matches is not None and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose_match()
        elif self._matches is not None and event.key() == Qt.Key.Key_Escape:
            self._end_search()
            self._line.selectAll()
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if self._matches is None:
            self._show_name()
            QTimer.singleShot(0, self, self._select_name)  # after the click has placed the cursor

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._end_search()
        super().focusOutEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._matches is None:
            self._show_name()

    def _select_name(self) -> None:
        if self._matches is None and self.hasFocus():
            self._line.selectAll()

    def _search(self, query: str) -> None:
        self._matches = matching(self._entries, query)
        self._found.setStringList([entry.label for entry in self._matches])
        self.set_problem("" if self._matches else f"Nothing in the list matches {query[:40]!r}.")
        self._completer.complete()
        if popup := self._completer.popup():
            popup.setCurrentIndex(popup.model().index(0, 0))
            popup.setVisible(bool(self._matches))

    def _choose_match(self) -> None:
        if self._matches and (popup := self._completer.popup()):
            self._choose(self._matches[max(0, popup.currentIndex().row())])

    def _choose(self, entry: Entry) -> None:
        self._end_search()
        self.attempt(lambda: self.commit(entry.load(), None))
        self._select_name()

    def _end_search(self) -> None:
        if self._matches is not None and (popup := self._completer.popup()):
            self._matches = None
            popup.hide()
        self.set_problem("")
        self._show_name()

    def _show_name(self) -> None:
        self._matches = None
        names = [entry.name for entry in self._entries]
        self.setCurrentIndex(names.index(self._name) if self._name in names else -1)
        elided = self.fontMetrics().elidedText(
            self._name, Qt.TextElideMode.ElideMiddle, self._line.width() - 6
        )
        self._line.setText(self._name if self.hasFocus() else elided)
        self._line.setCursorPosition(0)
