import json

from kvgui.storage.bundled import RESOURCES
from tools.write_measured import measured


def test_a_family_is_vouched_for_exactly_when_its_measurements_agree():
    assert json.loads((RESOURCES / "measured.json").read_bytes()) == measured()
