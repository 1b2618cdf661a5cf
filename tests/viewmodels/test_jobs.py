import subprocess
import sys
import threading

import pytest

from kvgui.domain.base import InputError
from kvgui.viewmodels.jobs import Runner, running_jobs


@pytest.fixture
def runner(qtbot):
    return Runner()


def endless(progress):
    while True:
        progress(0.5)


def test_work_runs_elsewhere_and_reports_on_the_ui_thread(qtbot, runner):
    seen = []
    runner.progressed.connect(lambda fraction: seen.append((fraction, threading.current_thread())))
    with qtbot.waitSignal(runner.finished) as finished:
        runner.start(lambda progress: progress(0.25) or threading.get_ident())
    assert finished.args[0] != threading.get_ident()
    assert seen == [(0.25, threading.main_thread())]
    assert not runner.busy


def test_a_newer_job_stops_and_silences_the_older(qtbot, runner):
    results = []
    runner.finished.connect(results.append)
    runner.start(lambda _: "finished but not yet delivered")
    for job in running_jobs():
        job.join()
    runner.start(endless)
    with qtbot.waitSignal(runner.finished):
        runner.start(lambda _: "newest")
    qtbot.waitUntil(lambda: not running_jobs())
    assert results == ["newest"]


def test_bad_input_is_a_message(qtbot, runner):
    def refuse(_):
        raise InputError("No.")

    with qtbot.waitSignal(runner.failed) as failed:
        runner.start(refuse)
    assert failed.args == ["No."]


def test_a_fault_reaches_the_exception_hook(qtbot, runner):
    with qtbot.captureExceptions() as caught:
        runner.start(lambda _: 1 / 0)
        qtbot.waitUntil(lambda: bool(caught))
    assert caught[0][0] is ZeroDivisionError


@pytest.mark.parametrize("work", ["[p(i % 7 / 7) for i in range(10**12)]", "time.sleep(600)"])
def test_the_process_exits_cleanly_with_a_job_running(work):
    script = f"""
import time
from PySide6.QtCore import QCoreApplication, QTimer
from kvgui.viewmodels.jobs import Runner
app, runner = QCoreApplication(), Runner()
runner.start(lambda p: {work})
QTimer.singleShot(20, app.quit)
app.exec()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
