"""The settings of this window, shared safely with other running copies."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QLockFile

from kvgui.storage.settings import Settings, load_settings, settings_path, update_settings

MAX_RECENT = 10
LOCK_WAIT_MS = 500


class Preferences:
    def __init__(self, persistent: bool = True) -> None:
        self._persistent = persistent
        self.settings = load_settings() if persistent else Settings()

    @property
    def recent(self) -> list[Path]:
        """Read afresh, to include what other copies have opened."""
        return [Path(path) for path in (load_settings() if self._persistent else self.settings).recent]

    def update(self, **changes: object) -> None:
        self._change(lambda: changes)

    def add_recent(self, path: Path) -> None:
        def changes() -> dict[str, object]:
            return {"recent": tuple(map(str, dict.fromkeys([path, *self.recent])))[:MAX_RECENT]}

        self._change(changes)

    def _change(self, changes: Callable[[], dict[str, object]]) -> None:
        """`changes` is called under the lock, so that it can build on what is stored."""
        if not self._persistent:
            self.settings = replace(self.settings, **changes())
            return
        with suppress(OSError):
            settings_path().parent.mkdir(parents=True, exist_ok=True)
        lock = QLockFile(f"{settings_path()}.lock")
        lock.tryLock(LOCK_WAIT_MS)  # failing that, the write is still atomic
        try:
            entries = changes()
            self.settings = replace(self.settings, **entries)
            update_settings(**entries)
        finally:
            lock.unlock()
