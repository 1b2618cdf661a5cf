"""The window: the form on the left, the answer on the right."""

from functools import cached_property
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QGridLayout, QMainWindow, QPushButton, QWidget

from kvgui.domain.scenario import Profile
from kvgui.storage.defaults import default_scenario
from kvgui.viewmodels.autosave import Autosave
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.preferences import Preferences
from kvgui.viewmodels.profile_file import ProfileFile
from kvgui.views.file_actions import FileActions
from kvgui.views.first_launch import FirstLaunch
from kvgui.views.form.panel import Form
from kvgui.views.intake import Intake
from kvgui.views.look_up import LookUp
from kvgui.views.menus import Menus
from kvgui.views.notice_strip import NoticeStrip
from kvgui.views.recovery_bar import RecoveryBar
from kvgui.views.results.panel import Results
from kvgui.views.results.unknown_page import UnknownPage

DEFAULT_SIZE = QSize(1280, 720)
_FRAME = QSize(16, 40)  # room for a title bar and borders, whose size is unknown until the window is shown


class MainWindow(QMainWindow):
    def __init__(self, preferences: Preferences, autosave: bool = True) -> None:
        super().__init__()
        self.preferences = preferences
        self.document = Document(Profile(default_scenario()), preferences.settings.units)
        self.file = ProfileFile(self.document)
        self.autosave = Autosave(self.file) if autosave else None

        self.form = Form(self.document)
        self.results = Results(self.document)
        self.strip = NoticeStrip()
        self.setCentralWidget(body := QWidget())
        self._layout = layout = QGridLayout(body)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.form, 0, 0)
        layout.addWidget(self.results, 0, 1)
        layout.addWidget(self.strip, 2, 0, 1, 2)
        layout.setColumnStretch(1, 1)
        layout.setRowStretch(0, 1)
        body.setFocus()  # or the model's name starts out selected

        self.files = FileActions(self, self.file, preferences, self.strip)
        self.recovery = RecoveryBar(self.autosave, self.file, self.files) if self.autosave else None
        if self.recovery:
            layout.addWidget(self.recovery, 1, 0, 1, 2)
        intake = Intake(self, self.files)
        self.menus = Menus(
            self,
            self.document,
            preferences,
            self.files,
            self.recovery,
            intake,
            self.results.tabs,
            self.notify,
        )
        self.form.open_requested.connect(self.files.choose_file)
        self.form.paste_requested.connect(intake.paste)
        self.results.command_bar.paste_requested.connect(self.files.paste_command)
        self.first_launch = FirstLaunch(self.results, preferences, self.notify)
        self.results.starting_points.open_requested.connect(self.files.choose_file)
        self.results.starting_points.paste_requested.connect(intake.paste)
        self.look_up = LookUp(self, self.document, self.strip)
        self._offer_look_up(self.results.verdict.look_up)
        self._waiting = False
        self.document.changed.connect(self._show_answer_or_offer)
        self.file.changed.connect(self._show_title)
        if self.autosave:
            self.autosave.failed.connect(self.notify)
        self._show_title()
        if not self.restoreGeometry(preferences.settings.geometry):
            self.resize(DEFAULT_SIZE.boundedTo(self.screen().availableSize() - _FRAME))

    def begin(self, path: Path | None) -> None:
        """Open `path`, or else go on where the last window left off. Then offer any other unsaved work."""
        if path:
            self.files.open(path)
        elif self.autosave:
            self.autosave.restore()
            if self.file.modified and self.file.path:
                self.notify(f"Unsaved changes to {self.file.name} were recovered.")
        if self.recovery:
            self.recovery.offer()

    def notify(self, text: str) -> None:
        self.strip.notify(text)

    def closeEvent(self, event: QCloseEvent) -> None:
        """An untitled scenario simply comes back next time, so it needs no question."""
        if self.autosave:
            comes_back = self.file.modified and self.file.path is None and self.autosave.flush()
            if self.file.modified and not comes_back:
                if not self.files.may_discard():
                    event.ignore()
                    return
                self.file.revert()
            self.autosave.close()
            self.autosave = None
        self.files.runner.cancel()
        self.look_up.runner.cancel()
        self.first_launch.runner.cancel()
        self.preferences.update(geometry=bytes(self.saveGeometry().data()))

    @cached_property
    def unknown_page(self) -> UnknownPage:
        page = UnknownPage(self.document)
        page.setMinimumSize(self.results.minimumSize())
        page.open_requested.connect(self.files.choose_file)
        self._offer_look_up(page.look_up)
        self._layout.addWidget(page, 0, 1)
        return page

    def _offer_look_up(self, button: QPushButton) -> None:
        button.clicked.connect(self.look_up.start)
        self.look_up.runner.busy_changed.connect(button.setDisabled)

    def _show_answer_or_offer(self) -> None:
        if self.document.unknown:
            self.unknown_page.present()
        if self._waiting != bool(self.document.unknown):
            self._waiting = not self._waiting
            self.results.setHidden(self._waiting)
            self.unknown_page.setVisible(self._waiting)

    def _show_title(self) -> None:
        name = self.file.name.replace("[*]", "[*][*]")  # Qt's placeholder for the modified mark
        self.setWindowTitle(f"{name}[*] - kvgui")
        self.setWindowModified(self.file.modified)
