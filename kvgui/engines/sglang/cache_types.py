"""The values of --kv-cache-dtype."""

from kvgui.domain.precision import FORMATS, Format

CACHE_TYPES = {
    "bf16": FORMATS["bf16"],
    "fp8": FORMATS["fp8"],  # SGLang's fp8_e4m3
    "fp8_e5m2": Format("FP8 E5M2", 1, 1),
    "mxfp8": Format("MXFP8", 32, 33),
    "nvfp4": FORMATS["nvfp4"],
    "fp4_mx_block16": Format("FP4 in blocks of 16", 16, 9),
}
FP8_TYPES = ("fp8", "fp8_e5m2")
FP4_TYPES = ("nvfp4", "fp4_mx_block16")
