"""Advice on the open scenario, worked out once the typing pauses."""

from PySide6.QtCore import QObject, Signal

from kvgui.domain.scenario import Scenario
from kvgui.domain.usage import Verdict
from kvgui.planning.advice import Advice, advise
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.jobs import Pause, Runner

PAUSE_MS = 250


class Advisor(QObject):
    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.document = document
        self.advice: list[Advice] = []
        self.wanted = False  # follows the verdict only at a pause, so that no keystroke moves things
        self.current = False  # whether `advice` is about the scenario as it is now
        self._scenario: Scenario = document.scenario
        self._runner = Runner(self)
        self._runner.finished.connect(self._settle)
        self._pause = Pause(self, self._ask)
        self._pause.start(0)
        document.changed.connect(self._follow)

    def apply(self, index: int) -> None:
        if self.current:
            self.document.apply(self.advice[index].scenario)

    @property
    def _in_trouble(self) -> bool:
        return self.document.estimate.usage.verdict is not Verdict.FITS

    def _follow(self) -> None:
        if self.document.scenario is self._scenario:
            self.changed.emit()  # the units, perhaps
            return
        self._scenario = self.document.scenario
        self._runner.cancel()
        self._pause.start(PAUSE_MS)
        if self.current:
            self.current = False
            self.changed.emit()

    def _ask(self) -> None:
        scenario = self._scenario
        if self._in_trouble:
            self._runner.start(lambda progress: advise(scenario, progress))
        else:
            self._settle([])

    def _settle(self, advice: list[Advice]) -> None:
        self.advice, self.wanted, self.current = advice, self._in_trouble, True
        self.changed.emit()
