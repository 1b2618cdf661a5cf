"""The last state of each window, kept so that it returns after a restart or a crash."""

import json
import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Profile
from kvgui.profiles.files import decode_profile, encode_profile
from kvgui.storage.atomic import write_atomically
from kvgui.storage.folders import state_folder
from kvgui.storage.json_text import read_json


class State(NamedTuple):
    profile: Profile
    saved: Profile  # as it was when last opened or saved
    path: Path | None = None

    @property
    def modified(self) -> bool:
        return self.profile != self.saved


class LeftBehind(NamedTuple):
    """The state of a window that was closed or killed."""

    file: Path
    state: State
    written: datetime

    @property
    def name(self) -> str:
        """The profile's name, or the model's if it was never saved."""
        return self.state.path.name if self.state.path else self.state.profile.scenario.model.name

    def belongs_to(self, profile_path: Path) -> bool:
        """However either path is spelled, and through any link."""
        with suppress(OSError):
            return self.state.path is not None and self.state.path.samefile(profile_path)
        return False


def recovery_folder() -> Path:
    return state_folder() / "recovery"


def new_state_file() -> Path:
    with suppress(OSError):
        recovery_folder().mkdir(parents=True, exist_ok=True)
    return recovery_folder() / f"{os.urandom(8).hex()}.json"


def state_files() -> list[Path]:
    """Newest first."""
    times = {}
    with suppress(OSError):
        for file in recovery_folder().glob("*.json"):
            with suppress(OSError):  # another copy may be tidying up
                times[file] = file.stat().st_mtime_ns
    return sorted(times, key=times.__getitem__, reverse=True)


def locked_files() -> list[Path]:
    """Written or not: a copy may be killed before it has any state to keep."""
    with suppress(OSError):
        return [lock.with_suffix("") for lock in recovery_folder().glob("*.json.lock")]
    return []


def save_state(file: Path, state: State) -> None:
    content = {
        "path": msgspec.Raw(json.dumps(state.path and str(state.path))),  # it need not be valid Unicode
        "profile": encode_profile(state.profile),
        "saved": encode_profile(state.saved),
    }
    write_atomically(file, msgspec.json.encode(content), make_folder=True)


def load_state(file: Path) -> State | None:
    """None if the file is damaged or comes from a newer version."""
    with suppress(InputError):
        match read_json(file):
            case {"path": str() | None as path, "profile": profile, "saved": saved}:
                profiles = decode_profile(profile, file.name), decode_profile(saved, file.name)
                return State(*profiles, Path(path) if path else None)
    return None


def load_left_behind(file: Path) -> LeftBehind | None:
    with suppress(OSError):
        written = datetime.fromtimestamp(file.stat().st_mtime)
        if state := load_state(file):
            return LeftBehind(file, state, written)
    return None
