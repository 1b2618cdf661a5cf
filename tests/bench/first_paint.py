"""An ordinary start of kvgui that, like the floor, quits once painted: with `verdict` at the first paint."""

import sys

from kvgui.loading import loading

with loading():
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from kvgui.viewmodels.jobs import Pause
    from kvgui.views import app

PLOTTING = {"pyqtgraph", "numpy"}


class Window(app.MainWindow):
    painted = False

    def paintEvent(self, event):
        super().paintEvent(event)
        if not self.painted:
            self.painted = True
            QTimer.singleShot(0, self.stop_at_verdict if "verdict" in sys.argv else self.finish)

    def stop_at_verdict(self):
        for pause in self.findChildren(Pause):
            pause.stop()
        QApplication.exit(1 if PLOTTING & sys.modules.keys() else 0)

    def finish(self):
        app.wait_for_answers(self)
        QApplication.exit(0 if sys.modules.keys() >= PLOTTING else 1)


if __name__ == "__main__":
    app.MainWindow = Window
    sys.exit(app.run([]))
