"""What GPUs cost at the user's own price, in whichever currency that is."""

from typing import Annotated

from msgspec import Struct

from kvgui.domain.inputs import MAX_PRICE, declare, input_of
from kvgui.domain.speed import Speed

HOURS_PER_MONTH = 730  # a twelfth of a year
SECONDS_PER_HOUR = 3600
MILLION = 1_000_000

PRICE = input_of(
    "price",
    Annotated[
        float,
        declare("Price", "What you pay for one GPU for an hour, in any currency.", between=(0, MAX_PRICE)),
    ],
    None,
)


class Cost(Struct, frozen=True):
    per_gpu_hour: float
    per_month: float
    per_million_tokens: float | None  # generated ones, with every user busy; None without a speed
    is_floor: bool  # the speed is a ceiling, so tokens cost at least this


def cost_of(price: float, gpus: int, speed: Speed | None) -> Cost:
    per_hour = price * gpus
    if speed is None or not speed.total_tokens_per_s:
        return Cost(price, per_hour * HOURS_PER_MONTH, None, False)
    tokens_per_hour = speed.total_tokens_per_s * SECONDS_PER_HOUR
    return Cost(price, per_hour * HOURS_PER_MONTH, per_hour * MILLION / tokens_per_hour, speed.is_ceiling)
