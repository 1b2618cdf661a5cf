"""The open profile and its estimate. Every edit goes through here, and every view listens here."""

from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from kvgui.domain.scenario import Profile, Scenario
from kvgui.domain.units import Units
from kvgui.engines.registry import engine_of
from kvgui.planning.estimate import Estimate

UNDO_STEPS = 200


class Document(QObject):
    changed = Signal()  # the profile, its estimate or the units
    noticed = Signal(str)  # something that an edit did besides

    def __init__(self, profile: Profile, units: Units = Units.BINARY) -> None:
        super().__init__()
        self.units = units
        self.profile = profile
        self.estimate = Estimate(profile.scenario)
        self._past: list[Profile] = []
        self._future: list[Profile] = []
        self._gesture: object = None

    @property
    def scenario(self) -> Scenario:
        return self.profile.scenario

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def edit(self, gesture: object = None, **changes: Any) -> None:
        """Change fields of the scenario."""
        self.apply(replace(self.scenario, **changes), gesture)

    def apply(self, scenario: Scenario, gesture: object = None) -> None:
        self.commit(replace(self.profile, scenario=scenario), gesture)

    def commit(self, profile: Profile, gesture: object = None) -> None:
        """One undoable step; steps in a row with the same `gesture`, such as keystrokes, undo as one."""
        if changed := engine_of(profile.scenario).changed_since_measured(profile.scenario):
            profile = replace(profile, scenario=replace(profile.scenario, measured=None))
        if profile == self.profile:
            return
        estimate = Estimate(profile.scenario)  # first, so that a refusal leaves everything as it was
        if gesture is None or gesture != self._gesture:
            self._past = [*self._past[1 - UNDO_STEPS :], self.profile]
        elif profile == self._past[-1]:  # the gesture came back to where it began
            self._past.pop()
            gesture = None
        self._future.clear()
        self._show(profile, estimate, gesture)
        if changed:
            self.noticed.emit(
                f"The {changed} changed, so the log’s measurements are dropped; Undo restores them."
            )

    def load(self, profile: Profile) -> None:
        """Start afresh, with no history."""
        estimate = Estimate(profile.scenario)
        self._past.clear()
        self._future.clear()
        self._show(profile, estimate)

    def undo(self) -> None:
        self._travel(self._past, self._future)

    def redo(self) -> None:
        self._travel(self._future, self._past)

    def set_units(self, units: Units) -> None:
        self.units = units
        self.changed.emit()

    def _travel(self, source: list[Profile], destination: list[Profile]) -> None:
        if source:
            destination.append(self.profile)
            profile = source.pop()
            self._show(profile, Estimate(profile.scenario))

    def _show(self, profile: Profile, estimate: Estimate, gesture: object = None) -> None:
        self.profile, self.estimate, self._gesture = profile, estimate, gesture
        self.changed.emit()
