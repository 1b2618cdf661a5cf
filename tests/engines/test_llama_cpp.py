import pytest

from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.quantization import requantized
from kvgui.domain.stores import KV_PARTS, Part
from kvgui.domain.units import GIB, MIB
from kvgui.domain.usage import Verdict
from kvgui.domain.workload import Sequences, Workload
from kvgui.engines.llama_cpp.cells import Cells
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from tests.reference.llama_cpp.compare import answer, figures, from_config, from_gguf, heads
from tests.reference.records import model_of, records
from tests.scenarios import estimate

CASES = records("llama_cpp/cases.jsonl")
STARTED = [case for case in CASES if "expect" in case]
PLACED = [case for case in CASES if "by_device" in case]


def local(*args, gpu="rtx 4090", gpus=1, weights="Q4_K_M", cache="auto", kind=LlamaCppSettings, **settings):
    fields = {"engine": kind.engine, "weight_precision": weights, "cache_precision": cache}
    return estimate(*args, gpu=gpu, gpus=gpus, settings=kind(**settings), **fields)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_cache_is_what_llama_server_allocates(case):
    for model in filter(None, (from_gguf(case), from_config(case))):
        got, expected = figures(case, model)
        assert got == expected
        assert not answer(case, model).unverified


def test_the_output_buffer():
    logged = [case for case in STARTED if "output_bytes" in case["expect"]]
    assert logged
    for case in logged:
        host = answer(case, from_gguf(case)).usage.devices[-1]
        (term,) = (term for term in host.terms if term.label == "Output buffer")
        assert term.size_bytes == case["expect"]["output_bytes"]


@pytest.mark.parametrize("case", PLACED, ids=lambda case: case["id"])
def test_placement(case):
    devices = answer(case, from_gguf(case)).usage.devices
    for gpu in (0, 1):
        for kind, parts in (("model", {Part.WEIGHTS}), ("kv", KV_PARTS), ("state", {Part.STATE})):
            expected_bytes = case["by_device"].get(kind, {}).get(f"device{gpu}", 0)
            alignment_bytes = 4096 if kind == "model" else 0  # between tensors
            assert devices[gpu].bytes_of(parts) == pytest.approx(expected_bytes, abs=alignment_bytes, rel=0)


def test_a_files_weights_are_exact_and_a_configs_are_close():
    for case in {case["model"]: case for case in STARTED}.values():
        size_bytes, mix, config = (
            case["expect"]["weights_bytes"],
            heads()[case["model"]][2],
            from_config(case),
        )
        assert from_gguf(case).weights_bytes == size_bytes
        # These heads were quantized from 16 bits, but published files keep their MXFP4 experts.
        if mix in MIXES and config and config.quantization != "MXFP4":
            assert requantized(config, mix).weights_bytes == pytest.approx(size_bytes, rel=0.04)


def test_the_compute_buffer_is_mostly_within_its_range():
    within = []
    for case in (case for case in STARTED if case not in PLACED):
        got = answer(case, from_gguf(case))
        term = got.plan.compute.term(
            Cells.of(got.workload, got.scenario.settings_of(LlamaCppSettings)), False, True
        )
        within.append(
            -term.below_bytes <= case["expect"]["compute_bytes"] - term.size_bytes <= term.above_bytes
        )
    assert sum(within) >= 0.95 * len(within)


@pytest.mark.parametrize("log", records("llama_cpp/startups.jsonl"), ids=lambda log: log["model"])
def test_logs_from_real_cards(log):
    got = answer(log, model_of(log))
    assert (got.kv_bytes / MIB, got.state_bytes / MIB) == pytest.approx(
        (log["kv_mib"], log["state_mib"]), abs=0.01
    )
    (term,) = (term for term in got.usage.devices[0].terms if term.label == "Compute buffer")
    assert -term.below_bytes <= log["compute_mib"] * MIB - term.size_bytes <= term.above_bytes


def test_a_unified_cache_holds_the_sum_of_the_lengths_and_slots_hold_the_longest():
    workload = Workload((Sequences(3840, 1), Sequences(128, 2)))
    sizes = [
        estimate(
            workload=workload, engine="llama.cpp", settings=LlamaCppSettings(kv_unified=unified)
        ).kv_bytes
        for unified in (True, False)
    ]
    assert sizes == [2 * GIB, 3 * 3840 * 512 * 1024]


def test_unified_memory_is_one_device():
    (device,) = local("llama-3.1-8b", gpu="m3 pro", n_gpu_layers=10).usage.devices
    assert device.bytes_of(KV_PARTS) == GIB // 2


def test_the_host_has_a_verdict_of_its_own():
    usage = local("qwen3-235b-a22b", n_cpu_moe=94).usage
    assert [device.verdict for device in usage.devices] == [Verdict.FITS, Verdict.DOES_NOT_FIT]
    assert not usage.fits


@pytest.mark.parametrize(
    ("usual", "unusual"),
    [
        ({"model_type": "llama4_text", "attention_chunk_size": 8192}, {"attention_chunk_size": 4096}),
        ({"model_type": "gemma3n_text", "num_kv_shared_layers": 10}, {"num_kv_shared_layers": 5}),
        ({"model_type": "gemma3_text"}, {"sliding_window_pattern": 4}),
    ],
)
def test_a_config_that_llama_cpp_would_lay_out_otherwise_is_doubted(usual, unusual):
    """Its source fixes chunks of 8,192 tokens, 20 layers with a cache, and a period of 6."""
    config = {"num_hidden_layers": 30, "intermediate_size": 8192, **usual}
    assert not local(model_of({"config": config})).unverified
    assert "open the GGUF" in local(model_of({"config": config | unusual})).unverified[0]
