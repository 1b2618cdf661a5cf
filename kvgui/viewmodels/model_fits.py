"""The verdict that each model of the list would get, worked out in the background for those in view."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Scenario
from kvgui.domain.usage import Verdict
from kvgui.planning.estimate import Estimate
from kvgui.readers.files import Progress
from kvgui.readers.names import UnknownModel
from kvgui.viewmodels.document import Document, UnknownName, without_stale_measurements
from kvgui.viewmodels.jobs import Pause, Runner
from kvgui.viewmodels.model_list import Choice
from kvgui.viewmodels.naming import outcome

PAUSE_MS = 40  # so that a keystroke's repaint comes first


class Fit(NamedTuple):
    words: str
    verdict: Verdict | None = None
    weights_bytes: int = 0  # in the format that would be run
    is_unverified: bool = False


class ModelFits(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject, document: Document, in_view: Callable[[], list[Choice]]) -> None:
        super().__init__(parent)
        self._document, self._in_view = document, in_view
        self.known: dict[Choice, Fit] = {}
        self._runner, self._pause = Runner(self), Pause(self, self._start)
        self._runner.finished.connect(self._take)
        document.changed.connect(self._forget)

    def ask(self) -> None:
        """Other rows have come into view."""
        self._runner.cancel()
        self._pause.start(PAUSE_MS)

    def _forget(self) -> None:
        self.known = {}
        self._runner.cancel()
        if self._in_view():
            self.ask()

    def _start(self) -> None:
        if wanted := [choice for choice in self._in_view() if choice not in self.known]:
            self._runner.start(partial(_fits, wanted, self._document.scenario, self._document.unknown))

    def _take(self, fits: list[tuple[Choice, Fit]]) -> None:
        self.known.update(fits)
        self.arrived.emit()


def _fits(
    wanted: list[Choice], scenario: Scenario, unknown: UnknownName | None, progress: Progress
) -> list[tuple[Choice, Fit]]:
    fits = []
    for done, choice in enumerate(wanted):
        progress(done / len(wanted))
        fits.append((choice, _fit(choice, scenario, unknown)))
    return fits


def _fit(choice: Choice, scenario: Scenario, unknown: UnknownName | None) -> Fit:
    try:
        chosen, _ = outcome(scenario, unknown, choice.change)
        estimate = Estimate(without_stale_measurements(chosen))
    except UnknownModel:
        return Fit("Unknown")
    except InputError:
        return Fit("No answer")  # choosing it says why
    verdict = estimate.usage.verdict
    return Fit(verdict.value, verdict, estimate.model.weights_bytes, bool(estimate.unverified))
