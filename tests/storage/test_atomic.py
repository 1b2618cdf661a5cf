import errno
import os
import sys

import pytest

from kvgui.domain.base import InputError
from kvgui.storage.atomic import write_atomically


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "saved" / "a.json"
    write_atomically(path, b"old", make_folder=True)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"a\.json could not be saved: No space"):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes and links")
def test_links_and_modes_are_kept(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(b"old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert (link.is_symlink(), target.read_bytes(), target.stat().st_mode & 0o777) == (True, b"new", 0o640)


@pytest.mark.parametrize("name", ["missing/file", "."])
def test_a_path_that_cannot_be_a_file_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="could not be saved"):
        write_atomically(tmp_path / name, b"new")


def test_only_abandoned_temporary_files_are_removed(tmp_path):
    abandoned, in_use, foreign = ".kvgui-0123456789ab.tmp", ".kvgui-ba9876543210.tmp", ".kvgui-notes.tmp"
    for name in (abandoned, in_use, foreign):
        (tmp_path / name).touch()
    for name in (abandoned, foreign):
        os.utime(tmp_path / name, (0, 0))
    write_atomically(tmp_path / "a", b"new")
    assert {file.name for file in tmp_path.iterdir()} == {"a", in_use, foreign}
