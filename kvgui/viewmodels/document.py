"""The open profile and its estimate. Every edit goes through here, and every view listens here."""

from typing import Any, NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from kvgui.domain.scenario import Profile, Scenario
from kvgui.domain.units import Units
from kvgui.engines.registry import engine_of
from kvgui.planning.estimate import Estimate

UNDO_STEPS = 200


class UnknownName(NamedTuple):
    name: str
    command: str = ""  # the pasted text that named it
    server: str | None = None  # the one chosen, where that text has several


class Document(QObject):
    changed = Signal()  # the profile, its estimate or the units
    noticed = Signal(str)  # something that an edit did besides

    def __init__(self, profile: Profile, units: Units = Units.BINARY) -> None:
        super().__init__()
        self.units = units
        self.profile = profile
        self.estimate = Estimate(profile.scenario)
        self.unknown: UnknownName | None = None  # while set, the estimate is not of the model that is meant
        self._past: list[Profile] = []
        self._future: list[Profile] = []
        self._gesture: object = None

    @property
    def scenario(self) -> Scenario:
        return self.profile.scenario

    @property
    def can_undo(self) -> bool:
        return bool(self._past or self.unknown)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def edit(self, gesture: object = None, **changes: Any) -> None:
        """Change fields of the scenario."""
        self.apply(replace(self.scenario, **changes), gesture)

    def apply(self, scenario: Scenario, gesture: object = None) -> None:
        self.commit(replace(self.profile, scenario=scenario), gesture)

    def wait_for(self, unknown: UnknownName | None) -> None:
        """The profile stays as it is, so that Undo is the way back."""
        if unknown != self.unknown:
            self.unknown = unknown
            self.changed.emit()

    def settle(self, scenario: Scenario) -> None:
        """Apply a scenario whose model is the one meant, even if that was open already."""
        self.apply(scenario)
        self.wait_for(None)

    def commit(self, profile: Profile, gesture: object = None) -> None:
        """One undoable step; steps in a row with the same `gesture`, such as keystrokes, undo as one."""
        changed = engine_of(profile.scenario).changed_since_measured(profile.scenario)
        profile = replace(profile, scenario=without_stale_measurements(profile.scenario))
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
        self.unknown = None
        self._show(profile, estimate)

    def undo(self) -> None:
        if self.unknown:
            self.wait_for(None)
        else:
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
        if self.unknown and profile.scenario.model != self.scenario.model:
            self.unknown = None
        self.profile, self.estimate, self._gesture = profile, estimate, gesture
        self.changed.emit()


def without_stale_measurements(scenario: Scenario) -> Scenario:
    is_stale = engine_of(scenario).changed_since_measured(scenario)
    return replace(scenario, measured=None) if is_stale else scenario
