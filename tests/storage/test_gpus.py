import pytest

from kvgui.domain.base import InputError
from kvgui.domain.units import MIB
from kvgui.storage.gpus import find_gpu, other_sizes


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("rtx 5060", "RTX 5060"),
        ("4070 ti super", "RTX 4070 Ti SUPER"),
        ("rtx4070ti", "RTX 4070 Ti"),
        ("4090 24 GB", "RTX 4090"),
        ("9070", "AMD Radeon RX 9070"),
        ("h100", "H100 80GB HBM3"),
        ("h100 sxm", "H100 80GB HBM3"),
        ("rtx 6000", "RTX 6000 Ada"),
        ("NVIDIA A100-SXM4-40GB", "A100 40GB"),
        ("Tesla V100-PCIE-16GB", "Tesla V100 16GB"),
        ("NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada"),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTX PRO 6000 Blackwell Server"),
        ("NVIDIA GB10", "GB10"),
        ("m2", "Apple M2 8GB"),
        ("m4 max 36gb", "Apple M4 Max 36GB"),
    ],
)
def test_a_name_means_the_plainest_card_with_its_words(typed, meant):
    assert find_gpu(typed).short_name == meant


@pytest.mark.parametrize("typed", ["", "nvidia", "rtx 4090 48gb", "m4 pro 16gb", "4090 ti"])
def test_a_card_that_is_not_listed_is_refused(typed):
    with pytest.raises(InputError):
        find_gpu(typed)


def test_a_name_that_leaves_the_size_open():
    assert [gpu.short_name for gpu in other_sizes("4060 ti")] == ["RTX 4060 Ti 8GB"]
    assert not other_sizes("h100") + other_sizes("4060 ti 16gb") + other_sizes("4090")


@pytest.mark.parametrize(
    ("name", "logged_mb"), [("m4 32gb", 26800.60), ("m4 pro 48gb", 40200.90), ("m1 max", 55662.79)]
)
def test_a_macs_working_set_is_what_metal_logs(name, logged_mb):
    assert find_gpu(name).memory_bytes == pytest.approx(logged_mb * 10**6, abs=MIB)
