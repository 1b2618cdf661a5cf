"""Generations of GPU, and the number formats that each can use."""

from enum import StrEnum

from kvgui.domain.hardware import Gpu

_FP8_RADEONS = ("gfx942", "gfx950", "gfx1200", "gfx1201")


class Generation(StrEnum):
    """NVIDIA's, by compute capability. An engine picks its kernels by these."""

    AMPERE = "sm8"
    ADA = "sm89"
    HOPPER = "sm9"
    BLACKWELL = "sm10"
    BLACKWELL_RTX = "sm12"
    OTHER = ""

    @classmethod
    def of(cls, architecture: str) -> "Generation":
        by_name = {known.value: known for known in cls}
        return by_name.get(architecture) or by_name.get(architecture[:-1], cls.OTHER)


def runs_fp4(gpu: Gpu) -> bool:
    return Generation.of(gpu.architecture) in (Generation.BLACKWELL, Generation.BLACKWELL_RTX)


def runs_fp8(gpu: Gpu) -> bool:
    ada_or_hopper = Generation.of(gpu.architecture) in (Generation.ADA, Generation.HOPPER)
    return ada_or_hopper or runs_fp4(gpu) or gpu.architecture in _FP8_RADEONS


def stores_fp8(gpu: Gpu) -> bool:
    """Ampere cannot compute in FP8, but can keep a cache in it."""
    return runs_fp8(gpu) or Generation.of(gpu.architecture) is Generation.AMPERE
