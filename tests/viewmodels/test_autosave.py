import subprocess
import sys

import pytest

from kvgui.domain.scenario import Profile
from kvgui.domain.workload import Workload
from kvgui.profiles.recovery import load_state, new_state_file, state_files
from kvgui.storage.defaults import default_scenario
from kvgui.storage.folders import state_folder
from kvgui.viewmodels.autosave import Autosave
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.profile_file import ProfileFile

pytestmark = pytest.mark.usefixtures("qapp")


class Copy:
    """One running copy of the app, less its window."""

    def __init__(self, restore=True):
        self.file = ProfileFile(Document(Profile(default_scenario())))
        self.autosave = Autosave(self.file)
        if restore:
            self.autosave.restore()

    @property
    def batch(self):
        return self.file.document.scenario.workload.batch

    def set_batch(self, batch):
        self.file.document.edit(workload=Workload.uniform(4096, batch))
        return self


def test_edits_are_written_after_a_pause(qtbot):
    copy = Copy().set_batch(7)
    assert not state_files()
    qtbot.waitUntil(lambda: bool(state_files()))
    assert load_state(state_files()[0]) == copy.file.state


def test_work_returns_after_a_crash(tmp_path):
    script = """
import os, sys, pathlib
from PySide6.QtCore import QCoreApplication
from tests.viewmodels.test_autosave import Copy
app, copy = QCoreApplication(), Copy()
copy.file.save(pathlib.Path(sys.argv[1]))
copy.set_batch(9).autosave.flush()
os._exit(9)
"""
    path = tmp_path / "a.kvprofile"
    assert subprocess.run([sys.executable, "-c", script, path], timeout=60).returncode == 9
    copy = Copy()
    assert (copy.batch, copy.file.path, copy.file.modified) == (9, path, True)


def test_two_copies_keep_their_own_work():
    first = Copy().set_batch(2)
    first.autosave.flush()
    second = Copy()
    assert second.batch == 1
    second.set_batch(3).autosave.close()
    first.autosave.close()
    assert sorted(copy.batch for copy in [Copy(), Copy()]) == [2, 3]


def test_starting_on_a_file_leaves_unsaved_work_for_later(tmp_path):
    Copy().set_batch(5).autosave.close()
    other = Copy(restore=False)
    other.file.save(tmp_path / "a.kvprofile")
    other.autosave.close()
    assert Copy().batch == 5
    assert len(state_files()) == 1


def test_a_saved_profile_returns_as_it_now_is_on_disk(tmp_path):
    first = Copy()
    first.file.save(tmp_path / "a.kvprofile")
    first.autosave.close()
    Copy(restore=False).set_batch(4).file.save(tmp_path / "a.kvprofile")
    assert Copy().batch == 4


@pytest.mark.parametrize("content", ["", "[]", '{"path": 1}', '{"path": null, "profile": 1, "saved": 1}'])
def test_a_damaged_state_is_passed_over(content):
    Copy().set_batch(6).autosave.close()
    new_state_file().write_text(content)
    assert Copy().batch == 6


@pytest.mark.qt_log_ignore("locking error")  # on Windows, Qt reports it too
def test_an_unusable_folder_is_reported_once():
    state_folder().parent.mkdir(parents=True, exist_ok=True)
    state_folder().write_text("a file where the folder should be")
    copy, messages = Copy(), []
    copy.autosave.failed.connect(messages.append)
    assert not copy.autosave.flush()
    copy.autosave.close()
    assert len(messages) == 1
