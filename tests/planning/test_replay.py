import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.domain.traffic import Request, RequestClass, Traffic
from kvgui.domain.units import GIB
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.planning.traffic import replay_of
from kvgui.storage.presets import preset_names
from tests.reference.records import records
from tests.reference.vllm.compare import answer
from tests.scenarios import scenario

CASES = records("vllm/scheduler.jsonl")


def served(model="llama-3.1-8b", context=4096, **flags):
    return scenario(
        model,
        context,
        gpu="h100",
        vram=4096 * GIB,
        engine="vllm",
        settings=VllmSettings(release="0.33", **flags),
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_replay_is_vllms_own_unless_it_doubts_itself(case):
    replay = replay_of(answer(case).scenario, [Request(*request) for request in case["requests"]])
    tally, expect = replay.run(), case["expect"]
    if replay.doubts(tally):
        assert case["id"].startswith("random") and case["model"] != "qwen3-0.6b"
        assert tally.peak_blocks_used == pytest.approx(expect["peak_blocks_used"], rel=0.2)
    else:
        assert {key: getattr(tally, key) for key in expect} == expect


@settings(max_examples=150)
@given(
    st.sampled_from(list(preset_names())),
    st.integers(2, 12_000),
    st.floats(0.01, 0.99),
    st.integers(1, 8),
    st.booleans(),
    st.booleans(),
)
def test_the_most_sequences_at_full_length_are_never_preempted(slug, context, part, gib, caching, overlap):
    flags = {"enable_prefix_caching": caching, "async_scheduling": overlap, "max_num_seqs": 24}
    start = served(slug, context, kv_cache_memory_bytes=gib * GIB, **flags)
    assume(count := Estimate(start).max_sequences)
    prompt = max(1, int(context * part))
    tally = replay_of(start, [Request(prompt, context - prompt)] * 2 * count, count).run()
    assert (tally.preemptions, tally.too_long) == (0, 0)


def test_the_highest_safe_max_num_seqs_and_the_cache_that_all_users_need():
    """A request grows to 256 blocks, and there are 1,023: three fit, four do not."""
    start, requests = (
        served(num_gpu_blocks_override=1024, enable_prefix_caching=False),
        [Request(96, 4000)] * 16,
    )
    replay = replay_of(start, requests, users=8)
    assert replay.run().preemptions > 0
    assert replay.highest_safe_seats() == 3
    assert replay.needed_bytes() == (8 * 256 + 1) * 16 * 131_072
    roomy = start.with_settings(VllmSettings(release="0.33", kv_cache_memory_bytes=replay.needed_bytes()))
    assert replay_of(roomy, requests, users=8).run().preemptions == 0


def test_requests_that_are_too_long_are_counted_and_left_out():
    tally = replay_of(served(context=100), [Request(90, 10), Request(90, 11)]).run()
    assert (tally.too_long, tally.tokens_computed) == (1, 99)


def test_a_shared_prefix_is_computed_once():
    traffic = Traffic(request_count=10, classes=(RequestClass(1, 1000, 1, 960),))
    assert replay_of(served(), traffic.requests()).run().tokens_computed == 1000 + 9 * 40


def test_the_timeline_stays_short_and_keeps_its_peak():
    tally = replay_of(served(), [Request(100, 3000)] * 40, users=1).run()
    assert len(tally.blocks_used) <= 1024 < tally.steps
    assert (max(tally.blocks_used), tally.typical_running) == (194, 1)


def test_only_vllm_can_be_replayed():
    with pytest.raises(InputError, match="needs vLLM as the engine"):
        replay_of(scenario(), [])


@given(st.lists(st.tuples(st.integers(1, 300), st.integers(1, 300)), min_size=1, max_size=60), st.booleans())
def test_the_highest_safe_max_num_seqs_is_safe_and_one_more_is_not(lengths, replayed_first):
    start, requests = served(context=600, num_gpu_blocks_override=90), [Request(*pair) for pair in lengths]
    replay = replay_of(start, requests, users=40)
    if replayed_first:
        replay.run()
    safe = replay.highest_safe_seats()
    assert not replay_of(start, requests, users=safe).run().preemptions
    assert safe == 40 or replay_of(start, requests, users=safe + 1).run().preemptions


def test_traffic_that_was_not_preempted_is_not_replayed_to_say_so(monkeypatch):
    replay = replay_of(served(), [Request(100, 100)] * 20, users=8)
    replay.run()
    monkeypatch.setattr("kvgui.engines.vllm.replay.questions.Scheduler", None)
    assert replay.highest_safe_seats() == 8
