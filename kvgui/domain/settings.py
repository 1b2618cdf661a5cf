"""What the settings of every engine have in common."""

from enum import StrEnum
from typing import Annotated, ClassVar, Self

from msgspec import Meta

from kvgui.domain.base import Frozen
from kvgui.domain.inputs import MAX_BYTES, Quantity, declare, input_of
from kvgui.domain.model import Model

Release = Annotated[str, Meta(pattern=r"\A[0-9A-Za-z.-]{0,40}\Z")]
UnmodelledFlags = Annotated[
    str,
    declare(
        "Not modelled",
        "Pasted flags that may change memory in ways that kvgui does not follow. Clear them to drop them.",
        unset="none",
    ),
]
KeptFlags = Annotated[
    str,
    declare(
        "Other flags",
        "Pasted flags that move no memory, such as the tool-call parser; the command carries them on.",
        unset="none",
    ),
]
Reserve = Annotated[
    int,
    declare(
        "Runtime reserve",
        "Memory on each card for activations, workspaces and the driver.",
        between=(0, MAX_BYTES),
        quantity=Quantity.BYTES,
        unset="about 1.5 GiB",
    ),
]
RESERVE = input_of("reserve_bytes", Reserve | None, None)


class Topic(StrEnum):
    """What a long list of settings is grouped by, in the order of the form."""

    MEMORY = "Memory"
    REQUESTS = "Requests"
    PARALLEL = "Several GPUs"
    CACHE = "Cache layout"
    MODEL = "Loading the model"
    DRAFTS = "Drafts and adapters"
    KERNELS = "Kernels and scheduling"
    OTHER = "Other"


class Settings(Frozen, frozen=True, kw_only=True):
    """An engine declares its own in a subclass, each at that engine's default."""

    engine: ClassVar[str]
    topics: ClassVar[dict[Topic, tuple[str, ...]]] = {}  # the settings under each; the rest are Other
    release: Release = ""  # a subclass makes its newest the default

    def for_model(self, model: Model) -> Self:
        """Without whatever was set for something that `model` does not have."""
        return self

    def for_count(self, gpus: int) -> Self:
        """Without whatever was set for another number of GPUs."""
        return self
