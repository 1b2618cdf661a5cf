"""The places that a token passes through, one after another, and what it reads in each."""

from collections import Counter

from msgspec import Struct

from kvgui.domain.hardware import CPU, Gpu, Hardware
from kvgui.domain.model import Model
from kvgui.domain.precision import Format
from kvgui.domain.weights import EXPERT_ROLES, REPLICATED_ROLES
from kvgui.engines.speed.constants import maker_of
from kvgui.engines.speed.reads import CacheRead, cache_reads, is_read
from kvgui.storage.gpu_specs import specs_of

GIGA, TERA = 1e9, 1e12
PCIE_BYTES_PER_S = 25 * GIGA  # PCIe 4.0 x16 in one direction, in practice
_INFINITY_FABRIC_BYTES_PER_S = 448 * GIGA  # seven links of an Instinct MI300X, in one direction
_INSTINCTS = ("gfx942", "gfx950")
# Operations for each byte of bandwidth, where the catalogue has no figure: typical of those that it has.
_CARD_FLOPS_PER_BYTE, _APPLE_FLOPS_PER_BYTE, _CPU_FLOPS_PER_BYTE = 120, 35, 20


class Rates(Struct, frozen=True):
    """Nominal, of one device."""

    bytes_per_s: float
    flops: float  # in 16 bits
    weights_flops: float  # in the weights' own format
    link_bytes_per_s: float = PCIE_BYTES_PER_S
    is_ram: bool = False


class Stop(Struct, frozen=True):
    """What one device holds. GPUs that share layers work at the same time, so one stands for all."""

    rates: Rates
    dense_bytes: float  # the weights that every token reads
    experts_bytes: float = 0
    caches: tuple[CacheRead, ...] = ()


class Route(Struct, frozen=True, kw_only=True):
    stops: tuple[Stop, ...]
    back_end: str = ""  # names its constants; without any, the speed is a ceiling
    tensor_gpus: int = 1
    stages: int = 1  # each works on its own part of the batch
    replicas: int = 1  # groups of GPUs that attend to their own requests
    expert_replicas: int = 1  # how many of those share one set of experts
    handovers: int = 0  # layers on a GPU whose experts are in RAM
    is_server: bool = False  # it takes cache as sequences grow, and reads new prompts between steps


def ram_rates(hardware: Hardware) -> Rates:
    bytes_per_s = hardware.host_bandwidth_gb_s * GIGA
    if hardware.gpu.unified_ram_bytes and (specs := specs_of(hardware.gpu)):
        bytes_per_s = specs.bandwidth_gb_s * GIGA
    flops = bytes_per_s * _CPU_FLOPS_PER_BYTE
    return Rates(bytes_per_s, flops, flops, is_ram=True)


def card_rates(gpu: Gpu, hardware: Hardware, quantization: str = "") -> Rates | None:
    """None for a card whose bandwidth is unknown."""
    if gpu.architecture == CPU:
        return ram_rates(hardware)
    if (specs := specs_of(gpu)) is None:
        return None
    bytes_per_s = specs.bandwidth_gb_s * GIGA
    typical = _APPLE_FLOPS_PER_BYTE if maker_of(gpu) == "apple" else _CARD_FLOPS_PER_BYTE
    flops = (specs.bf16_tflops or 0) * TERA or bytes_per_s * typical
    narrow = {"FP8": specs.fp8_tflops, "FP4": specs.fp4_tflops}
    tflops = next((tflops for name, tflops in narrow.items() if name in quantization.upper()), None)
    link = specs.nvlink_gb_s * GIGA / 2 if specs.nvlink_gb_s else PCIE_BYTES_PER_S  # quoted for both ways
    if gpu.architecture in _INSTINCTS:
        link = _INFINITY_FABRIC_BYTES_PER_S
    return Rates(bytes_per_s, flops, tflops * TERA if tflops else flops, link)


def even_stop(
    model: Model,
    hardware: Hardware,
    cache: Format,
    tensor_gpus: int,
    *,
    attention_gpus: int | None = None,
    expert_gpus: int | None = None,
    context_gpus: int = 1,
) -> Stop | None:
    """The whole model, with an equal share of each layer on every GPU, so that the slowest sets the pace."""
    each = [card_rates(cards.gpu, hardware, model.quantization) for cards in hardware.cards]
    known = [rates for rates in each if rates]
    if len(known) < len(each):
        return None
    attention_gpus = attention_gpus or tensor_gpus
    dense_bytes = experts_bytes = 0.0
    for role, size_bytes in model.bytes_by_role.items():
        if role in EXPERT_ROLES:
            experts_bytes += size_bytes / (expert_gpus or tensor_gpus)
        elif is_read(role, model):
            dense_bytes += size_bytes if role in REPLICATED_ROLES else size_bytes / attention_gpus
    caches = cache_reads(model, Counter(model.layers), float(cache.bits) / 8, attention_gpus, context_gpus)
    return Stop(min(known, key=lambda rates: rates.bytes_per_s), dense_bytes, experts_bytes, caches)
