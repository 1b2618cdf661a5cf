from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis
from kvgui.planning.sweep import device_at, sweep
from tests.scenarios import estimate, scenarios


@settings(max_examples=400)
@given(scenarios(), st.sampled_from(Axis))
def test_the_limit_fits_and_one_more_does_not(scenario, axis):
    def fits(value):
        return Estimate(replace(scenario, workload=axis.moved(scenario.workload, value))).usage.fits

    answer = Estimate(scenario)
    limit = answer.limit(axis)
    assert limit == 0 or fits(limit)
    assert limit == axis.ceiling(answer.plan) or not fits(limit + 1)


@given(scenarios(), st.sampled_from(Axis))
def test_the_chart_agrees_with_the_verdict(scenario, axis):
    answer = Estimate(scenario)
    here = axis.value_of(scenario.workload)
    assert device_at(answer, axis, here).used_bytes == answer.usage.tightest.used_bytes
    assert sweep(answer, axis).values[-1] >= here


def test_the_cache_outgrows_the_weights():
    assert estimate().context_outgrowing_weights == 6_738_415_616 * 2 // 524_288 + 1


def test_the_context_stops_at_the_models_limit_and_going_beyond_is_remarked():
    assert estimate().max_context == 4096
    assert "beyond the model’s limit" in estimate(context=8192).remarks[0]
