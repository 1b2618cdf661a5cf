import pytest

from kvgui.engines.sglang.settings import SglangSettings
from tests.reference.sglang.compare import CASES, answer, figures
from tests.scenarios import estimate

ALL_CASES = [case for cases in CASES.values() for case in cases]


def marks(model, release="1.0", gpu="h100", gpus=1, **settings):
    chosen = SglangSettings(release=release, **settings)
    return estimate(model, gpu=gpu, gpus=gpus, engine="sglang", settings=chosen).plan.unverified


@pytest.mark.parametrize("case", ALL_CASES, ids=lambda case: case["id"])
def test_the_pools_are_reproduced_unless_the_answer_doubts_itself(case):
    got, expected = figures(case)
    assert got == expected or answer(case).plan.doubts


@pytest.mark.parametrize("release", CASES)
def test_few_measured_sizes_are_doubted(release):
    started = [case for case in CASES[release] if "refused" not in case["expect"]]
    assert sum(bool(answer(case).plan.unverified) for case in started) <= 0.05 * len(started)


@pytest.mark.parametrize("release", CASES)
@pytest.mark.parametrize("model", ["llama-3.1-8b", "gpt-oss-20b", "qwen3.5-9b"])
def test_a_measured_family_at_ordinary_settings_is_unmarked(model, release):
    assert marks(model, release) == []


def test_a_record_of_one_release_does_not_vouch_for_the_other():
    assert marks("qwen3.5-9b", "1.0", gpus=2, pp_size=2) == []
    (mark,) = marks("qwen3.5-9b", "0.5", gpus=2, pp_size=2)
    assert mark.startswith("Pipeline parallelism has not been measured on SGLang 0.5 with")


def test_a_card_without_records_is_marked():
    assert any("has not been measured on SGLang 1.0" in mark for mark in marks("llama-3.1-8b", gpu="mi300x"))
