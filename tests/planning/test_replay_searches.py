"""The replay's shortcuts, against whole replays and plain bisection."""

from random import Random

import pytest

from kvgui.domain.bisection import largest
from kvgui.domain.traffic import Request
from kvgui.engines.vllm.replay.scheduler import Scheduler
from kvgui.planning.traffic import replay_of
from kvgui.readers.files import unwatched
from tests.planning.test_replay import served

FULL, SLIDING = "llama-3.1-8b", "gpt-oss-20b"
USERS = 12
ROOMY_BLOCKS = 2**14
SEEDS = range(40)


def drawn_replay(seed):
    draw = Random(seed)
    start = served(
        draw.choice((FULL, FULL, SLIDING)),
        context=600,
        num_gpu_blocks_override=draw.randint(90, 300),
        enable_prefix_caching=draw.random() < 0.7,
        async_scheduling=draw.random() < 0.5,
        max_num_seqs=draw.choice([4, 16]),
        max_num_batched_tokens=draw.choice([64, 1024]),
    )
    prefix_tokens = draw.choice([0, 100])
    requests = []
    for _ in range(draw.randint(USERS, 30)):
        prompt, response = draw.randint(1, 300), draw.randint(1, 300)
        requests.append(Request(prompt, response, draw.randrange(3), min(prompt, prefix_tokens)))
    replay = replay_of(start, requests, USERS)
    if draw.random() < 0.8:
        replay.run()
    return replay


def whole_run(replay, blocks, seats):
    return Scheduler(replay.plan, blocks, seats).run(replay.requests, unwatched)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_highest_safe_seats_are_those_of_plain_bisection(seed):
    """More seats can happen to dodge a preemption. Then there are several edges, and any is an answer."""
    replay = drawn_replay(seed)
    safe = {n for n in range(1, USERS + 1) if not whole_run(replay, replay.pool_blocks, n).preemptions}
    edges = {n for n in safe if n + 1 not in safe}
    assert {replay.highest_safe_seats(), largest(safe.__contains__, USERS)} <= edges


@pytest.mark.parametrize("seed", SEEDS)
def test_the_needed_cache_is_that_of_plain_bisection(seed):
    replay = drawn_replay(seed)

    def hinders(blocks):
        tally = whole_run(replay, blocks, USERS)
        return bool(tally.preemptions or tally.held_back)

    enough_blocks = largest(hinders, ROOMY_BLOCKS) + 1
    null_block = 1
    assert replay.needed_bytes() == (enough_blocks + null_block) * replay.plan.block_bytes


@pytest.mark.parametrize("seed", SEEDS)
def test_serving_a_beat_as_one_sum_is_the_same_as_visiting_each_request(seed):
    replay = drawn_replay(seed)
    visiting = Scheduler(replay.plan, replay.pool_blocks, USERS)
    visiting._hybrid = True
    assert vars(visiting.run(replay.requests, unwatched)) == vars(
        whole_run(replay, replay.pool_blocks, USERS)
    )


def test_traffic_that_nothing_hindered_is_not_replayed_for_its_cache(monkeypatch):
    """Eight run at once, each to 199 tokens, which is 13 blocks; vLLM keeps one more for itself."""
    replay = replay_of(served(), [Request(100, 100)] * 8, users=8)
    replay.run()
    monkeypatch.setattr("kvgui.engines.vllm.replay.questions.Scheduler", None)
    assert replay.needed_bytes() == (8 * 13 + 1) * 16 * 131_072
