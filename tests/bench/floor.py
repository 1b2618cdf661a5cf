"""The least that a plotting window can cost: one pyqtgraph plot, closed after its first paint."""

import sys

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMainWindow

# isort: split
# Second, because pyqtgraph adopts whichever Qt binding is already loaded.
import pyqtgraph as pg


class Plot(pg.PlotWidget):
    def paintEvent(self, event):
        super().paintEvent(event)
        QTimer.singleShot(0, QApplication.quit)


if __name__ == "__main__":
    app = QApplication(sys.argv)
    plot = Plot()
    plot.plot(list(range(200)))
    window = QMainWindow()
    window.setCentralWidget(plot)
    window.resize(1280, 800)
    window.show()
    sys.exit(app.exec())
