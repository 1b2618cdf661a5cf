"""How near each back end comes to the hardware's nominal rates. `tools/speed/fit.py` writes the file."""

from functools import cache

import msgspec
from msgspec import Struct

from kvgui.domain.hardware import Gpu
from kvgui.storage.bundled import RESOURCES

FILE = RESOURCES / "speed.json"


class Constants(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The defaults lose nothing, and so give the ceiling."""

    # Shares of the nominal rate that are reached.
    weights_share: float = 1
    experts_share: float = 1
    cache_share: float = 1
    ram_share: float = 1
    compute_share: float = 1
    attention_share: float = 1
    prefill_share: float = 1
    link_share: float = 1
    idle_rows: float = 0  # kernels unpack weights and work in whole tiles, as if for so many more tokens
    # Fixed times.
    layer_us: float = 0
    expert_layer_us: float = 0
    expert_us: float = 0  # for each expert that a token chooses, in each layer
    recurrent_layer_us: float = 0
    handover_us: float = 0  # to the CPU and back, for a layer whose experts are in RAM
    exchange_us: float = 0  # for each layer and each doubling of the GPUs that share it
    sequence_us: float = 0  # sampling and scheduling
    # Factors on the speed, between which 80% of measurements lie.
    spread: tuple[float, float] = (1, 1)
    rescaled_spread: tuple[float, float] = (0.7, 1.1)  # a judgement, for a ceiling that was rescaled


CEILING = Constants()


def maker_of(gpu: Gpu) -> str:
    """Whose kernels run on it. Nothing was fitted for any other."""
    makers = {"sm": "nvidia", "gfx": "amd", "apple": "apple"}
    return next((maker for start, maker in makers.items() if gpu.architecture.startswith(start)), "")


@cache
def fitted() -> dict[str, Constants]:
    """By back end, such as "vllm nvidia"."""
    return msgspec.json.decode(FILE.read_bytes(), type=dict[str, Constants])
