import subprocess
import sys

import pytest
from PySide6.QtGui import QImage

from kvgui import __version__


def kvgui(*arguments):
    command = [sys.executable, "-m", "kvgui", "-platform", "offscreen", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_a_screenshot_leaves_no_state_behind(tmp_path, private_home):
    picture = tmp_path / "window.png"
    done = kvgui("--screenshot", picture, "--theme", "dark", "--size", "1300x740", "--tab", "Breakdown")
    assert done.returncode == 0 and "Traceback" not in done.stderr
    image = QImage(picture)
    assert image.size().toTuple() == (1300, 740)
    assert image.pixelColor(1295, 400).lightness() < 100
    assert not list(private_home.rglob("kvgui/*"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.kvprofile"], "gone.kvprofile"),
        (["gone.json"], "gone.json"),
        (["--tab", "x"], "chart"),
        (["--size", "9"], "1280x720"),
    ],
)
def test_bad_input_gets_one_sentence_and_no_picture(tmp_path, arguments, cause):
    done = kvgui(*arguments, "--screenshot", tmp_path / "window.png")
    assert done.returncode == 2
    assert cause in done.stderr and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_help_and_version():
    assert "kvgui estimate" in kvgui("--help").stdout
    assert kvgui("--version").stdout == f"kvgui {__version__}\n"
