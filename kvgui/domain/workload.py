"""The sequences that are in memory at once."""

from typing import Annotated, Self

from msgspec import Meta
from msgspec.structs import replace

from kvgui.domain.base import Frozen
from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS, Quantity, declare
from kvgui.domain.units import ceil_div

MAX_LENGTHS = 64


class Sequences(Frozen, frozen=True):
    tokens: Annotated[
        int,
        declare(
            "Context",
            "Tokens in each sequence, prompt and response together; 128k is 131,072.",
            between=(1, MAX_TOKENS),
            quantity=Quantity.TOKENS,
        ),
    ] = 4096
    count: Annotated[
        int, declare("Batch", "Sequences held in memory at the same time.", between=(1, MAX_SEQUENCES))
    ] = 1


class Workload(Frozen, frozen=True):
    lengths: Annotated[tuple[Sequences, ...], Meta(min_length=1, max_length=MAX_LENGTHS)] = (Sequences(),)
    response_tokens: (
        Annotated[
            int,
            declare(
                "Response",
                "How many of the context’s tokens are generated. Speed is the mean over them.",
                between=(1, MAX_TOKENS),
                quantity=Quantity.TOKENS,
            ),
        ]
        | None
    ) = None
    prefix_tokens: Annotated[
        int,
        declare(
            "Shared prefix",
            "How many of the context’s tokens all sequences begin with, such as a system prompt.",
            between=(0, MAX_TOKENS),
            quantity=Quantity.TOKENS,
        ),
    ] = 0

    @classmethod
    def uniform(cls, context: int, batch: int) -> Self:
        return cls((Sequences(context, batch),))

    @property
    def context(self) -> int:
        """The longest sequence."""
        return max([group.tokens for group in self.lengths])

    @property
    def batch(self) -> int:
        return sum([group.count for group in self.lengths])

    @property
    def tokens(self) -> int:
        return sum([group.tokens * group.count for group in self.lengths])

    def prefix_in(self, tokens: int) -> int:
        """What a sequence of `tokens` can share. The last token of its prompt is always its own."""
        return max(0, min(self.prefix_tokens, tokens - (self.response_tokens or 0) - 1))

    def with_context(self, context: int) -> "Workload":
        """Every length stretched in proportion, so that the longest is `context`."""
        longest = self.context
        groups = [Sequences(ceil_div(group.tokens * context, longest), group.count) for group in self.lengths]
        return replace(self, lengths=tuple(groups))

    def halfway(self) -> "Workload":
        """The sequences as they are in the middle of their responses."""
        response = self.response_tokens or 0
        return Workload(
            tuple(
                Sequences(each.tokens - min(response, each.tokens) // 2, each.count) for each in self.lengths
            ),
            prefix_tokens=self.prefix_in(self.context),
        )

    def with_batch(self, batch: int) -> "Workload":
        """The same mix of lengths in `batch` sequences; rounding favours the long ones."""
        groups, seen, placed, total = [], 0, 0, self.batch
        for group in sorted(self.lengths, key=lambda group: -group.tokens):
            seen += group.count
            if count := ceil_div(seen * batch, total) - placed:
                groups.append(Sequences(group.tokens, count))
                placed += count
        return replace(self, lengths=tuple(groups))
