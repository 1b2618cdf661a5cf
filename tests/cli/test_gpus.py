import json
import random

import pytest

import kvgui
from kvgui.cli import estimate, gpus
from kvgui.domain.hardware import Gpu
from kvgui.engines.registry import ENGINES
from kvgui.storage.gpu_specs import specs_of
from kvgui.storage.gpus import find_gpu
from kvgui.storage.settings import remember_price

CARDS = ["h100", "l40s", "4090", "mi300x", "m2 ultra 192gb"]


def printed(capsysbinary, command, *words):
    assert command.run(["--json", *words]) == 0
    return json.loads(capsysbinary.readouterr().out)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("engine", ENGINES)
def test_a_rows_arguments_give_its_answer(capsysbinary, engine, seed):
    draw = random.Random(f"{engine} {seed}")
    rows = kvgui.gpus(
        draw.choice(["llama-3.1-8b", "llama-3.1-70b", "gpt-oss-120b", "deepseek-v3"]),
        engine=engine,
        gpu=CARDS,
        lengths=[draw.randint(100, 30_000)] * draw.choice([1, 16, 300]),
        least_speed=draw.choice([None, 30]),
        price=draw.choice([None, 1.25]),
        host_ram=2**37,
        flags="--cpu-offload-gb 4" if engine == "vllm" else (),
    )
    assert len(rows) == len(CARDS)
    for row in (row.as_dict() for row in rows if row.fits):
        answer = printed(capsysbinary, estimate, *row["arguments"])
        keys = ("gpus", "verdict", "fits", "cost")
        assert [answer.get(key) for key in keys] == [row[key] for key in keys]
        if row["speed"]:
            assert answer["speed"]["tokens_per_s"] == pytest.approx(row["speed"]["tokens_per_s"], abs=0.05)


def test_cost_follows_from_the_price():
    answer = kvgui.estimate("llama-3.1-70b", engine="vllm", gpu="h100", gpus=4, batch=8, price=2).as_dict()
    assert answer["cost"]["per_month"] == 5840  # 4 × 2 × 730
    millions_an_hour = answer["speed"]["total_tokens_per_s"] * 3600 / 1e6
    assert answer["cost"]["per_million_tokens"] == pytest.approx(8 / millions_an_hour, rel=1e-3)


def test_only_the_users_own_prices_are_used(capsysbinary):
    remember_price("NVIDIA H200", 3)
    rows = printed(capsysbinary, gpus, "llama-3.1-8b", "--market", "data-centre")
    assert {row["market"] for row in rows} == {"data centre"}
    assert [(row["gpu"], row["cost"]["per_month"]) for row in rows if row["cost"]] == [("NVIDIA H200", 2190)]


@pytest.mark.parametrize("options", [{"market": "shop"}, {"least_speed": -1}, {"price": "free"}, {"vram": 1}])
def test_bad_options_are_refused(options):
    with pytest.raises(kvgui.InputError, match=next(iter(options)).replace("_", "-")):
        kvgui.gpus(**options)


@pytest.mark.parametrize("layout", ["copies=2", "wide=2", "stages=0"])
def test_a_layout_that_the_engine_lacks_is_refused(layout):
    with pytest.raises(kvgui.InputError, match="--layout"):
        kvgui.estimate(engine="llama.cpp", layout=layout)


def test_specs_are_found_by_name_or_chip_unless_typed():
    assert specs_of(Gpu("NVIDIA H200", 2**30)).bandwidth_gb_s == 4800
    assert [specs_of(find_gpu(f"m4 max {size}gb")).bandwidth_gb_s for size in (36, 128)] == [410, 546]
    assert specs_of(Gpu("Mine", 2**30)) is None
    assert specs_of(Gpu("Mine", 2**30, bandwidth_gb_s=700)).bandwidth_gb_s == 700


@pytest.mark.parametrize(
    ("name", "bus_bits", "gigabits_per_s"),
    [
        ("rtx 2080", 256, 14),
        ("rtx 4070 super", 192, 21),
        ("rtx 4080 laptop", 192, 18),
        ("rtx a5000", 384, 16),
    ],
)
def test_cards_beyond_the_shortlist_have_a_bandwidth(name, bus_bits, gigabits_per_s):
    assert specs_of(find_gpu(name)).bandwidth_gb_s == bus_bits * gigabits_per_s / 8
