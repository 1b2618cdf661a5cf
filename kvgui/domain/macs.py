"""A Mac is a chip and an amount of memory, of which Metal lets the GPU use a share."""

from fractions import Fraction

from kvgui.domain.hardware import Gpu
from kvgui.domain.units import GIB, MIB

APPLE = "apple"
# Metal's recommended working set on macOS 26, from each size of RAM in GiB upwards.
_SHARES = {
    0: Fraction(2, 3),
    16: Fraction("0.74"),
    32: Fraction("0.78"),
    64: Fraction("0.81"),
    128: Fraction("0.84"),
}
_SIZES_READ_GIB = (8, 16, 24, 32, 36, 48, 64, 128)  # public logs confirm the share at these


def mac(chip: str, ram_gib: int) -> Gpu:
    """`chip` is as the system names it: `Apple M4 Pro`."""
    share = max(share for least_gib, share in _SHARES.items() if least_gib <= ram_gib)
    usable_bytes = round(ram_gib * GIB * share / MIB) * MIB
    return Gpu(f"{chip} {ram_gib}GB", usable_bytes, APPLE, ram_gib * GIB, ram_gib not in _SIZES_READ_GIB)


def chip_of(gpu: Gpu) -> str:
    return gpu.name.removesuffix(f" {(gpu.unified_ram_bytes or 0) // GIB}GB")
