"""Which engine, and its settings, generated from their declarations."""

from collections.abc import Callable
from functools import cache
from typing import Annotated

from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QWidget

from kvgui.domain.inputs import Input, declare, input_of, inputs
from kvgui.domain.scenario import Scenario
from kvgui.engines.protocol import Engine
from kvgui.engines.registry import ENGINES, engine_of, switch_engine, with_settings
from kvgui.viewmodels.document import Document
from kvgui.views.form.companions import Companions
from kvgui.views.form.editors import ChoiceBox
from kvgui.views.form.offload import Offload
from kvgui.views.form.section import Section, tool_button
from kvgui.views.labels import ElidedLabel

MOST_SHOWN_DIRECTLY = 2
_RELEASE = input_of(
    "release", Annotated[str, declare("Release", "Its defaults, refusals and flags are followed.")], ""
)


class EngineSection(Section):
    unfolded = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        names = {name: engine.label for name, engine in ENGINES.items()}
        box = self.bind(ChoiceBox(inputs(Scenario)["engine"], names), lambda s: s.engine, switch_engine)
        self._advanced = tool_button("advanced", "Advanced", "The engine’s own settings.")
        self._advanced.setCheckable(True)
        self._advanced.setAutoRaise(True)
        self._advanced.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._advanced.toggled.connect(self._fold)
        self._changed = ElidedLabel(muted=True)
        self._changed.setContentsMargins(0, 1, 0, 0)  # onto the buttons’ baseline
        self._changed.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._reset = tool_button(
            "reset_settings", "Reset", "Return every advanced setting to the engine’s default."
        )
        self._reset.clicked.connect(lambda: box.attempt(self._reset_settings))
        self._variant = _ByEngine(document, _Variant)
        self._variant.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._release = self.bind(
            ChoiceBox(_RELEASE, {}), _release, lambda s, name: with_settings(s, release=name)
        )
        self._offload = _ByEngine(document, Offload)
        self._companions = _ByEngine(document, Companions)
        self._settings = _ByEngine(document, _Advanced)
        self.add_heading("Engine", box)
        self.add_line(box, self._release, self._variant)
        self.add_line(self._offload)
        self.add_line(self._advanced, self._changed, self._reset)
        self.add_line(self._companions)
        self.add_line(self._settings)

    def refresh(self) -> None:
        scenario, engine = self.document.scenario, engine_of(self.document.scenario)
        settings, specs = engine.settings(scenario), _advanced_inputs(engine)
        releases = dict.fromkeys((*reversed(engine.releases), settings.release))  # it may be one not followed
        self._release.set_choices({release: release for release in releases})
        self._release.setVisible(len(releases) > 1)
        super().refresh()
        folded = len(specs) > MOST_SHOWN_DIRECTLY
        changed = sum(getattr(settings, name) != spec.default for name, spec in specs.items())
        changed += sum(companion is not None for companion in _companions(scenario).values())
        self._advanced.setVisible(folded)
        self._reset.setVisible(folded and changed > 0)
        self._changed.setText(f"{changed} changed" if changed else "all at their defaults")
        self._changed.setVisible(folded)
        opened = self._advanced.isChecked()
        arrow = Qt.ArrowType.DownArrow if opened else Qt.ArrowType.RightArrow
        if arrow != self._advanced.arrowType():
            self._advanced.setArrowType(arrow)
        self._variant.present(engine if engine.variant else None)
        self._offload.present(engine if engine.tactics().fitters else None)
        has_companions = engine.takes_draft or engine.takes_adapters
        self._companions.present(engine if has_companions and (opened or not folded) else None)
        self._settings.present(engine if opened or not folded else None)

    def _fold(self, opened: bool) -> None:
        self.refresh()
        if opened:
            self.unfolded.emit()

    def _reset_settings(self) -> None:
        scenario = self.document.scenario
        defaults = {name: spec.default for name, spec in _advanced_inputs(engine_of(scenario)).items()}
        self.document.apply(
            replace(with_settings(scenario, **defaults), **dict.fromkeys(_companions(scenario)))
        )


def _release(scenario: Scenario) -> str:
    return engine_of(scenario).settings(scenario).release


def _companions(scenario: Scenario) -> dict[str, object]:
    """The scenario's fields that the engine takes, and shows among its own settings."""
    engine = engine_of(scenario)
    taken = {"draft": engine.takes_draft, "adapters": engine.takes_adapters}
    return {name: getattr(scenario, name) for name in taken if taken[name]}


@cache
def _advanced_inputs(engine: Engine) -> dict[str, Input]:
    at_hand = {engine.variant, *(fitter.setting for fitter in engine.tactics().fitters)}
    return {name: spec for name, spec in inputs(engine.settings_type).items() if name not in at_hand}


class _ByEngine(QWidget):
    """A section for each engine, built when first shown."""

    def __init__(self, document: Document, build: Callable[[Document, Engine], Section]) -> None:
        super().__init__()
        self._document, self._build = document, build
        self._sections: dict[Engine, Section] = {}
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)

    def present(self, shown: Engine | None) -> None:
        if shown and shown not in self._sections:
            self._sections[shown] = self._build(self._document, shown)
            self._row.addWidget(self._sections[shown])
        for engine, section in self._sections.items():
            if engine is shown:
                section.refresh()
            section.setVisible(engine is shown)
        self.setVisible(shown is not None)


class _Variant(Section):
    def __init__(self, document: Document, engine: Engine) -> None:
        super().__init__(document)
        self.add_line(self.bind_setting(engine, engine.variant).widget)


class _Advanced(Section):
    def __init__(self, document: Document, engine: Engine) -> None:
        super().__init__(document)
        for name in _advanced_inputs(engine):
            self.add_field(self.bind_setting(engine, name))
