"""What a model's name turned out to stand for."""

from msgspec import Struct

from kvgui.domain.model import Model
from kvgui.domain.quantization import PUBLISHED


class Named(Struct, frozen=True):
    model: Model
    weight_precision: str = PUBLISHED
    assumption: str = ""  # about the weights, where the name does not settle them

    @property
    def borrowed(self) -> bool:
        return bool(self.model.borrowed_from)
