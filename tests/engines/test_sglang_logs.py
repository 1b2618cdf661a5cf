"""SGLang's log, and the estimate of free memory that it replaces."""

import msgspec
import pytest
from msgspec.structs import replace

from kvgui.api.options import Options
from kvgui.api.scenario import profile_from
from kvgui.domain.base import InputError
from kvgui.domain.hardware import Hardware
from kvgui.domain.units import GIB
from kvgui.engines.registry import plan_for, switch_engine, with_settings
from kvgui.engines.sglang.free_memory import Fit
from kvgui.engines.sglang.log import Readings
from kvgui.planning import calibration
from kvgui.planning.logs import parse_log
from kvgui.storage.bundled import RESOURCES
from kvgui.storage.defaults import default_scenario
from kvgui.storage.gpus import find_gpu
from kvgui.storage.presets import preset
from tests.reference.records import records
from tools.sglang import fit_free_memory

ARGUMENTS = {
    "model_path": "/home/ann/Qwen3-8B",
    "api_key": "sk-secret",
    "tp_size": 1,
    "moe_dense_tp_size": None,
    "mem_fraction_static": 0.85,
    "context_length": None,
    "disable_radix_cache": False,
}


def load(before, after, rank=""):
    prefix = f"[2026-11-23 06:54:39{rank}]"
    return (
        f"{prefix} Load weight begin. avail mem={before:.2f} GB\n"
        f"{prefix} Load weight end. type=Any, avail mem={after:.2f} GB, mem usage={before - after:.2f} GB.\n"
    )


def as_dataclass(arguments):
    return (
        "server_args=ServerArgs("
        + ", ".join(f"{name}={value!r}" for name, value in arguments.items())
        + ")\n"
    )


def as_dictionary(arguments):
    return f"server_args={arguments}\n"


def qwen_on(card, count=1):
    scenario = default_scenario().with_model(preset("qwen3-8b"))
    return replace(scenario, hardware=Hardware.of(find_gpu(card), count))


def tokens(scenario):
    facts = plan_for(scenario).facts(scenario.workload)
    return next(fact.value for fact in facts if fact.key == "max_total_num_tokens")


@pytest.mark.parametrize("printed", [as_dataclass, as_dictionary])
def test_only_settings_that_move_memory_are_kept(printed):
    log = parse_log(printed(ARGUMENTS) + load(22, 7))
    assert (log.flags, log.model_names) == (("--mem-fraction-static=0.85",), ("Qwen3-8B",))
    assert "secret" not in repr(log)
    assert "/home" not in repr(log)


def test_older_arguments_come_back_as_they_were_asked_for():
    older = {"tp_size": 8, "dp_size": 8, "enable_dp_attention": True, "chunked_prefill_size": 1024}
    log = parse_log(as_dataclass(older | {"cuda_graph_max_bs": 64}) + load(78, 40))
    assert set(log.flags) == {
        "--tp-size=8",
        "--attn-dp-size=8",
        "--chunked-prefill-size=8192",
        "--cuda-graph-max-bs-decode=64",
    }


def test_the_least_reading_of_a_stage_counts_and_a_draft_is_loaded_on_top():
    text = (
        load(78, 60, " PP0 TP0")
        + load(77, 61, " PP0 TP1")
        + load(78, 50, " PP1 TP0")
        + load(50, 48, " PP1 TP0")
    )
    assert parse_log(text).stages == (Readings(77 * GIB, 60 * GIB), Readings(78 * GIB, 48 * GIB))


def test_a_second_start_is_no_draft():
    assert parse_log(load(78, 60) + load(77, 62)).stages == (Readings(77 * GIB, 62 * GIB),)


def test_a_failed_start_is_told():
    log = parse_log(load(22, 1) + "RuntimeError: Not enough memory. Please try to increase it")
    assert log.failure == "no memory was left for the cache"


def test_the_readings_give_the_logged_pool():
    """A public log has 24,094 tokens for these figures, whose rounding is worth 60."""
    log = parse_log(load(21.87, 6.59) + "max_total_num_tokens=24094, chunked")
    asked = with_settings(switch_engine(qwen_on("L4"), "sglang"), mem_fraction_static=0.85)
    scenario = calibration.with_log(asked, log)
    assert tokens(scenario) == pytest.approx(24_094, abs=60)
    gaps = {gap.label: gap for gap in calibration.gaps(scenario, log)}
    assert gaps["Weights"].agrees
    assert gaps["Cache in tokens"].cause == "Follows from the free memory."


def test_an_excerpt_holds_for_the_flags_given_with_it(tmp_path):
    (path := tmp_path / "server.log").write_text(load(78, 70))
    flags = ("--mem-fraction-static", "0.5")
    profile, _ = profile_from(Options(model="qwen3-8b", gpu=("H100 80GB",), gpus=2, log=path, flags=flags))
    assert tokens(profile.scenario) == (70 - 39) * GIB // (36 * 4 * 2 * 128 * 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (load(139, 124), "too much for the H100"),
        (load(22, 7), "too little for the H100"),
        (load(78, 74), "do not suit"),
        (load(78, 63, " TP1"), "do not suit"),
    ],
)
def test_readings_of_another_machine_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        calibration.with_log(qwen_on("H100 80GB"), parse_log(text))


def test_a_log_of_only_the_first_stage_is_refused():
    scenario = with_settings(switch_engine(qwen_on("H100 80GB", 2), "sglang"), pp_size=2)
    with pytest.raises(InputError, match="1 of 2 pipeline stages"):
        calibration.with_log(scenario, parse_log(load(78, 70, " PP0")))


def test_the_bundled_fit_is_that_of_the_records():
    logs = records("sglang/startups.jsonl")
    fit = fit_free_memory.fitted(fit_free_memory.machines(logs), fit_free_memory.loads(logs))
    assert msgspec.json.decode((RESOURCES / "sglang_free_memory.json").read_bytes(), type=Fit) == fit


def test_replicas_that_each_load_a_draft_are_not_taken_for_a_restart():
    steps = (
        "begin. avail mem=78.00 GB",
        "end. avail mem=62.00 GB, mem usage=16.00 GB.",
        "begin. avail mem=62.00 GB",
        "end. avail mem=60.00 GB, mem usage=2.00 GB.",
    )
    lines = [f"[12:00:00 DP{replica} TP0] Load weight {step}" for step in steps for replica in (0, 1)]

    log = parse_log("\n".join(lines))

    assert log.stages == (Readings(78 * GIB, 60 * GIB),)
    assert (log.models_loaded, log.ranks) == (2, 1)
