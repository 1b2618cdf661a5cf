"""Real traffic: a mix of request classes, or the lengths from a trace."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from kvgui.domain.base import Frozen
from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS, Quantity, declare
from kvgui.domain.model import Name

MAX_REQUESTS = 1_000_000
MAX_CLASSES = 32

Lengths = Annotated[
    tuple[Annotated[int, Meta(ge=1, le=MAX_TOKENS)], ...], Meta(min_length=1, max_length=MAX_REQUESTS)
]


class Request(Frozen, frozen=True, gc=False):
    prompt_tokens: int
    response_tokens: int
    prefix_id: int = 0  # requests with the same one begin alike
    prefix_tokens: int = 0
    arrival_step: int = 0


class RequestClass(Frozen, frozen=True):
    share: Annotated[
        int, declare("Share", "How common such requests are, beside the others.", between=(1, 10_000))
    ] = 1
    prompt_tokens: Annotated[
        int,
        declare(
            "Prompt",
            "Tokens in the prompt, its shared prefix included.",
            between=(1, MAX_TOKENS),
            quantity=Quantity.TOKENS,
        ),
    ] = 1024
    response_tokens: Annotated[
        int, declare("Response", "Tokens generated.", between=(1, MAX_TOKENS), quantity=Quantity.TOKENS)
    ] = 256
    prefix_tokens: Annotated[
        int,
        declare(
            "Shared prefix",
            "Tokens at the start that all requests of this class have in common.",
            between=(0, MAX_TOKENS),
            quantity=Quantity.TOKENS,
        ),
    ] = 0


class Omission(StrEnum):
    """Why a row of a trace's file is not a request."""

    TITLE = "title"
    HEADER = "header"
    COMMENT = "comment"
    SUMMARY = "summary"
    FAILED = "failed"


class LeftOut(Frozen, frozen=True):
    reason: Omission
    rows: Annotated[int, Meta(ge=1)]
    first_line: Annotated[int, Meta(ge=1)] | None = None


class Trace(Frozen, frozen=True):
    """The lengths themselves, so that a profile does not depend on the file."""

    name: Name
    prompt_tokens: Lengths
    response_tokens: Lengths
    left_out: Annotated[tuple[LeftOut, ...], Meta(max_length=len(Omission))] = ()

    def __post_init__(self) -> None:
        if len(self.prompt_tokens) != len(self.response_tokens):
            raise ValueError("prompt_tokens and response_tokens differ in length")


class Traffic(Frozen, frozen=True):
    users: (
        Annotated[
            int,
            declare(
                "Busy users",
                "Each sends a new request the moment that the last is answered.",
                between=(1, MAX_SEQUENCES),
                unset="as many as can run",
            ),
        ]
        | None
    ) = None
    request_count: Annotated[
        int, declare("Requests", "How many requests of the mix to replay.", between=(1, MAX_REQUESTS))
    ] = 2000
    classes: Annotated[tuple[RequestClass, ...], Meta(min_length=1, max_length=MAX_CLASSES)] = (
        RequestClass(7, 512, 256, 256),
        RequestClass(3, 3072, 512),
    )
    trace: Trace | None = None  # where there is one, it replaces the mix

    @property
    def longest_tokens(self) -> int:
        if self.trace:
            return max(map(sum, zip(self.trace.prompt_tokens, self.trace.response_tokens, strict=True)))
        return max(kind.prompt_tokens + kind.response_tokens for kind in self.classes)

    def requests(self) -> list[Request]:
        if self.trace:
            return list(map(Request, self.trace.prompt_tokens, self.trace.response_tokens))
        kinds = [
            Request(
                kind.prompt_tokens, kind.response_tokens, index, min(kind.prefix_tokens, kind.prompt_tokens)
            )
            for index, kind in enumerate(self.classes)
        ]
        return [kinds[index] for index in self._draws()]

    def _draws(self) -> Iterator[int]:
        """In a random order, as real requests come, but the same one every time."""
        from random import Random  # costs the command line a few milliseconds

        shares = [kind.share for kind in self.classes]
        yield from Random(0).choices(range(len(shares)), shares, k=self.request_count)
