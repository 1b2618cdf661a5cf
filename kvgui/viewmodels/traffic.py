"""Keeps a replay of the profile's traffic up to date, in the background."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from kvgui.viewmodels.document import Document
from kvgui.viewmodels.jobs import Pause, Runner
from kvgui.viewmodels.traffic_answer import Answer

DELAY_MS = 200


class TrafficReplay(QObject):
    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.answer: Answer | None = None  # the latest, which may be stale
        self.cancelled = False
        self.runner = Runner(self)
        self.runner.finished.connect(self._receive)
        self._document = document
        self._asked = self._question()
        self._timer = Pause(self, self.resume)

    @property
    def stale(self) -> bool:
        return self.answer is None or self.answer[:2] != self._asked[:2]

    @property
    def working(self) -> bool:
        return self.runner.busy or self._timer.isActive()

    def follow(self) -> None:
        """Catch up with the document, once it has been still for a moment."""
        if (question := self._question()) != self._asked:
            self._asked, self.cancelled = question, False
            self.pause()
        if not self.cancelled and not self.working and self._so_far().next_stage:
            self._timer.start(DELAY_MS if self.answer else 0)
        self.changed.emit()

    def pause(self) -> None:
        self._timer.stop()
        self.runner.cancel()

    def cancel(self) -> None:
        self.pause()
        self.cancelled = True
        self.changed.emit()

    def resume(self) -> None:
        """Stages that are done stay done."""
        self.cancelled, answer = False, self._so_far()
        if stage := answer.next_stage:
            self.runner.start(partial(stage, answer))
        self.changed.emit()

    def _question(self) -> Answer:
        return Answer(self._document.scenario, self._document.profile.traffic)

    def _so_far(self) -> Answer:
        return self.answer if self.answer and not self.stale else self._asked

    def _receive(self, answer: Answer) -> None:
        self.answer = answer
        self.resume()
