"""A strip that offers the unsaved work of windows that have ended. It waits, and never interrupts."""

from datetime import date, datetime
from pathlib import Path

from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from kvgui.domain.base import InputError
from kvgui.profiles.recovery import LeftBehind
from kvgui.viewmodels.autosave import Autosave
from kvgui.viewmodels.profile_file import ProfileFile
from kvgui.views import dialogs
from kvgui.views.file_actions import FileActions
from kvgui.views.labels import ElidedLabel


def when_words(moment: datetime) -> str:
    day = "today" if moment.date() == date.today() else f"{moment.day} {moment:%b %Y}"
    return f"{day} at {moment:%H:%M}"


class RecoveryBar(QWidget):
    def __init__(self, autosave: Autosave, file: ProfileFile, files: FileActions) -> None:
        super().__init__()
        self._autosave, self._file, self._files = autosave, file, files
        self._offered: LeftBehind | None = None  # what Restore restores
        self._offered_for: Path | None = None  # the profile that was open then
        self.setBackgroundRole(QPalette.ColorRole.AlternateBase)
        self.setAutoFillBackground(True)
        self.label = ElidedLabel()
        self.restore_button = QPushButton("Restore")
        self.review_button = QPushButton("Review…")
        self.later_button = QPushButton("Later")
        self.later_button.setToolTip("The edits stay in File > Recovered Edits.")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(16, 4, 16, 4)
        layout.addWidget(self.label, 1)
        for button in (self.restore_button, self.review_button, self.later_button):
            layout.addWidget(button)
        self.hide()

        self.restore_button.clicked.connect(self._restore_offered)
        self.review_button.clicked.connect(self.review)
        self.later_button.clicked.connect(self.hide)
        files.profile_opened.connect(self._offer_for_opened_profile)
        file.changed.connect(self._withdraw_if_outdated)

    def offer(self) -> None:
        """The newest edit of the open profile if there is one, or else the others by name."""
        edits = self._autosave.recovered_edits()
        self._offered = self._edit_of_open_profile(edits)
        self._offered_for = self._file.path
        if self._offered:
            when = when_words(self._offered.written)
            self.label.setText(f"{self._file.name} has unsaved changes from {when}.")
        else:
            self.label.setText(f"Unsaved work from earlier: {', '.join(edit.name for edit in edits)}")
        self.restore_button.setVisible(self._offered is not None)
        self.setVisible(bool(edits))

    def review(self) -> None:
        from kvgui.views.recovery_dialog import RecoveryDialog  # late, to keep start-up short

        dialog = RecoveryDialog(self.window(), self._autosave)
        dialog.chosen.connect(self._restore)
        dialog.finished.connect(self._update_offer)
        dialog.open()

    def _offer_for_opened_profile(self) -> None:
        """Other work was named at the start, and is not brought up again at every Open."""
        if self._edit_of_open_profile(self._autosave.recovered_edits()):
            self.offer()

    def _edit_of_open_profile(self, edits: list[LeftBehind]) -> LeftBehind | None:
        path = self._file.path
        return next((edit for edit in edits if path and edit.belongs_to(path)), None)

    def _withdraw_if_outdated(self) -> None:
        if self._offered and self._file.path != self._offered_for:
            self.hide()

    def _update_offer(self) -> None:
        if not self.isHidden():
            self.offer()

    def _restore_offered(self) -> None:
        if self._offered:
            self._restore(self._offered)

    def _restore(self, edit: LeftBehind) -> None:
        if not self._files.may_discard():
            return
        self._files.runner.cancel()
        try:
            self._autosave.take_over(edit)
        except InputError as error:
            dialogs.show_error(self.window(), str(error))
        self._update_offer()
