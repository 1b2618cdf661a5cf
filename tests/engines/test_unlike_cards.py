import pytest

from kvgui.api import InputError, estimate
from kvgui.domain.units import MIB

LARGE, SMALL = 24_126 * MIB, 11_906 * MIB


@pytest.mark.parametrize("engine", ["formula", "vllm"])
def test_equal_shares_go_by_the_smallest(engine):
    mixed = estimate("llama-3.1-8b", engine=engine, gpu=["3090", "3060"])
    alike = estimate("llama-3.1-8b", engine=engine, gpu="3060", gpus=2)
    assert (mixed.devices, mixed.unverified) == (alike.devices, alike.unverified)


def test_transformers_moves_what_a_small_card_cannot_hold_to_the_next():
    small, large = estimate("qwen3-14b", engine="transformers", gpu=["3060", "3090"]).devices
    assert (small.budget_bytes, large.budget_bytes) == (SMALL, LARGE)
    assert small.weights_bytes < SMALL < large.weights_bytes < LARGE


@pytest.mark.parametrize(
    "options", [{"gpu": []}, {"gpu": ["3090", "m4"]}, {"gpu": ["3090", "3060"], "gpus": 3}, {"gpu": [3090]}]
)
def test_machines_that_cannot_be_are_refused(options):
    with pytest.raises(InputError):
        estimate(**options)


def test_a_name_of_two_sizes_is_marked():
    assert any("RTX 4060 Ti 8GB" in doubt for doubt in estimate(gpu="4060 ti").unverified)
