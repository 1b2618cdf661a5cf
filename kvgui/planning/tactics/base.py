"""The tactics of a plain engine: one computer, whole layers on each GPU, and a 16-bit cache."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec.structs import replace

from kvgui.domain.hardware import Gpu, Hardware
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.engines.vllm.quirks import Generation
from kvgui.planning.trial import Layout, Remedy, Trial

NODE_GPUS = 8
CLUSTER_GPUS = 128
_BLACKWELLS = (Generation.BLACKWELL, Generation.BLACKWELL_RTX)
_FP8_GENERATIONS = (Generation.ADA, Generation.HOPPER, *_BLACKWELLS)
_FP8_RADEONS = ("gfx942", "gfx950", "gfx1201")


class Tactics:
    most_gpus: ClassVar[int] = 16
    tunings: ClassVar[tuple[Remedy, ...]] = ()  # settings that were left larger than the workload needs
    searches: ClassVar[tuple[Remedy, ...]] = ()  # remedies that find their own size

    def cache_precisions(self, gpu: Gpu) -> Sequence[str]:
        """Those worth suggesting on this card, widest first."""
        return ["fp16"]

    def weight_precisions(self, gpu: Gpu) -> Sequence[str]:
        four_bits = ["nvfp4"] * (Generation.of(gpu.architecture) in _BLACKWELLS)
        return ["fp16", "fp8" if _runs_fp8(gpu) else "int8", *four_bits, "int4"]

    def with_cache(self, scenario: Scenario, precision: str) -> Scenario:
        return replace(scenario, cache_precision=precision)

    def layouts(self, scenario: Scenario, model: Model, most_gpus: int) -> Iterator[Layout]:
        """Smallest first."""
        return (Layout(stages=count) for count in range(1, most_gpus + 1))

    def laid_out(self, scenario: Scenario, layout: Layout) -> Scenario:
        return replace(scenario, hardware=replace(scenario.hardware, count=layout.count), measured=None)

    def layout_name(self, layout: Layout) -> str:
        """Empty where the number of GPUs says it all."""
        return ""

    def for_batch(self, trial: Trial) -> Scenario | None:
        """With the engine's limit on running requests set to what the workload needs, if that differs."""
        return None

    def unfitted(self, scenario: Scenario) -> tuple[Scenario, dict[str, object]]:
        """The scenario without what suits one machine only, and by name whether each such thing was set."""
        hardware = scenario.hardware
        found: dict[str, object] = {
            "typed VRAM": hardware.card_bytes != hardware.gpu.memory_bytes,
            "cache-only budget": hardware.cache_budget_bytes,
            "log’s measurements": scenario.measured,
        }
        bare = Hardware(hardware.gpu, host_ram_bytes=hardware.host_ram_bytes)
        return replace(scenario, hardware=bare, measured=None), found


def stores_fp8(gpu: Gpu) -> bool:
    """Ampere cannot compute in FP8, but can keep a cache in it."""
    return _runs_fp8(gpu) or Generation.of(gpu.architecture) is Generation.AMPERE


def can_offload(hardware: Hardware) -> bool:
    return not (hardware.gpu.unified_ram_bytes or hardware.cache_budget_bytes)


def _runs_fp8(gpu: Gpu) -> bool:
    return Generation.of(gpu.architecture) in _FP8_GENERATIONS or gpu.architecture in _FP8_RADEONS
