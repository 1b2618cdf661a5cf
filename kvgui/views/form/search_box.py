"""A long list of named things, narrowed by typing."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCompleter

from kvgui.views.form.name_box import NameBox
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


class SearchBox(NameBox):
    """Shows the current name whether or not it is in the list, and commits what an entry loads."""

    def __init__(self, name: str, label: str, help: str, entries: Callable[[], list[Entry]]) -> None:
        super().__init__(name, label, help)
        self._source = entries
        self._entries: list[Entry] = []
        self._matches: list[Entry] = []
        self.setMaxVisibleItems(20)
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

    def showPopup(self) -> None:
        self.reload()  # another running copy may have saved something
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 24, 2 * self.width()))
        super().showPopup()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._searching and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose_match()
        elif self._searching and event.key() == Qt.Key.Key_Escape:
            self._end_search()
            self._line.selectAll()
        else:
            super().keyPressEvent(event)

    def _search(self, query: str) -> None:
        self._searching = True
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
        if self._searching and (popup := self._completer.popup()):
            self._searching = False
            popup.hide()
        super()._end_search()

    def _show_name(self) -> None:
        names = [entry.name for entry in self._entries]
        self.setCurrentIndex(names.index(self._name) if self._name in names else -1)
        super()._show_name()
