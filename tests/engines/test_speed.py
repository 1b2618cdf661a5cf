"""Speed against hand arithmetic, on a model and a card with round numbers."""

import pytest
from hypothesis import given
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Cards, Gpu, Hardware, Host
from kvgui.domain.model import Layer, Model
from kvgui.domain.scenario import Profile, Scenario
from kvgui.domain.stores import Index, KeyValue, Latent
from kvgui.domain.units import GIB
from kvgui.domain.weights import Role, Weight
from kvgui.domain.workload import Sequences, Workload
from kvgui.engines.registry import plan_for, with_settings
from kvgui.engines.speed.constants import Constants
from kvgui.engines.speed.timing import speed_of
from kvgui.planning.estimate import Estimate
from kvgui.planning.measured_speed import with_measured_speed
from kvgui.profiles.files import load_profile, save_profile
from tests.scenarios import estimate, scenario, scenarios

GB = 10**9
CARD = Gpu("Round", 80 * GIB, "sm90", bandwidth_gb_s=1000)
FULL = KeyValue(8, 128, 128)  # 4,096 B a token in 16 bits


def weight(role, gigabytes):
    return Weight(role, gigabytes * GB // 2, gigabytes * GB)


DENSE = Layer((FULL,), (weight(Role.MLP, 1),))
WITH_EXPERTS = Layer((FULL,), (weight(Role.MLP, 1), weight(Role.EXPERTS, 4)))


def toy(layers=(DENSE,) * 10, tokens=1000, batch=1, response=None, engine="formula", cards=None, **settings):
    """A gigabyte for each layer and for the output; the embedding and the tower are not read."""
    outer = weight(Role.EMBEDDING, 1), weight(Role.OUTPUT, 1), weight(Role.VISION, 1)
    model = Model(name="Toy", weights=outer, hidden_size=4096, query_heads=32, experts=8, active_experts=2)
    built = Scenario(
        engine=engine,
        model=model.with_layers(layers),
        hardware=Hardware(cards or (Cards(CARD),), Host(128 * GIB, bandwidth_gb_s=50)),
        workload=Workload((Sequences(tokens, batch),), response),
    )
    return with_settings(built, **settings)


def work(built):
    return plan_for(built).decode_work(built.workload)[1]


def test_the_ceiling_is_bandwidth_over_what_is_read():
    speed = Estimate(toy(batch=2)).speed
    assert speed.is_ceiling
    assert speed.tokens_per_s == pytest.approx(1000 * GB / (11 * GB + 2 * 10 * 1000 * 4096))
    assert speed.total_tokens_per_s == pytest.approx(2 * speed.tokens_per_s)


@pytest.mark.parametrize(
    ("layers", "size_bytes"),
    [
        ([Layer((replace(FULL, window=512),))], 512 * 4096),
        ([Layer((FULL,)), Layer(shares_cache=True)], 2 * 10_000 * 4096),
        ([Layer((Latent(512, 64),))], 10_000 * 576 * 2),
        ([Layer((Latent(512, 64), Index(128)))], 2048 * 576 * 2 + 10_000 * 128 * 2),
    ],
)
def test_the_cache_that_is_read(layers, size_bytes):
    assert work(toy(layers, tokens=10_000)).cache.amount == size_bytes


def test_the_cache_is_read_at_the_middle_of_the_response():
    assert work(toy(response=400)).cache.amount == 10 * 800 * 4096


@pytest.mark.parametrize(("batch", "share"), [(1, 0.25), (4, 1 - 0.75**3.249)])
def test_a_batch_wakes_more_experts(batch, share):
    assert work(toy([WITH_EXPERTS] * 10, batch=batch)).experts.amount == pytest.approx(40 * GB * share, 1e-4)


def test_constants_turn_nominal_times_into_a_speed():
    constants = Constants(weights_share=0.5, compute_share=1e9, attention_share=1e9, layer_us=100)
    speed = speed_of(work(toy()), replace(constants, spread=(0.5, 2)))
    rate = 1000 / (22 + 0.04096 + 1)  # milliseconds of weights, cache and layers
    assert (speed.low, speed.tokens_per_s, speed.high) == pytest.approx((rate / 2, rate, 2 * rate))


def test_experts_in_ram_are_read_at_its_bandwidth():
    step = work(toy([WITH_EXPERTS] * 10, engine="llama.cpp", n_cpu_moe=3))
    assert (step.ram.seconds, step.experts.seconds) == pytest.approx((3 / 50, 7 / 1000))
    assert step.handovers == 3


def test_unlike_cards_take_turns_or_wait_for_the_slowest():
    cards = Cards(CARD), Cards(replace(CARD, name="Slow", bandwidth_gb_s=500))
    assert work(toy(engine="llama.cpp", cards=cards)).weights.seconds == pytest.approx(6 / 1000 + 5 / 500)
    assert work(toy(engine="vllm", cards=cards)).weights.seconds == pytest.approx(5.5 / 500)


@pytest.mark.parametrize(
    ("settings", "gigabytes", "sequences"),
    [({}, 5.5, 2), ({"pipeline_parallel_size": 2}, 11, 2), ({"data_parallel_size": 2}, 11, 2)],
)
def test_two_gpus_share_four_sequences(settings, gigabytes, sequences):
    step = work(toy(batch=4, engine="vllm", cards=(Cards(CARD, 2),), **settings))
    assert (step.weights.amount, step.cache.amount) == (gigabytes * GB, sequences * 10 * 1000 * 4096)


def test_users_who_do_not_fit_wait():
    crowded = estimate(batch=200, engine="vllm")
    assert 1 < crowded.speed.running == crowded.max_sequences < 200
    assert (
        crowded.speed.tokens_per_s == estimate(batch=crowded.max_sequences, engine="vllm").speed.tokens_per_s
    )


def test_what_was_never_measured_gets_the_ceiling_or_nothing():
    assert Estimate(
        toy(engine="llama.cpp", cards=(Cards(replace(CARD, architecture="xe")),))
    ).speed.is_ceiling
    assert Estimate(toy(engine="transformers")).speed.is_ceiling
    assert Estimate(toy(engine="vllm", cpu_offload_gb=2)).speed.is_ceiling
    assert Estimate(toy(engine="vllm", draft_tokens=2, draft_by_ngram=True)).speed is None
    assert Estimate(toy(cards=(Cards(Gpu("Unknown", 80 * GIB)),))).speed is None


def test_a_measured_speed_rescales_the_rest_and_is_saved(tmp_path):
    measured = with_measured_speed(toy(), 40)
    save_profile(tmp_path / "a.kvprofile", Profile(measured))
    longer = replace(load_profile(tmp_path / "a.kvprofile").scenario, workload=Workload.uniform(100_000, 1))
    speed = Estimate(longer).speed
    assert speed.is_rescaled
    assert speed.tokens_per_s == pytest.approx(40 * 11.04096 / 15.096)
    assert sum(step.seconds for step in speed.steps) == pytest.approx(1 / speed.tokens_per_s)


def test_a_measured_speed_holds_only_for_its_engine_model_and_cards():
    measured = with_measured_speed(toy(), 40)
    for other in (
        replace(measured, engine="vllm"),
        measured.with_count(2),
        measured.with_model(scenario().model),
    ):
        assert not Estimate(other).speed.is_rescaled
        assert any("is not used" in remark for remark in Estimate(other).remarks)


@pytest.mark.parametrize("tokens_per_s", [0, -1, float("nan"), 50_000])
def test_an_impossible_measurement_is_refused(tokens_per_s):
    with pytest.raises(InputError):
        with_measured_speed(toy(), tokens_per_s)


@given(scenarios())
def test_the_steps_add_up_and_show_their_working(built):
    if speed := Estimate(built).speed:
        assert 0 < speed.low <= speed.tokens_per_s <= speed.high
        assert sum(step.seconds for step in speed.steps) == pytest.approx(1 / speed.tokens_per_s)
        assert all(step.working() for step in speed.steps)
