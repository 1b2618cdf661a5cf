"""Element formats, with the scale factors that block formats carry."""

from kvgui.domain.base import Frozen
from kvgui.domain.units import ceil_div, significant

AUTO = "auto"


class Format(Frozen, frozen=True):
    label: str
    block_elements: int
    block_bytes: int

    @property
    def bits(self) -> float:
        return 8 * self.block_bytes / self.block_elements

    @property
    def working(self) -> str:
        """The cost of one element, as a factor in shown arithmetic."""
        if self.block_elements == 1:
            return f"{self.block_bytes} B ({self.label})"
        return f"{self.block_bytes}/{self.block_elements} B ({self.label})"

    @property
    def title(self) -> str:
        return f"{self.label} ({significant(self.bits)} bits)" if self.block_elements > 1 else self.label

    def size_bytes(self, elements: int) -> int:
        return ceil_div(elements, self.block_elements) * self.block_bytes


FORMATS = {
    "fp32": Format("FP32", 1, 4),
    "fp16": Format("FP16", 1, 2),
    "bf16": Format("BF16", 1, 2),
    "fp8": Format("FP8", 1, 1),
    "int8": Format("INT8", 1, 1),
    "q8_0": Format("q8_0", 32, 34),
    "q5_1": Format("q5_1", 32, 24),
    "q5_0": Format("q5_0", 32, 22),
    "q4_1": Format("q4_1", 32, 20),
    "q4_0": Format("q4_0", 32, 18),
    "iq4_nl": Format("iq4_nl", 32, 18),
    "nvfp4": Format("NVFP4", 16, 9),
    "mxfp4": Format("MXFP4", 32, 17),
}
