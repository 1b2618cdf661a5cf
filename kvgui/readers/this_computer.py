"""This computer's RAM and GPUs, as its system reports them."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import ASSUMED_HOST_BYTES, CPU, Gpu, Hardware
from kvgui.domain.units import GIB, MIB
from kvgui.storage.gpus import catalogue

TIME_LIMIT_SECONDS = 5
CUDA_KEEPS_BYTES = 460 * MIB  # what nvidia-smi typically counts and CUDA does not
LEAST_CARD_BYTES = 3 * GIB  # less is an integrated GPU's corner of the RAM
_DISPLAY_ADAPTERS = r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}"
_SYSFS_SIZES = {
    "device/mem_info_vram_total": "AMD GPU",
    "device/tile0/physical_vram_size_bytes": "Intel GPU",
    "lmem_total_bytes": "Intel GPU",
}


class Card(NamedTuple):
    name: str
    total_bytes: int | None  # None: it has no memory of its own


def probe() -> Hardware:
    """May take seconds, while a sleeping GPU wakes."""
    ram_bytes = _ram_bytes()
    if sys.platform == "darwin":
        chip = _output("sysctl", "-n", "machdep.cpu.brand_string")
        return Hardware.of(apple_gpu(chip, ram_bytes, _output("sysctl", "-n", "iogpu.wired_limit_mb")))
    listing = _output("nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits")
    cards = nvidia_cards(listing) or _registry_cards() or sysfs_cards(Path("/sys/class/drm"))
    return hardware_of(cards, ram_bytes)


def hardware_of(cards: list[Card], ram_bytes: int) -> Hardware:
    """Of unlike cards, those with the most memory."""
    gpus = [_gpu(card, ram_bytes) for card in cards if (card.total_bytes or ram_bytes) >= LEAST_CARD_BYTES]
    best = max(gpus, key=lambda gpu: gpu.memory_bytes, default=cpu_only(ram_bytes))
    return Hardware.of(best, max(1, gpus.count(best)), ram_bytes)


def cpu_only(ram_bytes: int) -> Gpu:
    return Gpu("CPU only (no GPU found)", ram_bytes, CPU, ram_bytes)


def with_ram(hardware: Hardware, ram_bytes: int | None) -> Hardware:
    if hardware.gpu.architecture == CPU:
        hardware = hardware.with_gpu(cpu_only(ram_bytes or ASSUMED_HOST_BYTES))
    return replace(hardware, host=replace(hardware.host, ram_bytes=ram_bytes))


def nvidia_cards(listing: str) -> list[Card]:
    rows = re.findall(r"(?m)^(.{1,100}), *(?:([0-9]{1,9})|\[N/A\])\s*$", listing)
    return [Card(name.strip(), int(mib) * MIB if mib else None) for name, mib in rows]


def sysfs_cards(drm: Path) -> list[Card]:
    cards = []
    for folder in sorted(drm.glob("card*")):
        for file, maker in _SYSFS_SIZES.items():
            with suppress(OSError, ValueError):
                size_bytes, label = int((folder / file).read_text(), 0), folder / "device/product_name"
                name = label.read_text().strip()[:100] if label.exists() else ""
                cards += [Card(name or maker, size_bytes)] if size_bytes else []
    return cards


def apple_gpu(chip: str, ram_bytes: int, wired_limit_mib: str) -> Gpu:
    """Metal's working set: as the user set it, as read on this model, or else the least seen at this size."""
    if not chip.startswith("Apple"):
        return cpu_only(ram_bytes)
    name = f"{chip.strip()} {round(ram_bytes / GIB)}GB"
    if wired_limit_mib.strip().isdecimal() and (limit_bytes := int(wired_limit_mib) * MIB):
        return Gpu(name, min(limit_bytes, ram_bytes), "apple", ram_bytes)
    least_bytes = ram_bytes * 3 // 4 if ram_bytes > 32 * GIB else ram_bytes * 2 // 3
    known = (gpu for gpu in catalogue() if gpu.name == name)
    return next(known, Gpu(name, least_bytes, "apple", ram_bytes, derived=True))


def _gpu(card: Card, ram_bytes: int) -> Gpu:
    """Cards of one name come in several sizes, so the catalogue's entry has to match in both."""
    total_bytes = card.total_bytes or ram_bytes
    for gpu in catalogue():
        if _model_words(gpu.name) == _model_words(card.name) and 0.9 < gpu.memory_bytes / total_bytes < 1.03:
            return gpu
    if card.total_bytes is None:
        return Gpu(card.name, ram_bytes, unified_ram_bytes=ram_bytes, derived=True)
    kept_bytes = CUDA_KEEPS_BYTES if "NVIDIA" in card.name else 0
    return Gpu(card.name, total_bytes - kept_bytes, derived=True)


def _model_words(name: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"\((r|tm)\)|\b\d+gb\b|graphics", "", name.lower()))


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
