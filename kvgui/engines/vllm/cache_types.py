"""The values of --kv-cache-dtype."""

from msgspec import Struct

from kvgui.domain.precision import Format
from kvgui.domain.units import ceil_div


class CacheType(Struct, frozen=True):
    label: str
    key_bits: float
    value_bits: float
    scale_bytes: int = 0  # for each head and token
    common: bool = False  # measured on every kind of layer, not only on plain attention
    plain_boundary_layers: int = 0  # at each end of the model
    block_tokens: int | None = None

    def head_bytes(self, key_dim: int, value_dim: int) -> int:
        return ceil_div(int(key_dim * self.key_bits + value_dim * self.value_bits), 8) + self.scale_bytes

    @property
    def format(self) -> Format:
        """Its cost per element in a head of the usual width."""
        return (
            Format(self.label, 256, self.head_bytes(128, 128))
            if self.key_bits % 8 or self.scale_bytes
            else Format(self.label, 1, int(self.key_bits) // 8)
        )


def _turboquant(key_bits: int, value_bits: int) -> CacheType:
    scale_bytes = 4 if key_bits == 8 else 6
    return CacheType(f"TurboQuant K{key_bits} V{value_bits}", key_bits, value_bits, scale_bytes, False, 2, 32)


CACHE_TYPES = {
    "fp16": CacheType("FP16", 16, 16, common=True),
    "bf16": CacheType("BF16", 16, 16, common=True),
    "fp8": CacheType("FP8", 8, 8, common=True),
    "fp8_e5m2": CacheType("FP8 E5M2", 8, 8),
    "fp8_ds_mla": CacheType("FP8 for sparse MLA", 8, 8, common=True),
    "fp8_per_token_head": CacheType("FP8, scaled per head", 8, 8, 8),
    "int8_per_token_head": CacheType("INT8, scaled per head", 8, 8, 8),
    "int4_per_token_head": CacheType("INT4, scaled per head", 4, 4, 8),
    "nvfp4": CacheType("NVFP4", 4.5, 4.5),
    "turboquant_k8v4": _turboquant(8, 4),
    "turboquant_4bit_nc": _turboquant(4, 4),
    "turboquant_k3v4_nc": _turboquant(3, 4),
    "turboquant_3bit_nc": _turboquant(3, 3),
}
FLOAT32 = CacheType("FP32", 32, 32, common=True)  # only as the model's own precision
FP8_TYPES = ("fp8", "fp8_e5m2", "fp8_ds_mla")
