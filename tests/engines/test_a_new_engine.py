"""An engine that is only registered reaches every part of the product."""

import json
from typing import Annotated, ClassVar

import pytest
from PySide6.QtWidgets import QWidget

import kvgui
from kvgui.cli.estimate import run
from kvgui.domain.inputs import declare
from kvgui.domain.precision import FORMATS
from kvgui.domain.settings import Release, Settings
from kvgui.domain.stores import Part
from kvgui.domain.units import GIB, Units
from kvgui.domain.usage import GPU, Device, Term, Usage
from kvgui.engines.plan import Plan
from kvgui.engines.protocol import Engine
from kvgui.engines.registry import ENGINES
from kvgui.planning.advice import advise
from kvgui.planning.compare import across_engines
from kvgui.planning.gpu_finder import find
from kvgui.profiles.files import load_profile, save_profile
from kvgui.reports.comparison import compare
from kvgui.viewmodels.preferences import Preferences
from kvgui.views.main_window import MainWindow
from tests.scenarios import estimate, scenario


class ToySettings(Settings, frozen=True, kw_only=True):
    engine: ClassVar = "toy"
    release: Release = "2.0"
    token_bytes: Annotated[
        int, declare("Token size", "Bytes in a token.", "--token-bytes", between=(1, GIB))
    ] = 10


class ToyPlan(Plan):
    cache = FORMATS["fp16"]

    def allocate(self, workload):
        size_bytes = (
            workload.tokens * self.scenario.settings_of(ToySettings).token_bytes // self.hardware.count
        )
        cache = Term(Part.FULL, "Toy cache", size_bytes, lambda: "tokens × their size")
        return Usage([Device(GPU, self.hardware.card_bytes, [cache], count=self.hardware.count)])


class Toy(Engine):
    settings_type = ToySettings
    label = "Toy"
    releases = ("1.0", "2.0")
    cache_precisions: ClassVar = {"fp16": "FP16"}
    leaves_out = "Everything else."

    def plan(self, scenario):
        return ToyPlan(self, scenario)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(ENGINES, "toy", Toy())


def test_it_is_in_the_form_and_in_a_saved_profile(qtbot, tmp_path):
    window = MainWindow(Preferences())
    qtbot.addWidget(window, before_close_func=lambda window: window.file.revert())
    window.show()
    engines = window.findChild(QWidget, "engine")
    engines.setCurrentIndex(engines.findData("toy"))
    window.findChild(QWidget, "advanced").click()
    field = window.findChild(QWidget, "token_bytes")
    field.selectAll()
    qtbot.keyClicks(field, "25")
    assert field.isVisible() and window.document.estimate.kv_bytes == 4096 * 25

    save_profile(path := tmp_path / "toy.kvprofile", window.document.profile)
    assert json.loads(path.read_bytes())["scenario"]["settings"] == {
        "toy": {"release": "2.0", "token_bytes": 25}
    }
    assert load_profile(path) == window.document.profile


def test_it_is_on_the_command_line_with_its_flags_and_releases(capsysbinary):
    assert run(["--engine", "toy", "--release", "v1.0.3", "--json", "--", "--token-bytes", "3"]) == 0
    answer = json.loads(capsysbinary.readouterr().out)
    assert (answer["kv_bytes"], answer["engine"]) == (4096 * 3, {"name": "toy", "release": "1.0"})


def test_it_is_doubted_until_it_has_records():
    assert kvgui.estimate(engine="toy").unverified


def test_it_is_compared_with_the_others():
    comparison = compare(across_engines(estimate()), Units.BINARY)
    assert (comparison.columns[-1].label, comparison.results["KV cache"][-1].text) == ("Toy", "40 KiB")


def test_it_gets_advice_and_a_number_of_gpus():
    asked = scenario(context=60, engine="toy", settings=ToySettings(token_bytes=GIB))
    layout, _ = find(asked, asked.hardware.gpu).fewest
    assert layout.count == 3  # 60 GiB over cards of 23.5
    assert "3 GPUs" in [advice.title for advice in advise(asked)]
