import pytest
from msgspec.structs import replace

from kvgui.domain.units import GIB, Units
from kvgui.domain.usage import Verdict
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import headline, reason
from kvgui.storage.defaults import default_scenario
from kvgui.storage.presets import preset
from tests.scenarios import estimate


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


def test_a_tight_verdict_says_when_it_probably_does_not_fit():
    over = estimate("deepseek-v3", 24576, 9, "h200", 8, engine="transformers")
    assert over.usage.verdict is Verdict.TIGHT and headline(over) == "Probably does not fit on 8 × H200"
    assert reason(over, Units.BINARY).endswith("over, though the low end of the estimate fits.")
    under = estimate("deepseek-v3", 24576, 5, "h200", 8, engine="transformers")
    assert headline(under) == "Tight on 8 × H200"
