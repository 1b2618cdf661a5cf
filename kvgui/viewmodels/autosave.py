"""Keeps unsaved work, and brings it back. Each running copy writes its own file, and holds a lock on it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from kvgui.domain.base import InputError
from kvgui.profiles.recovery import (
    LeftBehind,
    State,
    load_left_behind,
    load_state,
    locked_files,
    new_state_file,
    save_state,
    state_files,
)
from kvgui.viewmodels.profile_file import ProfileFile

DELAY_MS = 500


class _Claim:
    """A state file that no other running copy will touch."""

    def __init__(self, file: Path) -> None:
        self.file = file
        # Qt breaks a lock whose process has gone. It also tries to break any old lock, which the system
        # prevents while the owner lives; that frees a lock whose process number has since been reused.
        self.lock = QLockFile(f"{file}.lock")
        # In a read-only folder nobody can lock, yet the file can still be read.
        self.granted = self.lock.tryLock(0) or self.lock.error() != QLockFile.LockError.LockFailedError

    def delete_file(self) -> None:
        with suppress(OSError):
            self.file.unlink()


class Autosave(QObject):
    failed = Signal(str)  # once, until saving works again

    def __init__(self, profile_file: ProfileFile) -> None:
        super().__init__()
        self._profile_file = profile_file
        self._claim = _Claim(new_state_file())
        self._working = True
        self._timer = QTimer(self, singleShot=True, interval=DELAY_MS)
        self._timer.timeout.connect(self.flush)
        profile_file.changed.connect(self._timer.start)

    def restore(self) -> None:
        """Take over the newest state left behind, unsaved work first. Other unsaved work stays on offer."""
        found = self._left_behind()
        unsaved = [left for left in found if left.state.modified]
        saved = [left for left in found if not left.state.modified]
        for left in unsaved + saved:
            with suppress(InputError):
                self.take_over(left)
                break
        self._forget_saved(saved)

    def recovered_edits(self) -> list[LeftBehind]:
        """The unsaved work of windows that have ended, newest first."""
        return [left for left in self._left_behind() if left.state.modified]

    def take_over(self, left: LeftBehind) -> None:
        """Show it in place of this window's state, and keep its file up to date from now on."""
        with self._claiming(left) as claim:
            self._show(left.state)
            former, self._claim = self._claim, claim
        former.delete_file()
        former.lock.unlock()

    def discard(self, left: LeftBehind) -> None:
        with self._claiming(left):
            try:
                left.file.unlink()
            except OSError as error:
                raise InputError(
                    f"The edit of {left.name} could not be discarded: {error.strerror}."
                ) from error

    def flush(self) -> bool:
        """Write now, and say whether that worked."""
        self._timer.stop()
        try:
            save_state(self._claim.file, self._profile_file.state)
        except InputError as error:
            if self._working:
                self.failed.emit(f"Unsaved changes will not return after a restart. {error}")
            self._working = False
        else:
            self._working = True
        return self._working

    def close(self) -> None:
        """Leave the state for the next start."""
        if self.flush():  # a start by double-click restores nothing, so it has not tidied yet
            self._forget_saved(self._left_behind())
        self._profile_file.changed.disconnect(self._timer.start)
        self._claim.lock.unlock()

    def _show(self, state: State) -> None:
        if state.path and not state.modified:
            with suppress(InputError):  # the file may have been edited meanwhile; if it is gone, use our copy
                self._profile_file.open(state.path)
                return
        self._profile_file.restore(state)

    def _left_behind(self) -> list[LeftBehind]:
        """The states of windows that have ended, newest first. A lock with nothing behind it is cleared."""
        found = []
        for file in dict.fromkeys([*state_files(), *locked_files()]):
            if file == self._claim.file:
                continue
            claim = _Claim(file)
            if claim.granted and (left := load_left_behind(file)):
                found.append(left)
            claim.lock.unlock()
        return found

    def _forget_saved(self, found: list[LeftBehind]) -> None:
        """Only unsaved work is worth keeping."""
        for left in found:
            if not left.state.modified and left.file != self._claim.file:
                with suppress(InputError):
                    self.discard(left)

    @contextmanager
    def _claiming(self, left: LeftBehind) -> Iterator[_Claim]:
        """Nothing stays locked while it is merely on offer, so another copy may have come first."""
        claim = _Claim(left.file)
        try:
            if not claim.granted or load_state(left.file) != left.state:
                raise InputError(f"Another window has taken the edit of {left.name}.")
            yield claim
        finally:
            if claim is not self._claim:
                claim.lock.unlock()
