"""An ordinary start of kvgui that, like the floor, quits once its chart has been painted."""

import sys

from kvgui.__main__ import loading

with loading():
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication, QGraphicsView

    from kvgui.views import app


class Window(app.MainWindow):
    def paintEvent(self, event):
        super().paintEvent(event)
        QTimer.singleShot(0, self.finish)

    def finish(self):
        has_chart = any(view.isVisible() for view in self.findChildren(QGraphicsView))
        QApplication.exit(0 if has_chart else 1)


if __name__ == "__main__":
    app.MainWindow = Window
    sys.exit(app.run([]))
