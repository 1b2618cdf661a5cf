"""A model's parameters, grouped by what they do and therefore by how they are split and quantized."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Annotated

from msgspec import Meta

from kvgui.domain.base import Frozen
from kvgui.domain.inputs import MAX_BYTES

Amount = Annotated[int, Meta(ge=0, le=MAX_BYTES)]


class Role(StrEnum):
    EMBEDDING = auto()
    LOOKUP = auto()  # further tables indexed by token or position
    OUTPUT = auto()
    QUERY = auto()  # projections with a slice for each query head
    KEY = auto()
    VALUE = auto()
    ATTENTION_OUT = auto()
    PROJECTION = auto()  # small matrices that every GPU holds whole: latent, index, gates
    RECURRENT = auto()
    MLP = auto()
    MLP_DOWN = auto()
    EXPERTS = auto()
    EXPERTS_DOWN = auto()
    ROUTER = auto()
    NORM = auto()  # norms, biases and other vectors
    VISION = auto()  # any encoder in front of the decoder: images, sound or text
    DRAFT = auto()  # multi-token-prediction layers
    SPARE = auto()  # stored but never loaded, such as a second copy of tied embeddings


EXPERT_ROLES = frozenset({Role.EXPERTS, Role.EXPERTS_DOWN})
IDLE_ROLES = frozenset({Role.DRAFT, Role.SPARE})  # on disk, but not loaded by default
KV_ROLES = frozenset({Role.KEY, Role.VALUE})
REPLICATED_ROLES = frozenset({Role.PROJECTION, Role.ROUTER, Role.NORM})
# The matrices that weight quantization acts on.
LINEAR_ROLES = (
    EXPERT_ROLES
    | KV_ROLES
    | {Role.QUERY, Role.ATTENTION_OUT, Role.PROJECTION, Role.RECURRENT, Role.MLP, Role.MLP_DOWN}
)


class Weight(Frozen, frozen=True, omit_defaults=True):
    role: Role
    parameters: Amount
    stored_bytes: Amount
    row_length: Amount = 0  # a block format must divide it; 0 where unknown


def merged(weights: Iterable[Weight]) -> tuple[Weight, ...]:
    """One entry for each role and row length."""
    sums: dict[tuple[Role, int], tuple[int, int]] = {}
    for weight in weights:
        parameters, stored_bytes = sums.get((weight.role, weight.row_length), (0, 0))
        sums[weight.role, weight.row_length] = (
            parameters + weight.parameters,
            stored_bytes + weight.stored_bytes,
        )
    return tuple(Weight(role, *amounts, row) for (role, row), amounts in sums.items() if any(amounts))


def scaled(weight: Weight, numerator: int, denominator: int) -> Weight:
    parameters = weight.parameters * numerator // denominator
    return Weight(weight.role, parameters, weight.stored_bytes * numerator // denominator, weight.row_length)
