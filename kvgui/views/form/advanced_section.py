"""The inputs that few people need, folded away. An engine's own are generated from their declarations."""

from functools import cache

from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal

from kvgui.domain.inputs import Input, inputs
from kvgui.domain.scenario import Scenario
from kvgui.domain.settings import Topic
from kvgui.domain.speed import MeasuredSpeed
from kvgui.engines.protocol import Engine
from kvgui.engines.registry import engine_of, with_settings
from kvgui.planning.measured_speed import with_measured_speed
from kvgui.reports.speed import UNIT
from kvgui.viewmodels.document import Document
from kvgui.views.form.companions import Companions
from kvgui.views.form.editor import Editor
from kvgui.views.form.editors import Switch, editor_for
from kvgui.views.form.engine_section import ByEngine
from kvgui.views.form.section import Section, quiet_button
from kvgui.views.form.typed_field import TypedField
from kvgui.views.labels import ElidedLabel, scaled
from kvgui.views.style import icon


class AdvancedSection(Section):
    unfolded = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._own = _OwnFigures(document)
        self._toggle = quiet_button(
            "advanced", "Advanced", "The engine’s own settings, and figures that you measured.", "folded"
        )
        self._toggle.setFont(scaled(self.font(), 1, bold=True))
        self._toggle.setCheckable(True)
        self._toggle.toggled.connect(self._fold)
        self._changed = ElidedLabel(muted=True)
        self._changed.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._reset = quiet_button("reset_settings", "Reset", "Return everything here to its default.")
        self._reset.clicked.connect(lambda: self._own.weights.attempt(self._reset_all))
        self._settings = ByEngine(document, _EngineSettings)
        self.add_line(self._toggle, self._changed, self._reset)
        self.add_line(self._settings)
        self.add_line(self._own)

    def refresh(self) -> None:
        scenario, opened = self.document.scenario, self._toggle.isChecked()
        engine = engine_of(scenario)
        settings = engine.settings(scenario)
        changed = sum(getattr(settings, name) != spec.default for name, spec in _inputs_of(engine).items())
        optional = (*_companions(scenario).values(), scenario.weights_bytes, scenario.speed_in_force)
        changed += sum(value is not None for value in optional)
        self._reset.setVisible(changed > 0)
        self._changed.setText(f"{changed} changed" if changed else "")
        self._settings.present(engine if opened else None)
        self._own.refresh()
        self._own.setVisible(opened)

    def _fold(self, opened: bool) -> None:
        self._toggle.setIcon(icon("unfolded" if opened else "folded"))
        self.refresh()
        if opened:
            self.unfolded.emit()

    def _reset_all(self) -> None:
        scenario = with_measured_speed(self.document.scenario, None)
        defaults = {name: spec.default for name, spec in _inputs_of(engine_of(scenario)).items()}
        unset = dict.fromkeys((*_companions(scenario), "weights_bytes"))
        self.document.apply(replace(with_settings(scenario, **defaults), **unset))


def _companions(scenario: Scenario) -> dict[str, object]:
    """The scenario's fields that the engine takes, and shows among its own settings."""
    engine = engine_of(scenario)
    taken = {"draft": engine.takes_draft, "adapters": engine.takes_adapters}
    return {name: getattr(scenario, name) for name in taken if taken[name]}


@cache
def _inputs_of(engine: Engine) -> dict[str, Input]:
    at_hand = {engine.variant, *(fitter.setting for fitter in engine.tactics().fitters)}
    return {name: spec for name, spec in inputs(engine.settings_type).items() if name not in at_hand}


class _EngineSettings(Section):
    def __init__(self, document: Document, engine: Engine) -> None:
        super().__init__(document)
        self._companions: Companions | None = None
        topics = engine.settings_type.topics
        topic_of = {name: topic for topic, names in topics.items() for name in names}
        for topic in Topic:
            names = [name for name in _inputs_of(engine) if topic_of.get(name, Topic.OTHER) is topic]
            has_companions = topic is Topic.DRAFTS and (engine.takes_draft or engine.takes_adapters)
            if topics and (names or has_companions):
                self.add_subheading(topic)
            if has_companions:
                self._companions = Companions(document, engine)
                self.add_line(self._companions)
            self._add_editors([self.bind_setting(engine, name) for name in names])

    def _add_editors(self, editors: list[Editor]) -> None:
        """The fields, and under them the switches."""
        for editor in editors:
            if not isinstance(editor, Switch):
                self.add_field(editor)
        for editor in editors:
            if isinstance(editor, Switch):
                editor.setText(editor.accessibleName())
                self.add_line(editor)

    def refresh(self) -> None:
        super().refresh()
        if self._companions:
            self._companions.refresh()


class _OwnFigures(Section):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.add_subheading("Your own figures")
        self.weights = self.bind_field(editor_for(inputs(Scenario)["weights_bytes"]), "weights_bytes")
        self.add_field(self.weights)
        speed = TypedField(replace(inputs(MeasuredSpeed)["tokens_per_s"], optional=True, unset=f"in {UNIT}"))
        self.add_field(self.bind(speed, _measured_speed, with_measured_speed))


def _measured_speed(scenario: Scenario) -> float | None:
    return speed.tokens_per_s if (speed := scenario.speed_in_force) else None
