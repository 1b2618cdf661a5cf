"""A predicted figure beside the logged one, with the likely cause of their difference."""

from msgspec import Struct

from kvgui.domain.units import MIB, Units
from kvgui.domain.usage import Term

AGREEMENT = 0.01
BYTES, TOKENS, TIMES = "bytes", "tokens", "times"
OTHER_CHECKPOINT = "Too far apart for one checkpoint: the model or its quantization is another."
_OTHER_LAYOUT = 1.6  # twice the GPUs all but halves what each holds
_ROUNDING = {BYTES: MIB // 50, TOKENS: 0, TIMES: 0.01}  # how coarsely logs print each


class Gap(Struct, frozen=True):
    device: str
    label: str
    predicted: float
    logged: float
    cause: str  # supposing that they differ
    unit: str = BYTES
    is_part: bool = False  # of the row above

    @property
    def agrees(self) -> bool:
        return abs(self.logged - self.predicted) <= max(AGREEMENT * abs(self.logged), _ROUNDING[self.unit])

    def cells(self, units: Units) -> tuple[str, str, str]:
        """Predicted, logged, and the gap between them."""

        def written(value: float, digits: int) -> str:
            if self.unit == BYTES:
                return units.size(round(value), digits).replace("-", "−")
            return f"{value:,.0f}" if self.unit == TOKENS else f"{value:,.2f}×"

        gap = self.logged - self.predicted
        shown = "–" if abs(gap) <= _ROUNDING[self.unit] else ("+" if gap > 0 else "") + written(gap, 3)
        return written(self.predicted, 4), written(self.logged, 4), shown.replace("-", "−")


def far_apart(predicted_bytes: int, logged_bytes: int) -> bool:
    return abs(logged_bytes - predicted_bytes) > logged_bytes // 5


def is_of_another_layout(one: float, other: float) -> bool:
    return max(one, other) > _OTHER_LAYOUT * min(one, other)


def keyed_bytes(terms: list[Term], *keys: str) -> int:
    return sum(term.size_bytes for term in terms if term.key in keys)
