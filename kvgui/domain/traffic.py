"""Real traffic: the workload's own requests, a mix of request classes, or the lengths from a trace."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from kvgui.domain.base import Frozen
from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS, Quantity, declare
from kvgui.domain.model import Name
from kvgui.domain.workload import Workload

MAX_REQUESTS = 1_000_000
MAX_CLASSES = 32
MAX_SHARE = 10_000
ASSUMED_RESPONSE_TOKENS = 256
_PLAIN_WORKLOAD = Workload()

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
        int, declare("Share", "How common such requests are, beside the others.", between=(1, MAX_SHARE))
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


# What every profile of format 1 holds unless its user changed it.
FORMAT_1_CLASSES = (RequestClass(7, 512, 256, 256), RequestClass(3, 3072, 512))


def classes_of(workload: Workload) -> tuple[RequestClass, ...]:
    """One for each length. Where no response is given, a usual one is taken out of the context."""
    classes = []
    for group in workload.lengths:
        response = workload.response_tokens or min(ASSUMED_RESPONSE_TOKENS, group.tokens // 2)
        prompt = max(1, group.tokens - response)
        prefix = min(workload.prefix_tokens, prompt)
        classes.append(RequestClass(group.count, prompt, max(1, group.tokens - prompt), prefix))
    return tuple(classes)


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
    classes: Annotated[tuple[RequestClass, ...], Meta(max_length=MAX_CLASSES)] = ()  # replace the workload
    trace: Trace | None = None  # where there is one, it replaces the mix

    @property
    def follows_workload(self) -> bool:
        return not self.classes and not self.trace

    @property
    def is_untouched(self) -> bool:
        return self in (Traffic(), Traffic(classes=FORMAT_1_CLASSES))

    def users_of(self, workload: Workload) -> int | None:
        """None for as many as can run."""
        return self.users or (workload.batch if self.follows_workload else None)

    def longest_tokens(self, workload: Workload) -> int:
        if self.trace:
            return max(map(sum, zip(self.trace.prompt_tokens, self.trace.response_tokens, strict=True)))
        return max(kind.prompt_tokens + kind.response_tokens for kind in self.classes or classes_of(workload))

    def requests(self, workload: Workload = _PLAIN_WORKLOAD) -> list[Request]:
        """Each class of a mix has a prefix of its own, while the workload has one for all its lengths."""
        if self.trace:
            return list(map(Request, self.trace.prompt_tokens, self.trace.response_tokens))
        classes = self.classes or classes_of(workload)
        kinds = [
            Request(
                kind.prompt_tokens,
                kind.response_tokens,
                prefix_id=index if self.classes else 0,
                prefix_tokens=min(kind.prefix_tokens, kind.prompt_tokens),
            )
            for index, kind in enumerate(classes)
        ]
        count = self.request_count if self.classes else max(self.request_count, workload.batch)
        return _drawn(kinds, [kind.share for kind in classes], count)

    def as_mix(self, workload: Workload) -> "Traffic":
        """The workload as classes, to be edited apart from it."""
        classes = [replace(kind, share=min(kind.share, MAX_SHARE)) for kind in classes_of(workload)]
        return replace(self, users=self.users_of(workload), classes=tuple(classes[:MAX_CLASSES]))


def _drawn(kinds: list[Request], shares: list[int], count: int) -> list[Request]:
    """In a random order, as real requests come, but the same one every time."""
    from random import Random  # costs the command line a few milliseconds

    return Random(0).choices(kinds, shares, k=count)
