"""A row of `kvgui models --json`, and of `kvgui.models`."""

from msgspec import Struct

from kvgui.domain.usage import Verdict


class ModelRow(Struct, frozen=True, kw_only=True):
    model: str
    source: str  # its repository, or its path on this computer
    variants: list[str]  # the other repositories that the row stands for
    kept_by: str | None  # the program that has it on this computer
    parameters: int
    weight_type: str
    weights_bytes: int
    verdict: Verdict
    in_ram: str | None
    max_context: int
    tokens_per_s: float | None  # for one user
    tokens_per_s_range: tuple[float, float] | None
    speed_is_ceiling: bool
    unverified: list[str]
    arguments: list[str]  # those of `kvgui estimate` that give this row's answer
