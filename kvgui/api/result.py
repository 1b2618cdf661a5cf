"""The options, carried out."""

import os.path
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from kvgui.api.options import Options
from kvgui.api.scenario import profile_from
from kvgui.domain.base import InputError
from kvgui.domain.scenario import Profile
from kvgui.planning.cost import Cost, cost_of
from kvgui.planning.estimate import Estimate
from kvgui.reports.answer import Answer, answer_of

if TYPE_CHECKING:
    from kvgui.reports.replay import Finding


class Result(Struct, frozen=True):
    estimate: Estimate
    replay: "Finding | None" = None
    price: float | None = None

    @property
    def cost(self) -> Cost | None:
        if self.price is None:
            return None
        return cost_of(self.price, self.estimate.scenario.hardware.count, self.estimate.speed)

    @property
    def answer(self) -> Answer:
        figures, trace = (self.replay.figures, self.replay.trace) if self.replay else (None, None)
        return replace(answer_of(self.estimate, figures, trace), cost=self.cost)


def result_of(options: Options) -> Result:
    if options.layout:
        from kvgui.api.renting import laid_out_profile

        profile, doubts = laid_out_profile(options, options.layout)
    else:
        profile, doubts = profile_from(options)
    finding = None
    if options.trace or options.replay:
        from kvgui.reports.replay import replayed

        finding = replayed(profile, with_limits=options.replay)
        doubts += finding.doubts
    # First, so that a refusal saves nothing.
    result = Result(Estimate(profile.scenario, doubts), finding, options.price)
    if options.save:
        _save(options.save, profile)
    return result


def _save(path: Path, profile: Profile) -> None:
    """Nobody is asked here, so only a sound profile is ever replaced."""
    from kvgui.profiles.files import SUFFIX, load_profile, save_profile

    if path.suffix.lower() != SUFFIX:
        raise InputError(f"--save: {path.name!r} must end in {SUFFIX} to open as a profile.")
    if os.path.lexists(path):
        try:
            load_profile(path)
        except InputError as error:
            raise InputError(f"--save: {error} It is left as it is; choose another name.") from error
    save_profile(path, profile)
