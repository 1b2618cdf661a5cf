"""The formats of the cache and the weights."""

from kvgui.domain.inputs import inputs
from kvgui.domain.precision import AUTO
from kvgui.domain.scenario import Scenario
from kvgui.engines.registry import engine_of
from kvgui.viewmodels.document import Document
from kvgui.views.form.editors import ChoiceBox
from kvgui.views.form.section import Section, quiet_button
from kvgui.views.form.weights_box import WeightsBox
from kvgui.views.labels import ElidedLabel


class PrecisionSection(Section):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        specs = inputs(Scenario)
        self._cache = ChoiceBox(specs["cache_precision"], {})
        self._weights = WeightsBox(specs["weight_precision"])
        self.add_heading("Precision")
        self.add_cells(
            self.bind_field(self._cache, "cache_precision"),
            self.bind_field(self._weights, "weight_precision"),
        )
        self._replaced = ElidedLabel("Weights size, under Advanced, is used instead.", muted=True)
        self.add_line(self._replaced)
        self._measured = ElidedLabel(muted=True)
        self._forget = quiet_button("forget_measured", "Remove", "Go back to estimated weights and overhead.")
        self._forget.clicked.connect(lambda: document.edit(measured=None))
        self.add_line(self._measured, self._forget)

    def refresh(self) -> None:
        engine = engine_of(self.document.scenario)
        self._cache.set_choices({AUTO: "Automatic"} | engine.cache_precisions)
        is_typed = self.document.scenario.weights_bytes is not None
        self._weights.setDisabled(is_typed)
        self._replaced.setVisible(is_typed)
        measured = engine.measurements(self.document.scenario)
        self._measured.setText(f"Measured: {measured.source} log" if measured else "")
        for widget in (self._measured, self._forget):
            widget.setVisible(measured is not None)
        super().refresh()
