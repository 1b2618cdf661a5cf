"""New, Open, Save and their kin: the questions that each asks, and what it says afterwards."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QApplication, QWidget

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Scenario
from kvgui.domain.traffic import Trace
from kvgui.profiles.files import SUFFIX, load_profile
from kvgui.reports.trace import rows_taken
from kvgui.viewmodels import importing, naming
from kvgui.viewmodels.jobs import Runner, Work
from kvgui.viewmodels.preferences import Preferences
from kvgui.viewmodels.profile_file import ProfileFile, is_profile_path
from kvgui.views import dialogs
from kvgui.views.dialogs import Button
from kvgui.views.notice_strip import NoticeStrip
from kvgui.views.results.tabs import Tabs
from kvgui.views.server_dialog import ServerDialog

if TYPE_CHECKING:
    from kvgui.engines.logs import Log

_LONGEST_SUGGESTED_STEM = 60


class FileActions(QObject):
    profile_opened = Signal()

    def __init__(
        self, window: QWidget, file: ProfileFile, preferences: Preferences, strip: NoticeStrip
    ) -> None:
        super().__init__(window)
        self._window, self._file, self._preferences, self._strip = window, file, preferences, strip
        self._source: Path | None = None  # of the running import
        self.runner = Runner(self)
        self.runner.finished.connect(self._apply)
        self.runner.failed.connect(self._show_error)
        file.document.noticed.connect(self._add_notice)

    def new(self) -> None:
        if self.may_discard():
            self.runner.cancel()
            self._file.new()

    def choose_file(self) -> None:
        if path := dialogs.choose_file(self._window, self._folder()):
            self.open(path)

    def choose_folder(self) -> None:
        if path := dialogs.choose_folder(self._window, self._folder()):
            self.open(path)

    def choose_local_model(self) -> None:
        from kvgui.views.local_models import LocalModelsDialog  # late, since it loads every reader

        document = self._file.document
        dialog = LocalModelsDialog(self._window, document.scenario, document.units)
        dialog.chosen.connect(self.open)
        dialog.open()

    def open(self, path: Path) -> None:
        """A profile replaces the document; anything else changes it, in one step that can be undone."""
        path = path.absolute()
        if not is_profile_path(path):
            self._import(lambda progress: importing.read_any(path, progress), path)
            return
        with self._reporting_errors():
            load_profile(path)  # nobody should be asked to give up their work for a file that cannot open
            if self.may_discard():
                self.runner.cancel()
                self._file.open(path)  # read again, since the question may have saved to this very file
                self._preferences.add_recent(path)
                self.profile_opened.emit()

    def open_example(self, path: Path) -> None:
        if self.may_discard():
            self.runner.cancel()
            with self._reporting_errors():
                self._file.show(profile := load_profile(path))
                if profile.pinned:
                    self._show_tab("compare")
                elif not profile.traffic.is_untouched:
                    self._show_tab("traffic")

    def open_text(self, text: str) -> None:
        if importing.is_command(text):
            self._open_command(text)
        else:
            self._import(lambda _progress: importing.read_text(text), None)

    def take(self, read: "importing.Change | Log | Trace | importing.Deployment") -> None:
        document = self._file.document
        if callable(read):
            naming.take_model(document, read)
        elif isinstance(read, importing.Deployment):
            self._open_command(read.text)
        elif isinstance(read, Trace):
            self._show_trace(read)
        else:
            self._review_log(read)

    def paste_command(self) -> None:
        text = QApplication.clipboard().text()
        if importing.text_reader(text):
            self.open_text(text)
        else:
            self._open_command(text)

    def save(self) -> bool:
        if self._file.path is None:
            return self.save_as()
        if self._file.changed_on_disk:
            self._strip.notify(f"{self._file.name} has changed on disk: choose where to save this version.")
            return self.save_as()
        return self._save_to(self._file.path)

    def save_as(self) -> bool:
        suggestion = self._file.path or self._folder() / _file_name(self._file.document.scenario.model.name)
        path = dialogs.choose_save_path(self._window, "Save Profile", suggestion, SUFFIX)
        return path is not None and self._save_to(path)

    def may_discard(self) -> bool:
        """Offer to save any changes; False if the user would rather stay."""
        if not self._file.modified:
            return True
        question = f"Save the changes to {self._file.name}?"
        answer = dialogs.ask(self._window, question, Button.Save, Button.Discard | Button.Cancel)
        return self.save() if answer == Button.Save else answer == Button.Discard

    def _save_to(self, path: Path) -> bool:
        with self._reporting_errors():
            self._file.save(path)
            self._preferences.add_recent(path)
            return True
        return False

    def _open_command(self, text: str, server: str | None = None) -> None:
        from kvgui.planning.launch import SeveralServers  # late, to keep start-up short

        with self._reporting_errors():
            try:
                result = naming.take_command(self._file.document, text, server)
            except SeveralServers as several:
                dialog = ServerDialog(self._window, several.names)
                dialog.chosen.connect(lambda name: self._open_command(text, name))
                dialog.open()
                return
            self.runner.cancel()
            if result:
                self._strip.notify(naming.notice_of(result), naming.details_of(result))

    def _import(self, work: Work, source: Path | None) -> None:
        self._source = source
        self.runner.start(work)
        self._strip.follow(self.runner, f"Reading {source.name if source else 'the text'}…")

    def _apply(self, read: "importing.Change | Log | Trace | importing.Deployment") -> None:
        with self._reporting_errors():
            self.take(read)
            if self._source:
                self._preferences.add_recent(self._source)

    def _show_trace(self, trace: Trace) -> None:
        profile = self._file.document.profile
        self._file.document.commit(replace(profile, traffic=replace(profile.traffic, trace=trace)))
        self._show_tab("traffic")
        self._strip.notify(rows_taken(trace))

    def _show_tab(self, name: str) -> None:
        if tabs := self._window.findChild(Tabs):
            tabs.show_tab(name)

    def _review_log(self, log: "Log") -> None:
        from kvgui.viewmodels.log_review import LogReview  # late, to keep start-up short
        from kvgui.views.log_dialog import LogDialog

        document = self._file.document
        dialog = LogDialog(self._window, LogReview(document.scenario, log, document.units))
        dialog.chosen.connect(self._take_from_log)
        dialog.open()

    def _take_from_log(self, scenario: Scenario, notice: str) -> None:
        self._file.document.settle(scenario)
        self._strip.notify(notice)

    def _add_notice(self, text: str) -> None:
        """Whatever made the edit may be about to say something too, and neither should hide the other."""
        self._strip.notify(text)

        def join() -> None:
            if text not in self._strip.label.text():
                self._strip.extend(text)
            elif self._strip.isHidden():
                self._strip.notify(text)

        QTimer.singleShot(0, self, join)

    def _folder(self) -> Path:
        return next((path.parent for path in self._preferences.recent), Path.home())

    def _show_error(self, text: str) -> None:
        dialogs.show_error(self._window, text)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._show_error(str(error))


def _file_name(model_name: str) -> str:
    stem = re.sub(r"[^\w.]+", "-", model_name.lower())[:_LONGEST_SUGGESTED_STEM].strip("-.")
    return f"{stem or 'untitled'}{SUFFIX}"
