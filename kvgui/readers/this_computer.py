"""This computer's RAM and GPUs, as its system reports them."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import ASSUMED_HOST_BYTES, CPU, Gpu, Hardware, grouped
from kvgui.domain.macs import APPLE, mac
from kvgui.domain.units import GIB, MIB
from kvgui.storage.gpus import gpus_named

TIME_LIMIT_SECONDS = 5
CUDA_KEEPS_BYTES = 460 * MIB  # what nvidia-smi typically counts and CUDA does not
LEAST_CARD_BYTES = 3 * GIB  # less is an integrated GPU's corner of the RAM
_DISPLAY_ADAPTERS = r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}"
_MIG_USABLE_PERCENT = 96  # of the size in a profile's name, rounded down from NVIDIA's listings
_STRIX_HALO_DEVICE, _STRIX_HALO = "0x1586", "AMD Strix Halo"
_SYSFS_SIZES = {
    "device/mem_info_vram_total": "AMD GPU",
    "device/tile0/physical_vram_size_bytes": "Intel GPU",
    "lmem_total_bytes": "Intel GPU",
}


class Card(NamedTuple):
    name: str
    total_bytes: int | None  # None: it has no memory of its own
    shares_ram: bool = False  # `total_bytes` is the part of the RAM that it may use
    slice_name: str = ""  # a MIG profile, such as 3g.40gb


def probe() -> Hardware:
    """May take seconds, while a sleeping GPU wakes."""
    ram_bytes = _ram_bytes()
    if sys.platform == "darwin":
        chip = _output("sysctl", "-n", "machdep.cpu.brand_string")
        return Hardware.of(apple_gpu(chip, ram_bytes, _output("sysctl", "-n", "iogpu.wired_limit_mb")))
    listing = _output("nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits")
    nvidia = nvidia_cards(listing, _output("nvidia-smi", "-L") if listing else "")
    return hardware_of(nvidia or _registry_cards() or sysfs_cards(Path("/sys/class/drm")), ram_bytes)


def hardware_of(cards: list[Card], ram_bytes: int) -> Hardware:
    """All the cards in their order. A GPU in the processor counts only where there is no other."""
    gpus = [_gpu(card, ram_bytes) for card in cards if (card.total_bytes or ram_bytes) >= LEAST_CARD_BYTES]
    gpus = [gpu for gpu in gpus if not gpu.unified_ram_bytes] or gpus[:1] or [cpu_only(ram_bytes)]
    return Hardware.of(gpus[0], ram_bytes=ram_bytes).with_cards(grouped(gpus))


def cpu_only(ram_bytes: int) -> Gpu:
    return Gpu("CPU only", ram_bytes, CPU, ram_bytes)


def without_gpu(hardware: Hardware) -> Hardware:
    return Hardware.of(
        cpu_only(hardware.host_bytes), ram_bytes=hardware.host.ram_bytes or hardware.gpu.unified_ram_bytes
    ).with_host_bandwidth(hardware.host.bandwidth_gb_s)


def with_ram(hardware: Hardware, ram_bytes: int | None) -> Hardware:
    if hardware.gpu.architecture == CPU:
        hardware = hardware.with_gpu(cpu_only(ram_bytes or ASSUMED_HOST_BYTES))
    return replace(hardware, host=replace(hardware.host, ram_bytes=ram_bytes))


def nvidia_cards(listing: str, devices: str = "") -> list[Card]:
    """From nvidia-smi's names and totals, and its list of `devices`. A program can use one MIG slice only."""
    if slices := list(_mig_slices(devices)):
        return [max(slices, key=lambda card: card.total_bytes or 0)]
    if "[Insufficient Permissions]" in listing:
        raise InputError("nvidia-smi may not read this GPU’s memory; choose the GPU and type its VRAM.")
    rows = re.findall(r"(?m)^(.{1,100}), *(?:([0-9]{1,9})|\[N/A\])\s*$", listing)
    return [Card(name.strip(), int(mib) * MIB if mib else None) for name, mib in rows]


def _mig_slices(devices: str) -> Iterator[Card]:
    parent = ""
    for line in devices.splitlines():
        if gpu := re.match(r"GPU \d+: (.{1,100}?) \(UUID", line):
            parent = gpu[1]
        elif found := re.match(r"\s*MIG +((?:\dc\.)?\dg\.([0-9]{1,4})gb)", line):
            yield Card(parent, int(found[2]) * GIB * _MIG_USABLE_PERCENT // 100, slice_name=found[1])


def sysfs_cards(drm: Path) -> list[Card]:
    cards = []
    for folder in sorted(drm.glob("card*")):
        for file, maker in _SYSFS_SIZES.items():
            with suppress(OSError, ValueError):
                size_bytes = int((folder / file).read_text(), 0)
                if _attribute(folder, "device") == _STRIX_HALO_DEVICE:
                    cards.append(_strix_halo(size_bytes, int(_attribute(folder, "mem_info_gtt_total"))))
                elif size_bytes:
                    cards.append(Card(_attribute(folder, "product_name") or maker, size_bytes))
    return cards


def _attribute(folder: Path, name: str) -> str:
    file = folder / "device" / name
    return file.read_text().strip()[:100] if file.exists() else ""


def _strix_halo(vram_bytes: int, gtt_bytes: int) -> Card:
    """It uses the larger of what the firmware set aside and the GTT, which is a part of the system's RAM."""
    return Card(_STRIX_HALO, max(vram_bytes, gtt_bytes), shares_ram=gtt_bytes > vram_bytes)


def apple_gpu(chip: str, ram_bytes: int, wired_limit_mib: str) -> Gpu:
    """Metal's working set: as the user set it, or else by the rule."""
    if not chip.startswith("Apple"):
        return cpu_only(ram_bytes)
    gpu = mac(chip.strip(), round(ram_bytes / GIB))
    if wired_limit_mib.strip().isdecimal() and (limit_bytes := int(wired_limit_mib) * MIB):
        return Gpu(gpu.name, min(limit_bytes, ram_bytes), APPLE, ram_bytes)
    return gpu


def _gpu(card: Card, ram_bytes: int) -> Gpu:
    """Cards of one name come in several sizes, so the catalogue's entry has to match in both."""
    total_bytes, named = card.total_bytes or ram_bytes, gpus_named(card.name)
    architecture = named[0].architecture if named else ""
    if card.slice_name:
        return Gpu(f"{card.name} MIG {card.slice_name}", total_bytes, architecture, derived=True)
    if card.shares_ram:
        return Gpu(card.name, min(total_bytes, ram_bytes), architecture, ram_bytes)
    for gpu in named:
        if 0.9 < gpu.memory_bytes / total_bytes < 1.03:
            return gpu
    if card.total_bytes is None:
        return Gpu(card.name, ram_bytes, architecture, ram_bytes, derived=True)
    kept_bytes = CUDA_KEEPS_BYTES if "NVIDIA" in card.name else 0
    return Gpu(card.name, total_bytes - kept_bytes, architecture, derived=True)


def _output(*command: str) -> str:
    """Empty where the program is missing or fails. One that hangs says nothing of whether there is a GPU."""
    import subprocess

    try:
        return subprocess.run(
            command,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            check=True,
        ).stdout
    except subprocess.TimeoutExpired as error:
        raise InputError(f"{command[0]} did not answer in time; choose the GPU from the list.") from error
    except (OSError, subprocess.CalledProcessError):
        return ""


def _ram_bytes() -> int:
    if sys.platform == "win32":
        import ctypes

        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its own size, then the physical memory
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[1])
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _registry_cards() -> list[Card]:
    cards: list[Card] = []
    if sys.platform == "win32":
        import winreg

        for index in range(16):
            path = rf"{_DISPLAY_ADAPTERS}\{index:04}"
            with (
                suppress(OSError, TypeError, ValueError),
                winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key,
            ):
                name = winreg.QueryValueEx(key, "DriverDesc")[0]
                if size_bytes := int(winreg.QueryValueEx(key, "HardwareInformation.qwMemorySize")[0]):
                    cards.append(Card(name, size_bytes))
    return cards
