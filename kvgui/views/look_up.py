"""Looks the open model's name up on Hugging Face. Only a click starts this."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from kvgui.domain.base import InputError
from kvgui.domain.model import Model
from kvgui.readers.files import Progress
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.jobs import Runner
from kvgui.viewmodels.naming import take_looked_up, to_look_up
from kvgui.views import dialogs
from kvgui.views.notice_strip import NoticeStrip

if TYPE_CHECKING:
    from kvgui.readers.hub import GgufFile
    from kvgui.readers.names import HubName


class LookUp(QObject):
    def __init__(self, window: QWidget, document: Document, strip: NoticeStrip) -> None:
        super().__init__(window)
        self._window, self._document, self._strip = window, document, strip
        self._wanted: HubName | None = None
        self.runner = Runner(self)
        self.runner.finished.connect(self._take)
        self.runner.failed.connect(self._show_error)
        document.changed.connect(self._drop_if_outdated)

    def start(self) -> None:
        self._wanted = to_look_up(self._document)
        if self._wanted:
            self._fetch(self._wanted.file)

    def _fetch(self, file: str | None) -> None:
        if self._wanted and self._wanted == to_look_up(self._document):
            self.runner.start(partial(_look_up, self._wanted.repository, file))
            self._strip.follow(self.runner, f"Looking up {self._wanted.repository} on Hugging Face…")

    def _drop_if_outdated(self) -> None:
        """A late answer must not replace a model that the user has chosen since."""
        if self.runner.busy and to_look_up(self._document) != self._wanted:
            self.runner.cancel()

    def _take(self, found: "Model | list[GgufFile]") -> None:
        assert self._wanted
        if isinstance(found, list):
            from kvgui.views.gguf_dialog import GgufDialog  # late, to keep start-up short

            dialog = GgufDialog(self._window, self._wanted.repository, found, self._document.units)
            dialog.chosen.connect(self._fetch)
            dialog.open()
            return
        try:
            self._strip.notify(f"Looked up {self._wanted.repository}. It stays in the list, for use offline.")
            take_looked_up(self._document, found)
        except InputError as error:
            self._show_error(str(error))

    def _show_error(self, text: str) -> None:
        dialogs.show_error(self._window, text)


def _look_up(repository: str, file: str | None, progress: Progress) -> "Model | list[GgufFile]":
    from kvgui.readers.hub import look_up  # here, so that its client loads off the UI thread

    return look_up(repository, file, progress)
