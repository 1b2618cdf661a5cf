import os
import subprocess
import sys
from pathlib import Path

import pytest


def estimate(*words, **streams):
    command = [sys.executable, "-m", "kvgui", "estimate", *words]
    return subprocess.run(command, **{"stderr": subprocess.PIPE} | streams, text=True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("words", [[], ["--json"], ["--help"], ["--list", "presets"]])
def test_a_full_disk_gets_one_sentence(words):
    with Path("/dev/full").open("w") as full:
        done = estimate(*words, stdout=full)
    assert (done.returncode, done.stderr) == (
        1,
        "The output could not be written: No space left on device.\n",
    )


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe as an invalid argument")
def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done, refused = estimate(stdout=writer), estimate("no-such-model", stderr=writer)
    os.close(writer)
    assert (done.returncode, done.stderr, refused.returncode) == (1, "", 2)
