"""An unexpected exception is logged and shown, and the app carries on."""

import sys
import traceback
from datetime import datetime
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMessageBox

from kvgui import __version__
from kvgui.domain.base import InputError
from kvgui.storage.folders import log_folder
from kvgui.views import dialogs
from kvgui.views.main_window import MainWindow

MAX_LOG_BYTES = 2**19
MAX_DETAILS_CHARACTERS = 20_000


class CrashHandler(QObject):
    _caught = Signal(str, str)

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._seen: set[str] = set()
        # Queued: the fault may come from the middle of a repaint, where no dialog can open.
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def __call__(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """For `sys.excepthook`."""
        if isinstance(error, InputError):  # a refusal that no view caught is no fault of the program
            self._window.notify(str(error))
            return
        details = "".join(traceback.format_exception(kind, error, trace))[-MAX_DETAILS_CHARACTERS:]
        if sys.stderr:  # a windowed build has none
            sys.stderr.write(details)
        self._caught.emit("".join(traceback.format_tb(trace)), details)

    def _show(self, place: str, details: str) -> None:
        log = _log(details)
        kept = self._window.autosave is not None and self._window.autosave.flush()
        text = "kvgui met an unexpected error. " + ("Your work is kept." if kept else "Save your work now.")
        if place in self._seen:  # a fault on every repaint must not bury the window in dialogs
            self._window.notify(text)
            return
        self._seen.add(place)
        where = f"\n\nThe details are in {log}" if log else ""
        box = dialogs.message_box(self._window, QMessageBox.Icon.Critical, text + where)
        box.setDetailedText(details)
        box.open()


def _log(details: str) -> Path | None:
    path = log_folder() / "kvgui.log"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
            path.replace(path.with_suffix(".old.log"))
        with path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(
                f"{datetime.now():%Y-%m-%d %H:%M:%S} kvgui {__version__} on {sys.platform}\n{details}\n"
            )
    except OSError:
        return None
    return path
