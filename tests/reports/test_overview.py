import pytest
from hypothesis import given, settings

from kvgui.domain.scenario import Profile
from kvgui.domain.traffic import Traffic
from kvgui.domain.units import Units
from kvgui.domain.workload import Sequences, Workload
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.reports.as_markdown import as_markdown
from kvgui.reports.replay import replayed
from kvgui.viewmodels.traffic_answer import Answer
from tests.scenarios import scenario, scenarios

POOL = VllmSettings(release="0.33", num_gpu_blocks_override=1 + 200)


def profile_of(batch):
    """Each request ends with 50 of the 200 blocks."""
    workload = Workload((Sequences(800, batch),), 700)
    return Profile(
        scenario(engine="vllm", workload=workload, settings=POOL), traffic=Traffic(request_count=20)
    )


def opening(summary):
    return summary.split("\n\n")[1].splitlines()


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        (2, "No request was interrupted for lack of memory, and the cache peaked at 50%"),
        (8, "were interrupted"),
    ],
)
def test_the_summary_tells_what_the_replay_found(batch, words):
    profile = profile_of(batch)
    summary = as_markdown(Estimate(profile.scenario), Units.BINARY, traffic=replayed(profile, False))
    _, capacity, _, traffic, _ = opening(summary)
    assert f"Room for 4 such requests at once, against the {batch} asked for." in capacity
    assert words in traffic and f"20 requests from {batch} always-busy users" in traffic
    assert "| Blocks in the pool | 200 |" in summary


def test_a_replay_of_other_inputs_is_not_shared():
    profile = profile_of(2)
    asked = Answer(profile.scenario, profile.traffic)
    answer = asked.next_stage(asked, lambda _: None)
    assert answer.finding_for(profile).peak == "50%"
    assert answer.finding_for(profile_of(3)) is None


@settings(max_examples=25, derandomize=True, deadline=None)
@given(scenarios())
def test_every_summary_opens_with_five_lines(any_scenario):
    lines = opening(as_markdown(Estimate(any_scenario), Units.BINARY))
    assert len(lines) == 5 and lines[3] == "- **Traffic:** Not replayed."
