"""Real processes are killed, starved of disk and run side by side. KVGUI_KILLS sets how many are killed."""

import multiprocessing
import os
import random
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from msgspec.structs import replace
from PySide6.QtWidgets import QApplication, QMessageBox

from kvgui.domain.hardware import Gpu
from kvgui.domain.scenario import Profile
from kvgui.domain.units import GIB, Units
from kvgui.domain.workload import Workload
from kvgui.profiles.files import load_profile, save_profile
from kvgui.profiles.recovery import load_state, recovery_folder, state_files
from kvgui.storage import library
from kvgui.storage.atomic import ABANDONED_AFTER_SECONDS
from kvgui.storage.defaults import default_scenario
from kvgui.storage.settings import load_settings, update_settings
from kvgui.viewmodels.preferences import Preferences
from kvgui.views.main_window import MainWindow

KILLS = int(os.environ.get("KVGUI_KILLS", "8"))
PATIENCE_SECONDS = 60
NOBODY = 65534
GPU = Gpu("Mine", 48 * GIB)

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="POSIX limits and modes")
processes = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
processes.set_forkserver_preload(["kvgui.views.main_window", "pytest", "pyqtgraph"])


def in_a_window(environment, act, pipe, *arguments):
    os.environ.update(environment)
    _app = QApplication([])
    window = MainWindow(Preferences())
    window.autosave.restore()
    pipe.send(act(window, pipe, *arguments))
    os._exit(0)  # like a crash: nothing is closed


@contextmanager
def another_copy(act, *arguments):
    """Runs `act` on the window of another process, which is killed at the end of the block."""
    ours, theirs = processes.Pipe()
    process = processes.Process(target=in_a_window, args=(dict(os.environ), act, theirs, *arguments))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()
        process.close()
        ours.close()


def hear(pipe):
    assert pipe.poll(PATIENCE_SECONDS)
    return pipe.recv()


def saved_work(folder):
    save_profile(path := folder / "chat.kvprofile", Profile(default_scenario()))
    update_settings(theme="dark")
    library.save_gpu(GPU)
    return path


def set_context(window, tokens):
    window.document.edit(workload=Workload.uniform(tokens, 1))


def leftovers(*folders):
    return [file for folder in folders for file in folder.rglob(".kvgui-*")]


def save_for_ever(window, pipe, path):
    window.file.open(path)
    for tokens in count(window.document.scenario.workload.context + 1):
        set_context(window, tokens)
        assert window.files.save() and window.autosave.flush()
        library.save_gpu(GPU)
        pipe.send(tokens)


def test_a_kill_during_a_save_loses_nothing(tmp_path, private_home, start):
    path, chance = saved_work(tmp_path), random.Random(0)
    for _ in range(KILLS):
        with another_copy(save_for_ever, path) as pipe:
            saved_tokens = hear(pipe)
            time.sleep(chance.uniform(0, 0.03))
        assert load_profile(path).scenario.workload.context >= saved_tokens
        assert (load_settings().theme, load_settings().recent) == ("dark", (str(path),))
        assert library.user_gpus() == [GPU]
        assert [load_state(file).path for file in state_files()] == [path]
    for file in leftovers(tmp_path, private_home):
        os.utime(file, (long_ago := time.time() - 2 * ABANDONED_AFTER_SECONDS, long_ago))
    window = start()
    assert window.file.path == path and window.files.save() and window.close()
    library.save_gpu(GPU)
    assert not leftovers(tmp_path, private_home) and len(list(recovery_folder().iterdir())) == 1


def fill_the_disk():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))


def lose_the_right_to_write():
    for folder, _, _ in os.walk(Path.home()):
        Path(folder).chmod(0o555)
    if os.getuid() == 0:  # whom no mode stops
        os.setuid(NOBODY)


def try_to_save(window, _pipe, path, hinder):
    window.file.open(path)
    set_context(window, 777)
    hinder()
    worked = window.files.save(), window.autosave.flush()
    window.preferences.update(theme="light")
    return worked, window.isWindowModified(), window.findChild(QMessageBox).text(), window.strip.label.text()


@posix_only
@pytest.mark.parametrize("hinder", [fill_the_disk, lose_the_right_to_write])
def test_a_save_that_cannot_be_made_says_so_and_loses_nothing(hinder, monkeypatch):
    with tempfile.TemporaryDirectory() as home:  # pytest's own folders are closed to other users
        for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
            monkeypatch.setenv(name, home)
        path = saved_work(Path(home))
        with another_copy(try_to_save, path, hinder) as pipe:
            worked, modified, error, notice = hear(pipe)
        assert worked == (False, False) and modified
        assert "chat.kvprofile could not be saved" in error and "will not return" in notice
        assert load_profile(path) == Profile(default_scenario())
        assert load_settings().theme == "dark" and not leftovers(Path(home))


def work_alongside(window, pipe, tokens, setting):
    pipe.send("ready")
    pipe.recv()
    for index in range(5):
        name = f"{tokens}-{index}"
        window.preferences.update(**setting)
        window.preferences.add_recent(Path(name))
        library.save_gpu(replace(GPU, name=name))
        library.save_model(replace(window.document.scenario.model, name=name))
        set_context(window, tokens)
        window.autosave.flush()


def test_two_copies_at_once_keep_the_work_of_both(start):
    with (
        another_copy(work_alongside, 111, {"theme": "dark"}) as one,
        another_copy(work_alongside, 222, {"units": Units.DECIMAL}) as other,
    ):
        for act in (hear, lambda pipe: pipe.send("go"), hear):
            act(one), act(other)
    names, settings = [f"{tokens}-{index}" for tokens in (111, 222) for index in range(5)], load_settings()
    assert (settings.theme, settings.units, sorted(settings.recent)) == ("dark", Units.DECIMAL, names)
    assert [entry.name for entry in library.user_gpus() + library.user_models()] == names * 2
    assert {start().document.scenario.workload.context for _ in range(2)} == {111, 222}


def idle(_window, _pipe):
    pass


def test_starts_that_restore_nothing_leave_one_state_behind(qtbot):
    """As when kvgui is only ever started by double-clicking a profile."""
    with another_copy(idle) as pipe:
        hear(pipe)
    for _ in range(3):
        qtbot.addWidget(window := MainWindow(Preferences()))
        window.close()
    assert len(list(recovery_folder().iterdir())) == 1
