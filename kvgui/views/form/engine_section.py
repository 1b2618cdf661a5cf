"""Which engine, and its settings, generated from their declarations."""

from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal

from kvgui.domain.inputs import Input, inputs
from kvgui.domain.scenario import Scenario
from kvgui.domain.settings.llama_cpp import LlamaCppSettings
from kvgui.engines import ENGINES, switch_engine
from kvgui.viewmodels.document import Document
from kvgui.views.form.editors import ChoiceBox, editor_for
from kvgui.views.form.offload import FITTED, Offload
from kvgui.views.form.section import Section, tool_button
from kvgui.views.labels import ElidedLabel

MOST_SHOWN_DIRECTLY = 2
_AT_HAND = {"app", *FITTED}  # of llama.cpp’s settings; these are never folded away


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
        self._changed.setContentsMargins(0, 1, 0, 0)  # onto the buttons’ baseline
        self._changed.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._reset = tool_button(
            "reset_settings", "Reset", "Return every advanced setting to the engine’s default."
        )
        self._reset.clicked.connect(lambda: box.attempt(self._reset_settings))
        self._app = self.bind_field(editor_for(inputs(LlamaCppSettings)["app"]), "app", "llama_cpp").widget
        self._offload = Offload(document)
        self.add_heading("Engine", box)
        self.add_line(box, self._app)
        self.add_line(self._offload)
        self.add_line(self._advanced, self._changed, self._reset)

    @property
    def _owner(self) -> str:
        return ENGINES[self.document.scenario.engine].settings_field

    def refresh(self) -> None:
        super().refresh()
        owner = self._owner
        settings = getattr(self.document.scenario, owner)
        specs, defaults = _advanced_inputs(settings), type(settings)()
        if local := owner == "llama_cpp":
            self._offload.refresh()
        self._offload.setVisible(local)
        self._app.setVisible(local)
        folded = len(specs) > MOST_SHOWN_DIRECTLY
        changed = sum(getattr(settings, name) != getattr(defaults, name) for name in specs)
        self._advanced.setVisible(folded)
        self._reset.setVisible(folded and changed > 0)
        self._changed.setText(f"{changed} changed" if changed else "all at their defaults")
        self._changed.setVisible(folded)
        opened = self._advanced.isChecked()
        arrow = Qt.ArrowType.DownArrow if opened else Qt.ArrowType.RightArrow
        if arrow != self._advanced.arrowType():
            self._advanced.setArrowType(arrow)
        shown = owner if opened or not folded else None
        if shown and shown not in self._pages:
            self._pages[shown] = Settings(self.document, shown)
            self.add_line(self._pages[shown])
        for name, page in self._pages.items():
            if name == shown:
                page.refresh()
            page.setVisible(name == shown)

    def _fold(self, opened: bool) -> None:
        self.refresh()
        if opened:
            self.unfolded.emit()

    def _reset_settings(self) -> None:
        settings = getattr(self.document.scenario, self._owner)
        defaults = {name: getattr(type(settings)(), name) for name in _advanced_inputs(settings)}
        self.document.edit(**{self._owner: replace(settings, **defaults)})


def _advanced_inputs(settings: Struct) -> dict[str, Input]:
    return {name: spec for name, spec in inputs(settings.__class__).items() if name not in _AT_HAND}


class Settings(Section):
    """An editor for each input of the struct in the scenario's field `owner`."""

    def __init__(self, document: Document, owner: str) -> None:
        super().__init__(document)
        for name, spec in _advanced_inputs(getattr(document.scenario, owner)).items():
            self.add_field(self.bind_field(editor_for(spec), name, owner))
