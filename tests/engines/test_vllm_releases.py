import pytest

from kvgui.domain.units import GIB, TIB
from kvgui.engines.vllm import releases
from kvgui.engines.vllm.cache_types import CACHE_TYPES
from kvgui.engines.vllm.releases import RELEASES, SINCE, Rule
from kvgui.engines.vllm.settings import VllmSettings
from tests.reference.records import records
from tests.reference.vllm.compare import RELEASE_CASES, answer, figures
from tests.scenarios import estimate
from tools import write_evidence
from tools.vllm import add_release

CASES = records(RELEASE_CASES)


def on(release, model, gpu="h100", cache="auto", **settings):
    chosen = VllmSettings(release=release, kv_cache_memory_bytes=30 * GIB, max_num_seqs=32, **settings)
    return estimate(model, 8192, gpu=gpu, vram=4 * TIB, engine="vllm", cache_precision=cache, settings=chosen)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_each_releases_log_is_reproduced_unless_the_answer_doubts_itself(case):
    got, expected = figures(case)
    assert got == expected or answer(case).plan.doubts


def test_few_measured_sizes_are_doubted():
    started = [case for case in CASES if "refused" not in case["expect"]]
    assert sum(bool(answer(case).unverified) for case in started) <= 0.03 * len(started)


def test_everything_is_dated_to_a_release_that_is_followed():
    tables = SINCE, releases.FAMILY_SINCE, releases.FAMILY_GONE_SINCE, releases.CACHE_TYPE_SINCE
    assert set(SINCE) == set(Rule)
    assert set(releases.CACHE_TYPE_SINCE) <= set(CACHE_TYPES)
    assert {release for table in tables for release in table.values()} <= set(RELEASES[1:])


@pytest.mark.parametrize("release", RELEASES)
def test_ordinary_models_start_unmarked_on_every_release(release):
    for name in ("llama-3.1-8b", "gemma-3-27b", "deepseek-v3", "qwen3-next-80b-a3b"):
        got = on(release, name)
        assert (got.usage.will_not_start, got.unverified) == (None, [])


@pytest.mark.parametrize(
    ("refusing", "taking", "model", "asked", "cause"),
    [
        ("0.16", "0.17", "qwen3.5-9b", {}, "came in 0.17"),
        ("0.35", "0.34", "jamba-1.5-mini", {}, "removed in 0.35"),
        ("0.19", "0.20", "llama-3.1-8b", {"cache": "int8_per_token_head"}, "came in 0.20"),
        ("0.11", "0.21", "llama-3.1-8b", {"kv_offloading_size": 8}, "no --kv-offloading-size"),
        ("0.20", "0.21", "llama-3.1-8b", {"kv_offloading_size": 8}, "--disable-hybrid-kv-cache-manager"),
        ("0.27", "0.28", "qwen3.5-9b", {"kv_offloading_size": 8}, "only with prefix caching"),
    ],
)
def test_a_refusal_is_the_releases_own(refusing, taking, model, asked, cause):
    assert cause in on(refusing, model, **asked).usage.will_not_start
    assert not on(taking, model, **asked).usage.will_not_start


@pytest.mark.parametrize(
    ("release", "model", "gpu", "cause"),
    [
        ("0.24", "deepseek-v4-flash", "h100", "an earlier rule"),
        ("0.15", "deepseek-v3", "b200", "on Blackwell"),
    ],
)
def test_what_was_not_worked_out_is_marked(release, model, gpu, cause):
    assert cause in " ".join(on(release, model, gpu).unverified)


def test_a_release_in_between_is_covered_only_where_both_neighbours_are():
    measured = {"2": {"full", "sliding"}, "4": {"full", "latent"}}
    assert write_evidence.between_measured(measured, "12345") == measured | {"3": {"full"}}


def test_the_next_release_is_asked_only_what_was_typed():
    measured = {
        "id": "releases/0.11.0/a",
        "model": "m",
        "engine_version": "0.11.0",
        "gpu": "h100",
        "expect": {},
        "settings": {"block_size": 32, "max_num_seqs": 1024},
        "defaulted": ["max_num_seqs"],
    }
    assert add_release.requests([add_release.as_record(measured)] * 2) == [
        {"id": "releases/{version}/a", "model": "m", "gpu": "h100", "settings": {"block_size": 32}}
    ]
