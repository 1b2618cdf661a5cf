"""How fast tokens are generated, with the arithmetic behind the figure."""

from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, Struct

from kvgui.domain.base import Frozen
from kvgui.domain.inputs import declare
from kvgui.domain.model import Name

MAX_FACTOR = 100


class Step(Struct, frozen=True):
    """A part of the time between two of one user's tokens."""

    label: str
    seconds: float
    working: Callable[[], str]  # formatted only when someone looks


class Speed(Struct, frozen=True):
    tokens_per_s: float  # for one running user; the steps add up to its inverse
    low: float  # a ceiling has no range, so both ends equal it
    high: float
    total_tokens_per_s: float
    is_ceiling: bool = False  # what the memory's bandwidth allows, which no engine reaches
    is_rescaled: bool = False  # by a speed that the user measured
    steps: tuple[Step, ...] = ()
    running: int = 1  # users served at once; the rest of the batch waits


class MeasuredSpeed(Frozen, frozen=True):
    """It holds for one engine, model and set of cards, whatever the workload, precisions and settings."""

    tokens_per_s: Annotated[
        float,
        declare(
            "Measured speed",
            "Tokens a second that one user got with this very set-up; it rescales the other speeds.",
            between=(0.01, 100_000),
        ),
    ]
    factor: Annotated[float, Meta(ge=1 / MAX_FACTOR, le=MAX_FACTOR)]  # measured ÷ predicted
    engine: Name
    model: Name
    cards: Annotated[str, Meta(max_length=3000)]
