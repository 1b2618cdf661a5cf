"""A slim strip for passing notices and for the progress of a background job."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QWidget

from kvgui.viewmodels.jobs import Runner
from kvgui.views.controls import slim_progress_bar
from kvgui.views.dialogs import show_details

NOTICE_MS = 8000
DETAILED_NOTICE_MS = 20_000
QUICK_JOB_MS = 200  # work that ends sooner is not worth moving the layout for


class NoticeStrip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setBackgroundRole(QPalette.ColorRole.AlternateBase)
        self.setAutoFillBackground(True)
        self.label = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar = slim_progress_bar("Progress", 160)
        self.button = QPushButton()
        self.button.clicked.connect(self._dismiss)
        self._details = ""
        self.details_button = QPushButton("Details")
        self.details_button.clicked.connect(lambda: show_details(self.window(), self._details))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(16, 4, 16, 4)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.bar)
        layout.addWidget(self.details_button)
        layout.addWidget(self.button)

        self._runner: Runner | None = None
        self._activity = ""
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._show_job_or_hide)
        self.hide()

    def notify(self, text: str, details: str = "") -> None:
        self._show(text, "Dismiss", with_bar=False)
        self._details = details
        self.details_button.setVisible(bool(details))
        self._timer.start(DETAILED_NOTICE_MS if details else NOTICE_MS)

    def extend(self, text: str) -> None:
        self.notify(f"{self.label.text()} {text}", self._details)

    def follow(self, runner: Runner, activity: str) -> None:
        """Show the job that `runner` has just started, until it ends."""
        self._release()
        self._runner, self._activity = runner, activity
        runner.busy_changed.connect(self._job_ended)
        runner.progressed.connect(self._show_progress)
        self.bar.setRange(0, 0)
        self._timer.start(QUICK_JOB_MS)

    def _release(self) -> None:
        if self._runner:
            self._runner.busy_changed.disconnect(self._job_ended)
            self._runner.progressed.disconnect(self._show_progress)
            self._runner = None

    def _job_ended(self) -> None:
        self._release()
        self.hide()

    def _show_progress(self, fraction: float) -> None:
        self.bar.setRange(0, 100)
        self.bar.setValue(round(fraction * 100))

    def _show_job_or_hide(self) -> None:
        if self._runner:
            self._show(self._activity, "Cancel", with_bar=True)
        else:
            self.hide()

    def _show(self, text: str, button: str, with_bar: bool) -> None:
        self.label.setText(text)
        self.button.setText(button)
        self.bar.setVisible(with_bar)
        self.details_button.hide()
        self.show()

    def _dismiss(self) -> None:
        if self._runner and not self.bar.isHidden():
            self._runner.cancel()
        self._show_job_or_hide()
