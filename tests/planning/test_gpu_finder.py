from itertools import takewhile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kvgui.domain.units import GIB, Units
from kvgui.engines.registry import ENGINES, _cached_plan, tactics_for
from kvgui.engines.trial import Layout, Trial
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.planning.gpu_finder import Search, find, stands_alone, unfitted
from kvgui.storage.gpus import find_gpu, shortlist
from kvgui.viewmodels.gpu_table import gpu_rows
from tests.scenarios import scenario, scenarios

H100 = find_gpu("h100")


@pytest.mark.parametrize("engine", ENGINES)
@settings(max_examples=12)
@given(data=st.data())
def test_every_row_fits_when_applied(engine, data):
    asked = data.draw(scenarios([engine]))
    rows = gpu_rows(asked, Units.BINARY)
    assert [row.gpu for row in rows] == list(dict.fromkeys((*shortlist(), asked.hardware.gpu)))
    for row in (row for row in rows if row.scenario):
        usage, hardware = Estimate(row.scenario).usage, row.scenario.hardware
        assert usage.fits and usage.verdict is row.verdict
        assert (row.scenario.model, row.scenario.workload) == (asked.model, asked.workload)
        assert hardware.gpu == row.gpu and (hardware.count == 1 or not stands_alone(row.gpu))


@settings(max_examples=200)
@given(scenarios())
def test_the_lower_bounds_skip_no_layout_that_fits(asked):
    fewest, bare = find(asked, asked.hardware.gpu).fewest, unfitted(asked)[0]
    smaller = takewhile(lambda layout: not fewest or layout.count < fewest[0].count, Search(bare).layouts())
    assert not any(Trial(tactics_for(bare).laid_out(bare, layout)).held_by_gpus for layout in smaller)


def test_a_latent_cache_is_shared_out_by_context_parallelism():
    # 61 layers × 576 × 2 B × 64 × 32,768 is 137 GiB: 69 GiB on each of two stages, beside 39 GiB of weights.
    layout, _ = find(scenario("deepseek-v3", 32768, 64, engine="vllm"), H100).fewest
    assert layout == Layout(tensor=8, stages=2, context=8)
    assert "137 GiB of cache" in find(scenario("deepseek-v3", 32768, 64), H100).obstacle


def test_a_batch_above_the_default_limit_raises_it():
    layout, trial = find(scenario("llama-3.1-8b", 64, 1500, engine="vllm"), H100).fewest
    assert (layout.count, trial.scenario.settings_of(VllmSettings).max_num_seqs) == (1, 1500)


@pytest.mark.parametrize(
    "fitted", [{"vram": 500 * GIB}, {"budget": 500 * GIB}, {"settings": VllmSettings(cpu_offload_gb=99)}]
)
def test_what_was_typed_for_one_machine_is_set_aside(fitted):
    asked = scenario("llama-3.1-70b", engine="vllm", **fitted)
    assert find(asked, H100).fewest[0].count == 2  # 131 GiB of weights
    assert len(unfitted(asked)[1]) == 1


@pytest.mark.parametrize(
    ("gpu", "context", "cause"),
    [("4090 laptop", 4096, "no second GPU"), ("m2 ultra", 4096, "Apple"), ("h100", 2**20, "model’s limit")],
)
def test_it_says_why_no_number_will_do(gpu, context, cause):
    assert cause in find(scenario("llama-3.1-70b", context, engine="vllm"), find_gpu(gpu)).obstacle


def test_the_cache_of_plans_is_left_alone():
    before = _cached_plan.cache_info()
    gpu_rows(scenario(engine="vllm"), Units.BINARY)
    assert _cached_plan.cache_info() == before
