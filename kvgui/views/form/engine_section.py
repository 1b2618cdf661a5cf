"""Which engine, and its settings, generated from their declarations."""

from PySide6.QtCore import Qt, Signal

from kvgui.domain.inputs import inputs
from kvgui.domain.scenario import Scenario
from kvgui.engines import ENGINES, switch_engine
from kvgui.viewmodels.document import Document
from kvgui.views.form.editors import ChoiceBox, editor_for
from kvgui.views.form.section import Section, tab_through, tool_button
from kvgui.views.labels import ElidedLabel

MOST_SHOWN_DIRECTLY = 2


class EngineSection(Section):
    unfolded = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._pages: dict[str, Settings] = {}
        names = {name: f"{plan.label} {plan.version}".strip() for name, plan in ENGINES.items()}
        box = self.bind(ChoiceBox(inputs(Scenario)["engine"], names), lambda s: s.engine, switch_engine)
        self._advanced = tool_button("advanced", "Advanced", "The engine’s own settings.")
        self._advanced.setCheckable(True)
        self._advanced.setAutoRaise(True)
        self._advanced.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._advanced.toggled.connect(self._fold)
        self._changed = ElidedLabel(muted=True)
        self._reset = tool_button("reset_settings", "Reset", "Return every setting to the engine’s default.")
        self._reset.clicked.connect(lambda: box.attempt(self._reset_settings))
        self.add_heading("Engine", box)
        self.add_line(box)
        self.add_line(self._advanced, self._changed, self._reset)

    @property
    def _owner(self) -> str:
        return ENGINES[self.document.scenario.engine].settings_field

    def refresh(self) -> None:
        super().refresh()
        owner = self._owner
        settings = getattr(self.document.scenario, owner)
        specs, defaults = inputs(settings.__class__), type(settings)()
        folded = len(specs) > MOST_SHOWN_DIRECTLY
        changed = sum(getattr(settings, name) != getattr(defaults, name) for name in specs)
        self._advanced.setVisible(folded)
        self._changed.setVisible(folded)
        self._reset.setVisible(folded and changed > 0)
        self._changed.setText(f"{changed} changed" if changed else "all at their defaults")
        opened = self._advanced.isChecked()
        if (
            arrow := Qt.ArrowType.DownArrow if opened else Qt.ArrowType.RightArrow
        ) != self._advanced.arrowType():
            self._advanced.setArrowType(arrow)
        shown = owner if opened or not folded else None
        if shown and shown not in self._pages:
            self._pages[shown] = Settings(self.document, shown)
            self.add_line(self._pages[shown])
            tab_through(self._reset, *self._pages[shown].editors)
        for name, page in self._pages.items():
            if name == shown:
                page.refresh()
            page.setVisible(name == shown)

    def _fold(self, opened: bool) -> None:
        self.refresh()
        if opened:
            self.unfolded.emit()

    def _reset_settings(self) -> None:
        self.document.edit(**{self._owner: type(getattr(self.document.scenario, self._owner))()})


class Settings(Section):
    """An editor for each input of the struct in the scenario's field `owner`."""

    def __init__(self, document: Document, owner: str) -> None:
        super().__init__(document)
        for name, spec in inputs(getattr(document.scenario, owner).__class__).items():
            self.add_field(self.bind_field(editor_for(spec), name, owner))
