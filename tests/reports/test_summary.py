import pytest
from msgspec.structs import replace

from kvgui.domain.units import GIB
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import headline
from kvgui.storage.defaults import default_scenario
from kvgui.storage.presets import preset


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "Does not fit on RTX 4090"),
        ({"cache_budget_bytes": 40 * GIB}, "Fits in the cache budget"),
        ({"vram_bytes": 200 * GIB}, "Fits on RTX 4090 with edited VRAM"),
    ],
)
def test_a_70b_model_is_never_said_to_fit_a_plain_24_gb_card(changes, expected):
    scenario = default_scenario().with_model(preset("llama-3-70b"))
    assert headline(Estimate(replace(scenario, hardware=replace(scenario.hardware, **changes)))) == expected
