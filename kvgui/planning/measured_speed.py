"""One speed that the user measured, which rescales the others."""

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.inputs import inputs
from kvgui.domain.scenario import Scenario
from kvgui.domain.speed import MAX_FACTOR, MeasuredSpeed
from kvgui.engines.registry import plan_for


def with_measured_speed(scenario: Scenario, tokens_per_s: float | None) -> Scenario:
    """`tokens_per_s` is what one user got in this very scenario; None forgets the measurement."""
    plain = replace(scenario, measured_speed=None)
    if tokens_per_s is None:
        return plain
    inputs(MeasuredSpeed)["tokens_per_s"].checked(tokens_per_s)
    if (speed := plan_for(plain).speed(plain.workload)) is None:
        raise InputError("This set-up has no estimated speed for a measured one to rescale.")
    factor = tokens_per_s / speed.tokens_per_s
    if not 1 / MAX_FACTOR <= factor <= MAX_FACTOR:
        raise InputError(
            f"The measured speed is over {MAX_FACTOR} times off the estimate of "
            f"{speed.tokens_per_s:,.1f} tokens a second; check the model and the card."
        )
    return replace(plain, measured_speed=MeasuredSpeed(float(tokens_per_s), factor, *plain.speed_basis))
