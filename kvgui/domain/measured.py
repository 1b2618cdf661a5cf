"""Figures from a start-up log, which stand in for estimates while what they were measured on is unchanged."""

from functools import lru_cache
from typing import Annotated
from zlib import crc32

from msgspec import Meta, json

from kvgui.domain.base import Frozen
from kvgui.domain.hardware import MAX_GPUS
from kvgui.domain.model import Model, Name
from kvgui.domain.weights import Amount


class Basis(Frozen, frozen=True):
    """What a measurement holds for: a checksum of each. The fields' names are shown to the user."""

    engine: int
    model: int
    card: int
    weights: int
    layout: int


class MeasuredCard(Frozen, frozen=True, omit_defaults=True):
    weights_bytes: Amount | None = None
    overhead_bytes: Amount | None = None
    estimated_overhead_bytes: Amount = 0  # at the log's settings, to tell how far later edits move it
    fit: int = 1  # which of kvgui's fits made that estimate


class Measured(Frozen, frozen=True, omit_defaults=True):
    source: Name  # such as "vLLM 0.19.0"
    basis: Basis
    cards: Annotated[tuple[MeasuredCard, ...], Meta(max_length=MAX_GPUS)]  # for vLLM, one for each stage
    host: MeasuredCard = MeasuredCard()
    confirmed_cache: Name = ""  # the cache type at which kvgui reproduced the log's concurrency

    def card(self, rank: int) -> MeasuredCard:
        return self.cards[rank] if rank < len(self.cards) else MeasuredCard()


def checksum(*values: object) -> int:
    """Unlike `hash`, the same in every run. Profiles hold these, so what goes into one must never change."""
    return crc32(json.encode(values, order="sorted"))


@lru_cache(maxsize=16)
def model_checksum(model: Model) -> int:
    """Of named figures, so that a field added to `Model` leaves saved measurements valid.

    A store goes in as a profile has it, without the fields that are at their defaults.
    """
    return checksum(
        (model.hidden_size, model.vocabulary, model.query_heads, model.mlp_width),
        (model.experts, model.active_experts, model.precision, model.quantization),
        {role.value: size_bytes for role, size_bytes in model.bytes_by_role.items()},
        [(layer.stores, layer.shares_cache) for layer in model.layers],
    )
