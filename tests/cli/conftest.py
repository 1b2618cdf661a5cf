import json

import pytest

from kvgui.cli.estimate import run


@pytest.fixture
def answer(capsysbinary):
    def ask(*words):
        assert run(["--json", *map(str, words)]) == 0
        return json.loads(capsysbinary.readouterr().out)

    return ask
