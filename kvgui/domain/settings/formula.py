"""The formula's one setting."""

from typing import Annotated

from kvgui.domain.base import Frozen
from kvgui.domain.inputs import MAX_BYTES, Quantity, declare


class FormulaSettings(Frozen, frozen=True):
    reserve_bytes: (
        Annotated[
            int,
            declare(
                "Runtime reserve",
                "Memory on each card for activations, workspaces and the driver.",
                between=(0, MAX_BYTES),
                quantity=Quantity.BYTES,
                unset="about 1.5 GiB",
            ),
        ]
        | None
    ) = None
