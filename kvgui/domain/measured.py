"""Figures from a start-up log, which stand in for estimates while what they were measured on is unchanged."""

from typing import Annotated

from msgspec import Meta

from kvgui.domain.base import Frozen
from kvgui.domain.hardware import MAX_GPUS
from kvgui.domain.weights import Amount


class MeasuredCard(Frozen, frozen=True):
    weights_bytes: Amount | None = None
    overhead_bytes: Amount | None = None


class Measured(Frozen, frozen=True):
    cards: Annotated[tuple[MeasuredCard, ...], Meta(min_length=1, max_length=MAX_GPUS)]
