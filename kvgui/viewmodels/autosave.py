"""Brings the last state back. Each running copy writes its own file, and holds a lock on it."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from kvgui.domain.base import InputError
from kvgui.profiles.recovery import State, load_state, locked_files, new_state_file, save_state, state_files
from kvgui.viewmodels.profile_file import ProfileFile

DELAY_MS = 500


class _Claim:
    """A state file that no other running copy will touch."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.lock = QLockFile(f"{file}.lock")
        self.lock.setStaleLockTime(0)  # stale only once its owner has died, however old it is
        # In a read-only folder nobody can lock, yet the file can still be read.
        self.granted = self.lock.tryLock(0) or self.lock.error() != QLockFile.LockError.LockFailedError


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
        """Take over the newest state left behind, unsaved work first. Other unsaved work waits its turn."""
        found = _left_behind()
        for claim, state in sorted(found, key=lambda pair: not pair[1].modified):
            if self._show(state):
                self._claim.lock.unlock()
                self._claim = claim
                break
        _release([pair for pair in found if pair[0] is not self._claim])

    def flush(self) -> bool:
        """Write now, and say whether that worked."""
        self._timer.stop()
        worked, self._working = self._working, True
        try:
            save_state(self._claim.file, self._profile_file.state)
        except InputError as error:
            self._working = False
            if worked:
                self.failed.emit(f"Unsaved changes will not return after a restart. {error}")
        return self._working

    def close(self) -> None:
        """Leave the state for the next start."""
        if self.flush():
            _release(_left_behind())  # a start by double-click restores nothing, so it has not tidied yet
        self._profile_file.changed.disconnect(self._timer.start)
        self._claim.lock.unlock()

    def _show(self, state: State) -> bool:
        if state.path and not state.modified:
            with suppress(InputError):  # the file may have been edited meanwhile; if it is gone, use our copy
                self._profile_file.open(state.path)
                return True
        with suppress(InputError):
            self._profile_file.restore(state)
            return True
        return False


def _left_behind() -> list[tuple[_Claim, State]]:
    """The states of copies that have ended, newest first. A lock with nothing behind it is cleared."""
    found = []
    for claim in map(_Claim, dict.fromkeys([*state_files(), *locked_files()])):
        if claim.granted and (state := load_state(claim.file)):
            found.append((claim, state))
        else:
            claim.lock.unlock()
    return found


def _release(found: list[tuple[_Claim, State]]) -> None:
    """Only unsaved work is worth keeping."""
    for claim, state in found:
        if not state.modified:
            with suppress(OSError):
                claim.file.unlink()
        claim.lock.unlock()
