"""The models on this computer, each judged against one scenario as it is read."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Scenario
from kvgui.domain.usage import Verdict
from kvgui.planning.estimate import Estimate
from kvgui.readers.files import Progress
from kvgui.readers.local_models import LocalModel, Location, find_models, locations
from kvgui.readers.models import read_model
from kvgui.viewmodels.importing import opening
from kvgui.viewmodels.jobs import Runner


class Entry(NamedTuple):
    model: LocalModel
    weights_bytes: int | None = None
    verdict: Verdict | None = None
    problem: str = ""  # why there is no verdict

    def matches(self, words: str) -> bool:
        text = f"{self.model.name} {self.model.source} {self.verdict or self.problem}".casefold()
        return all(word in text for word in words.casefold().split())


class LocalModels(QObject):
    changed = Signal()  # more entries, or the scan began or ended

    def __init__(self, scenario: Scenario, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.scenario = scenario
        self.locations = locations()
        self.entries: list[Entry] = []
        self.complete = False
        self._found: list[Entry] = []  # the job appends to it, so that a cancelled scan keeps what it has
        self.runner = Runner(self)
        self.runner.progressed.connect(self._publish)
        self.runner.busy_changed.connect(self._publish)
        self.runner.finished.connect(self._finish)

    def scan(self) -> None:
        self.complete, self._found = False, []
        self.runner.start(partial(_scan, self.locations, self.scenario, self._found))

    def _finish(self) -> None:
        self.complete = True
        self._publish()

    def _publish(self) -> None:
        self.entries = self._found.copy()
        self.changed.emit()


def _scan(places: list[Location], scenario: Scenario, entries: list[Entry], progress: Progress) -> None:
    models = [model for place in places for model in find_models(place, progress)]
    for done, model in enumerate(models):
        entries.append(_judged(model, scenario, partial(_share, progress, done, len(models))))
        progress((done + 1) / len(models))


def _share(progress: Progress, done: int, count: int, _fraction: float) -> None:
    progress(done / count)


def _judged(local: LocalModel, scenario: Scenario, progress: Progress) -> Entry:
    weights_bytes = None
    try:
        model = read_model(local.path, progress)
        weights_bytes = model.weights_bytes
        return Entry(local, weights_bytes, Estimate(opening(model, local.path)(scenario)).usage.verdict)
    except InputError as error:
        return Entry(local, weights_bytes, problem=str(error))
