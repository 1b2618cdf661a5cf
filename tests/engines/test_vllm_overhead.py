"""vLLM's overhead by release, against public logs and vLLM's own sizing rule."""

import json

import pytest

from kvgui.domain.units import GIB, MIB
from kvgui.engines.gaps import keyed_bytes
from kvgui.engines.registry import with_settings
from kvgui.engines.vllm.overhead_causes import PEAKS
from kvgui.engines.vllm.releases import RELEASES
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.calibration import with_log
from kvgui.planning.estimate import Estimate
from kvgui.planning.logs import parse_log
from kvgui.profiles.files import load_profile
from kvgui.storage.bundled import RESOURCES
from tests.readers import logs
from tests.reference.records import records
from tests.reference.vllm.compare import field_answer
from tests.scenarios import estimate, scenario
from tests.storage.test_version_1 import FOLDER
from tools.vllm import fit_overhead

STARTUPS = records("vllm/startups.jsonl")


@pytest.fixture(scope="module")
def seen():
    return [fit_overhead.observation(record) for record in STARTUPS]


def vllm(release, model="llama-3.1-8b", gpu="h100", gpus=1, **settings):
    return estimate(
        model, gpu=gpu, gpus=gpus, engine="vllm", settings=VllmSettings(release=release, **settings)
    )


def overhead(got):
    return got.plan.cards[0].overhead


def margin_bytes(got):
    return sum(term.size_bytes for term in overhead(got) if term.label == "Safety margin")


@pytest.mark.parametrize(
    "scores", [fit_overhead.scores_without_the_log, fit_overhead.scores_without_the_source]
)
def test_real_cards_lie_within_a_range_that_was_made_without_them(seen, scores):
    results = scores(seen)
    assert sum(score.within_range for score in results) >= 0.9 * len(results)
    assert sum(score.tolerable for score in results) >= 0.85 * len(results)


def test_the_fit_is_in_step_with_the_logs(seen):
    """If not, run `python -m tools.vllm.fit_overhead`."""
    assert json.loads((RESOURCES / "vllm_overhead.json").read_bytes()) == fit_overhead.resource(seen)


def test_a_plan_shows_what_was_fitted(seen):
    fit = fit_overhead.Fit(seen)
    for record, log in zip(STARTUPS, seen, strict=True):
        fitted_bytes = keyed_bytes(overhead(field_answer(record)), *fit_overhead.PRIOR)
        assert fitted_bytes == pytest.approx(fit.sizes_bytes(log).sum(), rel=0.01)


@pytest.mark.parametrize(("release", "logged_gib"), [("0.11", 4.76), ("0.19", 1.89)])
def test_the_peak_is_the_releases_own(release, logged_gib):
    assert keyed_bytes(overhead(vllm(release)), *PEAKS) == pytest.approx(logged_gib * GIB, rel=0.05)


def test_a_working_server_on_two_rtx_3090s_is_not_refused():
    [record] = [record for record in STARTUPS if record["source"].endswith("club-3090/pull/594")]
    got = field_answer(record)
    assert not got.usage.will_not_start
    assert got.plan.available_bytes == pytest.approx(5.33 * GIB, abs=GIB / 2)


def test_graphs_outside_the_budget_need_room_on_the_card():
    roomy, tight = (vllm("0.19", gpu="rtx 4090", gpu_memory_utilization=share) for share in (0.9, 0.98))
    assert keyed_bytes(overhead(tight), "graphs") == 0
    assert not roomy.remarks
    assert "CUDA graphs may take" in tight.remarks[0]
    assert not vllm("0.19", gpu="rtx 4090", gpu_memory_utilization=0.98, enforce_eager=True).remarks
    assert keyed_bytes(overhead(vllm("0.20")), "graphs") > 0


def test_after_warm_up_the_margin_is_a_gibibyte_or_three_quarters_of_the_peak():
    context_bytes = 460 * MIB
    assert margin_bytes(vllm("0.36", gpu="rtx 4090")) == GIB + context_bytes
    large = vllm("0.36")
    assert margin_bytes(large) == pytest.approx(
        0.75 * keyed_bytes(overhead(large), *PEAKS) + context_bytes, abs=1
    )
    assert "after warm-up" in large.remarks[0]


def test_a_share_that_leaves_the_margin_free_loses_nothing():
    new, old = (vllm(release, gpu_memory_utilization=0.9) for release in ("0.36", "0.33"))
    assert margin_bytes(new) == 0
    assert new.plan.available_bytes == old.plan.available_bytes


def test_a_pinned_cache_is_not_sized_after_warm_up():
    got = vllm("0.36", kv_cache_memory_bytes=8 * GIB)
    assert (margin_bytes(got), got.remarks) == (0, [])


@pytest.mark.parametrize("release", RELEASES)
def test_an_ordinary_set_up_gets_a_pool_in_every_release(release):
    """23.5 GiB less 15 of weights."""
    got = vllm(release, gpu="rtx 4090")
    assert got.usage.fits
    assert 4 * GIB < got.plan.available_bytes < 7 * GIB


def test_the_size_after_warm_up_replaces_the_earlier_bound_in_a_log():
    text = logs.vllm(
        "0.36.0",
        {"model": "meta-llama/Llama-3.1-8B-Instruct"},
        *logs.vllm_figures(14.99, 61.4, 487_424, 8192, 59.5),
        "Memory after warmup: 62.9 GiB free; 7616 KV cache blocks (59.5 GiB) fit within the share",
    )
    assert (
        Estimate(with_log(scenario("llama-3.1-8b", gpu="h100"), parse_log(text))).plan.available_bytes
        == 59.5 * GIB
    )


def test_a_measurement_saved_in_format_1_moves_by_the_fit_of_its_time():
    """Half of 1,024 requests, × 151,936 logits × 15.5 B."""
    saved = load_profile(FOLDER / "measured.kvprofile").scenario
    fewer = with_settings(saved, max_num_seqs=512)
    assert Estimate(fewer).plan.available_bytes - Estimate(saved).plan.available_bytes == 512 * 151_936 * 15.5


def test_tuning_flags_widen_the_range_and_leave_the_estimate():
    plain, tuned = overhead(vllm("0.33")), overhead(vllm("0.33", tuning_flags="--moe-backend"))
    assert [term.size_bytes for term in tuned] == [term.size_bytes for term in plain]
    assert sum(term.above_bytes for term in tuned) > 1.4 * sum(term.above_bytes for term in plain)
