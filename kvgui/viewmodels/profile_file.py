"""Which file the document belongs to, and whether it has changed since."""

import os
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Profile
from kvgui.profiles.files import SUFFIX, load_profile, save_profile
from kvgui.profiles.recovery import State
from kvgui.storage.bundled import RESOURCES
from kvgui.storage.defaults import default_scenario
from kvgui.viewmodels.document import Document

UNTITLED = "Untitled"


def examples() -> dict[str, Path]:
    """Each bundled example's title and file."""
    paths = sorted((RESOURCES / "examples").glob(f"*{SUFFIX}"))
    return {path.stem: path for path in paths}


def is_profile_path(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIX)


class ProfileFile(QObject):
    changed = Signal()  # anything in `state`

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.path: Path | None = None
        self._saved = document.profile
        document.changed.connect(self.changed)

    @property
    def state(self) -> State:
        return State(self.document.profile, self._saved, self.path)

    @property
    def modified(self) -> bool:
        return self.state.modified

    @property
    def name(self) -> str:
        return self.path.name if self.path else UNTITLED

    @property
    def changed_on_disk(self) -> bool:
        """Whether saving would overwrite something that this window has not seen."""
        if self.path is None or not os.path.lexists(self.path):
            return False
        try:
            return load_profile(self.path) != self._saved
        except InputError:
            return True

    def new(self) -> None:
        self.show(Profile(default_scenario()))

    def open(self, path: Path) -> None:
        self.show(load_profile(path), path.absolute())

    def show(self, profile: Profile, path: Path | None = None) -> None:
        self.restore(State(profile, profile, path))

    def revert(self) -> None:
        self.show(self._saved, self.path)

    def restore(self, state: State) -> None:
        try:
            self.document.load(state.profile)  # first: a refused profile must not become the target of Save
        except InputError as error:
            if state.path is None:
                raise
            raise InputError(f"{state.path.name} cannot be used: {error}") from error
        self._belong_to(state.path, state.saved)

    def save(self, path: Path) -> None:
        save_profile(path, self.document.profile)
        self._belong_to(path.absolute(), self.document.profile)

    def _belong_to(self, path: Path | None, saved: Profile) -> None:
        self.path, self._saved = path, saved
        self.changed.emit()
