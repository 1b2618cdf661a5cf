import pytest

from kvgui.viewmodels.preferences import Preferences
from kvgui.views import dialogs


@pytest.fixture
def answers(monkeypatch):
    """The buttons to press at the next questions. A question that nobody expected fails the test."""
    queue = []
    monkeypatch.setattr(dialogs, "ask", lambda *_: queue.pop(0))
    return queue


@pytest.fixture
def start(qtbot, answers):
    """Starts the app's window, as often as a test needs."""
    from kvgui.views.main_window import MainWindow

    windows = []

    def start(path=None):
        window = MainWindow(Preferences())
        windows.append(window)
        qtbot.addWidget(window, before_close_func=lambda window: window.file.revert())
        window.begin(path)
        window.resize(1280, 720)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        return window

    return start


@pytest.fixture
def window(start):
    return start()
