import json
import subprocess
import sys

from tests.readers.damaged_inputs import READERS

SEEDS = 100


def test_damaged_input_gets_an_answer_or_a_refusal(pytestconfig):
    """In a process of its own, so that its memory can be capped."""
    command = [sys.executable, "-m", "tests.readers.damaged_inputs", "0", str(SEEDS)]
    child = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=300)
    assert (child.returncode, child.stderr) == (0, "")
    outcomes = {name: set(counts) for name, counts in json.loads(child.stdout).items()}
    assert outcomes == {name: {"answered", "refused"} for name in READERS}
