import sys

import pytest

from kvgui.domain.base import InputError
from kvgui.domain.units import GIB, MIB
from kvgui.readers import this_computer
from kvgui.readers.this_computer import CPU, Card, apple_gpu, hardware_of, nvidia_cards, sysfs_cards
from kvgui.storage.gpus import find_gpu


@pytest.mark.parametrize(
    ("listing", "name", "count"),
    [
        ("NVIDIA GeForce RTX 4060 Laptop GPU, 8188\r\n", "4060 laptop", 1),
        ("NVIDIA GeForce RTX 3060, 12288\n", "3060 12gb", 1),
        ("NVIDIA GeForce RTX 3070, 8192\n" + "NVIDIA GeForce RTX 3090, 24576\n" * 2, "3070", 3),
        ("NVIDIA GeForce RTX 4060 Ti, 8188\n", "4060 ti 8gb", 1),
        ("NVIDIA GB10, [N/A]\n", "gb10", 1),
    ],
)
def test_nvidia_cards_are_found_in_the_catalogue(listing, name, count):
    hardware = hardware_of(nvidia_cards(listing), 120 * GIB)
    assert (hardware.gpu, hardware.count, hardware.host.ram_bytes) == (find_gpu(name), count, 120 * GIB)


def test_a_known_name_in_another_size_keeps_its_own_size():
    gpu = hardware_of(nvidia_cards("NVIDIA GeForce RTX 3060, 8188"), 32 * GIB).gpu
    assert (gpu.memory_bytes, gpu.derived) == ((8188 - 460) * MIB, True)


def test_a_name_as_windows_spells_it():
    assert hardware_of([Card("Intel(R) Arc(TM) B580 Graphics", 12 * GIB)], 32 * GIB).gpu == find_gpu("b580")


def test_sysfs_passes_over_an_integrated_gpu(tmp_path):
    for card, size_bytes in (("card0", 512 * MIB), ("card1", 16 * GIB)):
        (tmp_path / card / "device").mkdir(parents=True)
        (tmp_path / card / "device/mem_info_vram_total").write_text(f"{size_bytes}\n")
    hardware = hardware_of(sysfs_cards(tmp_path), 32 * GIB)
    assert (hardware.label, hardware.card_bytes) == ("AMD GPU", 16 * GIB)


def test_strix_halo_has_its_gtt(tmp_path):
    (folder := tmp_path / "card1/device").mkdir(parents=True)
    for name, text in {
        "device": "0x1586",
        "mem_info_vram_total": GIB,
        "mem_info_gtt_total": 100 * GIB,
    }.items():
        (folder / name).write_text(f"{text}\n")
    gpu = hardware_of(sysfs_cards(tmp_path), 126 * GIB).gpu
    assert (gpu.memory_bytes, gpu.unified_ram_bytes, gpu.architecture) == (100 * GIB, 126 * GIB, "gfx1151")


def test_under_mig_the_largest_slice_counts():
    listing = "NVIDIA A100-SXM4-40GB, [Insufficient Permissions]\n"
    devices = (
        "GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-1)\n  MIG 1g.5gb  Device 0: \n  MIG 3g.20gb Device 1: \n"
    )
    hardware = hardware_of(nvidia_cards(listing, devices), 64 * GIB)
    assert (hardware.label, hardware.gpu.architecture) == ("A100-SXM4-40GB MIG 3g.20gb", "sm80")
    assert 19 * GIB < hardware.card_bytes < 20 * GIB
    with pytest.raises(InputError, match="type its VRAM"):
        nvidia_cards(listing)


def test_metals_working_set():
    assert apple_gpu("Apple M3 Pro\n", 36 * GIB, "0\n") == find_gpu("m3 pro")
    assert apple_gpu("Apple M2\n", 24 * GIB, "").memory_bytes == 18_186 * MIB  # 74%
    assert apple_gpu("Apple M2 Max\n", 96 * GIB, "0").memory_bytes == 79_626 * MIB  # 81%
    assert apple_gpu("Apple M2\n", 24 * GIB, "20480\n").memory_bytes == 20 * GIB
    assert apple_gpu("Intel(R) Core(TM) i7", 16 * GIB, "").architecture == CPU


def test_no_card_means_the_cpu():
    hardware = hardware_of(nvidia_cards("No devices were found\n"), 16 * GIB)
    assert (hardware.gpu.architecture, hardware.host_bytes) == (CPU, 16 * GIB)


def test_a_program_that_hangs_is_given_up(monkeypatch):
    monkeypatch.setattr(this_computer, "TIME_LIMIT_SECONDS", 0.05)
    with pytest.raises(InputError, match="did not answer"):
        this_computer._output(sys.executable, "-c", "import time; time.sleep(9)")
