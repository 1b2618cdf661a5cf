import pytest

from kvgui.domain.speed import Speed
from kvgui.domain.units import Units
from kvgui.domain.usage import Fact
from kvgui.planning.advice import advise
from kvgui.planning.estimate import Estimate
from kvgui.reports.as_markdown import as_markdown
from kvgui.reports.as_text import as_text
from kvgui.reports.speed import advice_outcome, speed_words
from kvgui.reports.summary import fact_value
from tests.scenarios import scenario


@pytest.mark.parametrize(
    ("low", "middle", "high", "is_ceiling", "words"),
    [
        (38.2, 45, 51.7, False, "38–52 tok/s"),
        (0.042, 0.05, 0.066, False, "0.042–0.066 tok/s"),
        (876, 1000, 1234, False, "880–1,200 tok/s"),
        (44.9, 45, 45.1, False, "45 tok/s"),
        (60, 121, 121, True, "at most 120 tok/s"),
    ],
)
def test_a_speed_is_a_range_or_a_ceiling(low, middle, high, is_ceiling, words):
    assert speed_words(Speed(middle, low, high, middle, is_ceiling, False, ())) == words


def test_a_share_is_not_written_as_a_multiple():
    facts = Estimate(scenario("llama-3.1-8b", gpu="h100", engine="sglang")).facts
    share = next(fact for fact in facts if fact.key == "mem_fraction_static")
    assert fact_value(share, Units.BINARY).endswith("%")
    assert fact_value(Fact("max_concurrency", "", 0.83), Units.BINARY) == "0.83×"


@pytest.mark.parametrize("report", [as_text, as_markdown])
def test_reports_show_the_arithmetic(report):
    estimate = Estimate(scenario("llama-3.1-8b", batch=4, gpu="h100", engine="vllm"))
    text = report(estimate, Units.BINARY)
    assert speed_words(estimate.speed) in text and "All users" in text
    assert all(step.label in text for step in estimate.speed.steps)


def test_advice_gives_the_speed_that_applying_it_gives():
    found = advise(scenario("llama-3.1-8b", 131072, engine="llama.cpp"))
    assert found
    for advice in found:
        outcome = advice_outcome(advice)
        assert outcome.startswith(speed_words(Estimate(advice.scenario).speed)) and "speed" not in outcome


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
@pytest.mark.parametrize("context", [8192, 16384, 32768])
@pytest.mark.parametrize("gpu", ["4090", "a10", "l4"])
def test_a_limit_on_requests_matches_the_advised_batch(engine, context, gpu):
    for advice in advise(scenario("llama-3.1-8b", context, 8, gpu, engine=engine)):
        for change in advice.changes:
            if change.title.startswith(("max-num-seqs", "max-running-requests")):
                assert change.title.endswith(f" {advice.scenario.workload.batch}")
