"""Which engine, and which release of it."""

from collections.abc import Callable
from typing import Annotated

from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QWidget

from kvgui.domain.inputs import declare, input_of, inputs
from kvgui.domain.scenario import Scenario
from kvgui.engines.protocol import Engine
from kvgui.engines.registry import ENGINES, engine_of, switch_engine, with_settings
from kvgui.viewmodels.document import Document
from kvgui.views.form.editors import ChoiceBox
from kvgui.views.form.section import Section

_RELEASE = input_of(
    "release", Annotated[str, declare("Release", "The version that you run; defaults differ.")], ""
)


class EngineSection(Section):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        names = {name: engine.label for name, engine in ENGINES.items()}
        box = self.bind(ChoiceBox(inputs(Scenario)["engine"], names), lambda s: s.engine, switch_engine)
        self._variant = ByEngine(document, _Variant)
        self._variant.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._release = self.bind(
            ChoiceBox(_RELEASE, {}), _release, lambda s, name: with_settings(s, release=name)
        )
        self.add_heading("Run with", box)
        self.add_line(box, self._release, self._variant)

    def refresh(self) -> None:
        scenario, engine = self.document.scenario, engine_of(self.document.scenario)
        settings = engine.settings(scenario)
        releases = dict.fromkeys((*reversed(engine.releases), settings.release))  # it may be one not followed
        self._release.set_choices({release: release for release in releases})
        self._release.setVisible(len(releases) > 1)
        super().refresh()
        self._variant.present(engine if engine.variant else None)


def _release(scenario: Scenario) -> str:
    return engine_of(scenario).settings(scenario).release


class ByEngine(QWidget):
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
