"""The rows of the Models page. They arrive as they are found, and their contexts as they come into view."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from kvgui.domain.scenario import Scenario
from kvgui.planning.model_candidates import Candidate, candidates
from kvgui.planning.model_finder import Found, ModelFinder, question
from kvgui.readers.files import Progress
from kvgui.reports.models import CONTEXT, FIT, MODEL, PARAMETERS, SPEED, TYPE, WEIGHTS, weight_type
from kvgui.storage.defaults import default_scenario
from kvgui.viewmodels.jobs import Pause, Runner

_TYPING_PAUSE_MS = 120
_PUBLISH_PAUSE_MS = 250  # each repaint of the table costs as much as thirty models do


class ModelTable(QObject):
    changed = Signal()  # other rows, or another order
    measured = Signal()  # more contexts are known

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows: list[Found] = []  # as shown
        self.current = False  # whether they answer the scenario as it is now
        self.complete = False
        self.contexts: dict[Found, int] = {}
        self._asked: Scenario | None = None
        self._words, self._least_speed, self._column, self._descending = "", 0, -1, False
        self._found: list[Found] = []
        self._arriving: list[Found] = []  # the job appends to it
        self._candidates: list[Candidate] = []  # the first job fills it, so that files are read once
        self._finder, self._measurer = Runner(self), Runner(self)
        self._typing, self._publishing = Pause(self, self._start), Pause(self, self._publish)
        self._finder.progressed.connect(self._publish_soon)
        self._finder.finished.connect(self._finish)
        self._measurer.finished.connect(self._take_contexts)

    @property
    def running(self) -> int:
        return sum(1 for found in self._found if found.trial)

    def ask(self, scenario: Scenario) -> None:
        if (asked := question(scenario, default_scenario().model)) != self._asked:
            self._stop()
            self._asked, self.current, self.complete = asked, False, False
            self._typing.start(_TYPING_PAUSE_MS if self._found else 0)
            self.changed.emit()

    def leave(self) -> None:
        """Work that is unfinished is dropped, and begun again by the next `ask`."""
        if not self.complete:
            self._stop()
            self._asked = None

    def narrow(self, words: str, least_speed: int) -> None:
        self._words, self._least_speed = words, least_speed
        self._arrange()

    def sort(self, column: int, descending: bool) -> None:
        """A negative column stands for the usual order."""
        self._column, self._descending = column, descending
        self._arrange()

    def measure(self, in_view: list[Found]) -> None:
        """An order by context needs them all."""
        rows = self.rows if self._column == CONTEXT else in_view
        if self.current and (wanted := [found for found in rows if found not in self.contexts]):
            self._measurer.start(partial(_contexts, wanted))

    def _stop(self) -> None:
        self._finder.cancel()
        self._measurer.cancel()
        self._typing.stop()
        self._publishing.stop()

    def _start(self) -> None:
        if self._asked:
            self._arriving = []
            self._finder.start(partial(_find, self._asked, self._candidates, self._arriving))

    def _publish_soon(self) -> None:
        if not self._publishing.isActive() and any(found.trial for found in self._arriving):
            self._publishing.start(_PUBLISH_PAUSE_MS if self.current else 0)

    def _finish(self) -> None:
        self._publishing.stop()
        self.complete = True
        self._publish()

    def _publish(self) -> None:
        if not self.current:
            self.contexts = {}
        self._found, self.current = self._arriving.copy(), True
        self._arrange()

    def _take_contexts(self, contexts: dict[Found, int]) -> None:
        self.contexts |= contexts
        if self._column == CONTEXT:
            self._arrange()
        self.measured.emit()

    def _arrange(self) -> None:
        rows = [
            found
            for found in self._found
            if found.candidate.matches(self._words) and found.reaches(self._least_speed)
        ]
        rows.sort(key=lambda found: found.rank)
        if self._column >= 0:
            rows.sort(key=self._sort_key(), reverse=self._descending)
            rows.sort(key=lambda found: found.trial is None)
        self.rows = rows
        self.changed.emit()

    def _sort_key(self) -> Callable[[Found], str] | Callable[[Found], float]:
        if self._column == MODEL:
            return lambda found: found.candidate.title.casefold()
        if self._column == TYPE:
            return lambda found: weight_type(found.trial) if found.trial else ""
        figures: dict[int, Callable[[Found], float]] = {
            PARAMETERS: lambda found: found.candidate.parameters,
            WEIGHTS: lambda found: found.trial.plan.model.weights_bytes if found.trial else 0,
            SPEED: lambda found: found.speed.tokens_per_s if found.speed else 0,
            CONTEXT: lambda found: self.contexts.get(found, 0),
            FIT: lambda found: bool(found.in_ram) or not (found.trial and found.trial.safe),
        }
        return figures[self._column]


def _find(scenario: Scenario, known: list[Candidate], found: list[Found], progress: Progress) -> None:
    if not known:
        known[:] = candidates(progress)
    for each in ModelFinder(scenario).find_all(known):
        found.append(each)
        progress(len(found) / len(known))


def _contexts(rows: list[Found], progress: Progress) -> dict[Found, int]:
    contexts = {}
    for found in rows:
        progress(0)
        contexts[found] = found.max_context
    return contexts
