"""Long work, off the UI thread."""

import atexit
import gc
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from shiboken6 import isValid

from kvgui.domain.base import InputError
from kvgui.readers.files import Progress

Work = Callable[[Progress], object]

# The UI thread gives up the interpreter lock at each call into Qt. Beside busy Python code it would
# wait the default 5 ms to get it back, hundreds of times per repaint.
SWITCH_INTERVAL_SECONDS = 0.00005
# Searches make many short-lived plans. At the default of 700, looking for garbage takes a third of the time.
OBJECTS_BETWEEN_COLLECTIONS = 20_000
EXIT_WAIT_SECONDS = 1.0


class Cancelled(BaseException):
    """Unwinds a job. Not an `Exception`, so that the work cannot swallow it by accident."""


class _Relay(QObject):
    """It outlives every runner: a signal sent from an object that the UI thread is deleting would crash."""

    reported = Signal(object, object)  # a job, and its fraction done or None at its end


_RELAY = _Relay()


class _Job(threading.Thread):
    def __init__(self, work: Work, runner: "Runner") -> None:
        super().__init__(daemon=True)  # a read stuck on a dead network drive must not keep the app alive
        self.cancelled = False
        self.result: object = None
        self.error: Exception | None = None
        self._work, self._runner, self._percent = work, runner, -1

    def run(self) -> None:
        with suppress(Cancelled):
            try:
                self.result = self._work(self._progress)
            except Exception as error:
                self.error = error
            self._send(None)

    def _progress(self, fraction: float) -> None:
        if self.cancelled or int(fraction * 100) != self._percent:
            self._percent = int(fraction * 100)
            self._send(fraction)

    def _send(self, fraction: float | None) -> None:
        if self.cancelled:
            raise Cancelled
        if not isValid(self._runner):  # it was deleted with its parent
            raise Cancelled
        _RELAY.reported.emit(self, fraction)


class Runner(QObject):
    """Runs one job at a time: a newer one supersedes the last. Its signals arrive on the UI thread."""

    busy_changed = Signal(bool)
    progressed = Signal(float)
    finished = Signal(object)  # the result
    failed = Signal(str)  # the message of an `InputError`

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._job: _Job | None = None
        _RELAY.reported.connect(self._receive, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._job is not None

    def start(self, work: Work) -> None:
        self.cancel()
        sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        self._job = _Job(work, self)
        self._job.start()
        self.busy_changed.emit(True)

    def cancel(self) -> None:
        if self._job:
            self._job.cancelled = True
            self._job = None
            self.busy_changed.emit(False)

    def _receive(self, job: _Job, fraction: float | None) -> None:
        if job is not self._job:
            return
        if fraction is not None:
            self.progressed.emit(fraction)
            return
        self._job = None
        self.busy_changed.emit(False)
        if job.error is None:
            self.finished.emit(job.result)
        elif isinstance(job.error, InputError):
            self.failed.emit(str(job.error))
        else:
            raise job.error  # on to `sys.excepthook`, like a fault in any other slot


class Pause(QTimer):
    """Holds work back until the typing stops."""

    def __init__(self, parent: QObject, then: Callable[[], object]) -> None:
        super().__init__(parent, singleShot=True)
        self.timeout.connect(then)


def is_working(window: QObject) -> bool:
    """Whether any answer is still to come."""
    return any(runner.busy for runner in window.findChildren(Runner)) or any(
        pause.isActive() for pause in window.findChildren(Pause)
    )


def running_jobs() -> list[_Job]:
    return [thread for thread in threading.enumerate() if isinstance(thread, _Job)]


@atexit.register
def stop_all() -> None:
    """No job may call into Qt while the interpreter takes it apart."""
    jobs = running_jobs()
    for job in jobs:
        job.cancelled = True
    for job in jobs:
        job.join(EXIT_WAIT_SECONDS / len(jobs))
