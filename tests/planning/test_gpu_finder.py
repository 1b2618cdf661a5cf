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
from kvgui.reports.gpu_rows import compared_gpus, gpu_rows
from kvgui.storage.gpus import find_gpu, shortlist
from tests.scenarios import scenario, scenarios

H100 = find_gpu("h100")


@pytest.mark.parametrize("engine", ENGINES)
@settings(max_examples=12)
@given(data=st.data())
def test_every_row_fits_when_applied(engine, data):
    asked = data.draw(scenarios([engine]))
    rows = list(gpu_rows(asked, compared_gpus(asked), Units.BINARY))
    assert {row.gpu for row in rows} == {*shortlist(), asked.hardware.gpu}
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
    list(gpu_rows(scenario(engine="vllm"), shortlist(), Units.BINARY))
    assert _cached_plan.cache_info() == before


@pytest.mark.parametrize(
    ("model", "context", "batch"),
    [
        ("kimi-k3", 32768, 64),
        ("llama-3.1-70b", 8192, 300),
        ("gpt-oss-120b", 65536, 32),
        ("llama-3.1-8b", 64, 1500),
    ],
)
def test_what_larger_cards_rule_out_changes_no_row(model, context, batch):
    asked = scenario(model, context, batch, engine="vllm")
    for row in gpu_rows(asked, shortlist(), Units.BINARY):
        alone = find(asked, row.gpu)
        assert (row.layout, row.safe_count) == (alone.fewest and alone.fewest[0], alone.safe_count), row.gpu


def test_it_says_when_no_wider_split_starts():
    obstacle = find(scenario("qwen3.8-flash-next", engine="vllm"), find_gpu("l40s")).obstacle
    assert "Too large for 8" in obstacle and "no pipeline parallelism" in obstacle


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_a_least_speed_takes_more_gpus_than_memory(engine):
    asked = scenario("llama-3.1-8b", 4096, 64, engine=engine)
    layout, trial = find(asked, H100).fewest
    wanted = 1.5 * trial.speed.tokens_per_s
    wider, faster = find(asked, H100, least_speed=wanted).fewest
    assert layout.count == 1 < wider.count and faster.speed.tokens_per_s >= wanted
    assert find(asked, H100, least_speed=50_000).obstacle.startswith("Too slow")
