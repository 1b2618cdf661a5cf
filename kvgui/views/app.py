"""Starts the window, to work in or to take a picture of."""

import os
import signal
import sys
from argparse import Namespace
from pathlib import Path

from PySide6.QtCore import QBuffer, QEvent, QEventLoop, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from kvgui import __version__
from kvgui.domain.base import InputError
from kvgui.storage.atomic import write_atomically
from kvgui.storage.bundled import RESOURCES
from kvgui.viewmodels import importing, jobs
from kvgui.viewmodels.preferences import Preferences
from kvgui.viewmodels.profile_file import is_profile_path
from kvgui.views.arguments import parse_arguments
from kvgui.views.crash_handler import CrashHandler
from kvgui.views.main_window import DEFAULT_SIZE, MainWindow
from kvgui.views.theme import apply_theme


class FinderOpener(QObject):
    """macOS sends a double-clicked file to the application as an event, not as an argument."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._files = window.files

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self._files.open(Path(event.file()))
            return True
        return False


def run(words: list[str]) -> int:
    try:
        arguments = parse_arguments(words)
        return _take_screenshot(arguments) if arguments.screenshot else _work(arguments)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2


def _work(arguments: Namespace) -> int:
    app, window = _build(arguments, Preferences())
    sys.excepthook = CrashHandler(window)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would otherwise sit on Ctrl+C
    if sys.platform == "darwin":
        app.installEventFilter(FinderOpener(window))
    if arguments.file:  # once the window is up, since opening may have something to say
        QTimer.singleShot(0, window, lambda: window.begin(arguments.file))
    else:
        try:
            window.begin(None)
        except Exception as error:  # a state that trips a fault must not do so fatally at every start
            sys.excepthook(type(error), error, error.__traceback__)
    window.show()
    return app.exec()


def _take_screenshot(arguments: Namespace) -> int:
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app, window = _build(arguments, Preferences(persistent=False))
    if not arguments.size:
        window.resize(DEFAULT_SIZE)  # the same picture on any screen
    if arguments.file and is_profile_path(arguments.file):
        window.file.open(arguments.file)
    elif arguments.file:
        window.files.take(importing.read_any(arguments.file))
    window.show()
    wait_for_answers(window)
    picture = QBuffer()
    (app.activeModalWidget() or window).grab().save(picture, "PNG")
    write_atomically(arguments.screenshot, bytes(picture.data().data()))
    window.close()
    return 0


def wait_for_answers(window: MainWindow) -> None:
    QApplication.processEvents()
    while jobs.is_working(window):
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.processEvents()


def _build(arguments: Namespace, preferences: Preferences) -> tuple[QApplication, MainWindow]:
    platform = ["-platform", arguments.platform] if arguments.platform else []
    app = QApplication.instance() or QApplication(["kvgui", *platform])
    assert isinstance(app, QApplication)
    app.setApplicationName("kvgui")
    app.setApplicationVersion(__version__)
    app.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    apply_theme(app, arguments.theme or preferences.settings.theme)
    window = MainWindow(preferences, autosave=not arguments.screenshot)
    if arguments.size:
        window.resize(*arguments.size)
    if arguments.tab:
        window.results.tabs.show_tab(arguments.tab)
    return app, window
