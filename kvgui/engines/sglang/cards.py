"""What SGLang assumes from a card's size (arg_groups/memory_hook.py)."""

from msgspec import Struct

from kvgui.domain.hardware import Gpu
from kvgui.domain.units import MIB
from kvgui.engines.sglang.releases import Rule

# It goes by nvidia-smi's total, which is larger than the memory that a program can use.
_TOTALS_MIB = {
    "NVIDIA A100-SXM4-80GB": 81920,
    "NVIDIA B200": 183359,
    "NVIDIA GeForce RTX 5080": 16303,
    "NVIDIA GeForce RTX 5090": 32607,
    "NVIDIA H100 80GB HBM3": 81559,
    "NVIDIA H200": 143771,
    "NVIDIA L4": 23034,
}
_TYPICAL_GAP_MIB = 461


class CardDefaults(Struct, frozen=True):
    step_tokens: int
    graph_batch: int
    wide_graph_batch: int  # with four or more tensor-parallel GPUs


_DEFAULTS_UNDER_GIB = {
    20: CardDefaults(2048, 8, 8),
    60: CardDefaults(4096, 128, 160),
    160: CardDefaults(8192, 256, 512),
}
_EARLIER_DEFAULTS_UNDER_GIB = _DEFAULTS_UNDER_GIB | {
    35: CardDefaults(4096, 48, 160),
    60: CardDefaults(4096, 32, 160),
}
_LARGEST = CardDefaults(16384, 512, 512)


def total_mib(gpu: Gpu, card_bytes: int) -> int:
    """From the card itself: a size that the user typed is what is usable of it, unless it is larger."""
    if card_bytes <= gpu.memory_bytes and gpu.name in _TOTALS_MIB:
        return _TOTALS_MIB[gpu.name]
    return max(card_bytes, gpu.memory_bytes) // MIB + _TYPICAL_GAP_MIB


def card_defaults(mib: int, rules: frozenset[Rule]) -> CardDefaults:
    table = _DEFAULTS_UNDER_GIB if Rule.MIDDLE_CARDS_GRAPH_128 in rules else _EARLIER_DEFAULTS_UNDER_GIB
    return next((table[gib] for gib in sorted(table) if mib < gib * 1024), _LARGEST)
