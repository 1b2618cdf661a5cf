import pytest

from kvgui.domain.shape import custom_model
from kvgui.domain.stores import KV_PARTS
from kvgui.domain.units import GIB
from kvgui.domain.usage import Verdict
from kvgui.domain.workload import Sequences, Workload
from kvgui.engines.formula.settings import FormulaSettings
from tests.scenarios import estimate

ELEMENTS = 2 * 32 * 32 * 128 * 4096  # Llama 2 7B at 4,096 tokens


@pytest.mark.parametrize(
    ("precision", "expected_bytes"),
    [
        ("auto", 2_147_483_648),
        ("fp32", ELEMENTS * 4),
        ("fp8", ELEMENTS),
        ("int8", ELEMENTS),
        ("q8_0", ELEMENTS * 34 // 32),
        ("q4_0", ELEMENTS * 18 // 32),
        ("nvfp4", ELEMENTS * 9 // 16),
    ],
)
def test_precision_counts_scale_factors(precision, expected_bytes):
    assert estimate(cache_precision=precision).kv_bytes == expected_bytes


def test_different_lengths_add_up():
    workload = Workload((Sequences(1000, 1), Sequences(3000, 1), Sequences(48, 2)))
    assert estimate(workload=workload).kv_bytes == 2 * GIB


def test_llama_3_70b_fits_32_sequences_in_40_gib():
    assert estimate("llama-3-70b", budget=40 * GIB).max_sequences == 32
    assert not estimate("llama-3-70b", batch=33, budget=40 * GIB).usage.fits


@pytest.mark.parametrize(("gpus", "heads"), [(2, [4] * 2), (3, [3, 3, 2]), (8, [1] * 8), (16, [1] * 16)])
def test_heads_are_divided_then_replicated(gpus, heads):
    devices = estimate(custom_model(1, 8, 128), context=1, gpus=gpus).usage.devices
    assert [device.bytes_of(KV_PARTS) // 512 for device in devices for _ in range(device.count)] == heads


def test_a_latent_cache_is_whole_on_every_card():
    assert estimate("deepseek-v3", gpus=8).kv_bytes == 8 * 61 * 576 * 2 * 4096


def test_a_model_that_only_just_fits_on_paper_does_not_read_fits():
    on_paper_bytes = 6_738_415_616 * 2 + 2 * GIB
    assert estimate(vram=on_paper_bytes + GIB // 10).usage.verdict is Verdict.DOES_NOT_FIT
    assert estimate(vram=on_paper_bytes + 2 * GIB).usage.verdict is Verdict.TIGHT
    assert (
        estimate(vram=on_paper_bytes + GIB // 2, settings=FormulaSettings(reserve_bytes=0)).usage.verdict
        is Verdict.FITS
    )


def test_a_typed_size_replaces_the_weights_exactly():
    assert estimate("qwen3-30b-a3b", weights_bytes=12_345_678_901).model.weights_bytes == 12_345_678_901


def test_quantizing_leaves_embeddings_in_16_bits():
    unquantized = 2 * 32000 * 4096 + 65 * 4096
    assert estimate(weight_precision="fp8").model.weights_bytes == 6_738_415_616 + unquantized


def test_the_working_shows_every_factor():
    assert estimate(batch=4).usage.tightest.terms[-1].working() == (
        "32 layers × 2 (K and V) × 32 KV heads × 128 wide × 2 B (FP16) × 4,096 tokens × 4 sequences"
    )
