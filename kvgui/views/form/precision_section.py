"""The formats of the cache and the weights."""

from kvgui.domain.inputs import inputs
from kvgui.domain.precision import AUTO
from kvgui.domain.scenario import Scenario
from kvgui.engines.registry import engine_of
from kvgui.viewmodels.document import Document
from kvgui.views.form.editors import ChoiceBox, editor_for
from kvgui.views.form.section import Section, tool_button
from kvgui.views.form.weights_box import WeightsBox
from kvgui.views.labels import ElidedLabel


class PrecisionSection(Section):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        specs = inputs(Scenario)
        self._cache = ChoiceBox(specs["cache_precision"], {})
        self._weights = WeightsBox(specs["weight_precision"])
        self.add_heading("Precision")
        for editor in (self._cache, self._weights, editor_for(specs["weights_bytes"])):
            self.add_field(self.bind_field(editor, editor.widget.objectName()))
        self._measured = ElidedLabel(muted=True)
        self._forget = tool_button("forget_measured", "Remove", "Go back to estimated weights and overhead.")
        self._forget.clicked.connect(lambda: document.edit(measured=None))
        self.add_line(self._measured, self._forget)

    def refresh(self) -> None:
        engine = engine_of(self.document.scenario)
        self._cache.set_choices({AUTO: "Automatic"} | engine.cache_precisions)
        self._weights.setEnabled(self.document.scenario.weights_bytes is None)
        measured = engine.measurements(self.document.scenario)
        self._measured.setText(f"Measured: {measured.source} log" if measured else "")
        for widget in (self._measured, self._forget):
            widget.setVisible(measured is not None)
        super().refresh()
