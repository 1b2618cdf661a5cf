"""Which model, its layers, and the three numbers of its shape."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QToolButton

from kvgui.domain.inputs import inputs
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.shape import CUSTOM_NAME, Shape, reshaped, shape_of
from kvgui.domain.units import significant
from kvgui.storage import library
from kvgui.storage.presets import preset_names
from kvgui.viewmodels.document import Document
from kvgui.views.form.layer_dialog import LayerDialog
from kvgui.views.form.layer_strip import LayerStrip
from kvgui.views.form.library_button import LibraryButton, refuse_bundled
from kvgui.views.form.model_box import ModelBox
from kvgui.views.form.section import Section, quiet_button, tool_button
from kvgui.views.form.typed_field import TypedField
from kvgui.views.labels import ElidedLabel
from kvgui.views.style import icon


class ModelSection(Section):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.box = box = ModelBox(document)
        self.open_button = tool_button("open", "Open…", "Read a model from its files.")
        self.open_button.setIcon(icon("open"))
        self.open_button.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        self._menu = menu = LibraryButton(
            "preset",
            box,
            suggestion=lambda: document.scenario.model.name,
            saved_names=lambda: [model.name for model in library.user_models()],
            save=self._save,
            delete=library.delete_model,
        )
        self._caption = ElidedLabel(muted=True)
        self._strip = LayerStrip()
        self._dialog: LayerDialog | None = None
        self._groups = groups = quiet_button(
            "layer_groups", "Edit layers…", "Edit the layers by kind: counts, heads and windows."
        )
        groups.clicked.connect(self._open_groups)
        self._strip.cells.clicked.connect(self._open_groups)
        self.add_heading("Model", box, groups)
        self.add_line(box, self.open_button, menu)
        self.add_line(self._caption)
        self._fields = [
            TypedField(replace(spec, optional=False, unset="")) for spec in inputs(Shape).values()
        ]
        for field in self._fields:
            self.bind(field, partial(_read, field.spec.name), partial(_write, field.spec.name))
        self.add_cells(*self._fields)
        self.add_line(self._strip)

    def refresh(self) -> None:
        super().refresh()
        model, unknown = self.document.scenario.model, self.document.unknown
        self.box.show_value(unknown.name if unknown else model.name, self.document.units)
        self._caption.setText("Unknown model" if unknown else _caption(model))
        self._strip.present(model)
        self._menu.setEnabled(not unknown)
        for widget in (self._strip, self._groups):
            widget.setHidden(bool(unknown))
        for field in self._fields:
            if unknown:  # the shape on hand is another model's
                field.show_value(None, self.document.units)
            applies = field.value() is not None
            field.setEnabled(applies)
            field.lineEdit().setPlaceholderText("" if applies else "–")

    def _open_groups(self) -> None:
        if self._dialog is None:
            self._dialog = LayerDialog(self.document, self)
            self._dialog.move(self.mapToGlobal(self.rect().bottomLeft() + QPoint(0, 80)))  # below the figures
        self._dialog.show()
        self._dialog.activateWindow()

    def _save(self, name: str) -> None:
        refuse_bundled(name, [CUSTOM_NAME, *preset_names().values()])
        model = replace(self.document.scenario.model, name=name)
        library.save_model(model)
        self.document.edit(model=model)


def _read(name: str, scenario: Scenario) -> object:
    return getattr(shape_of(scenario.model), name)


def _write(name: str, scenario: Scenario, value: int) -> Scenario:
    shape = replace(shape_of(scenario.model), **{name: value})
    return replace(scenario, model=reshaped(scenario.model, shape))


def _caption(model: Model) -> str:
    scale, suffix = (10**9, "B") if model.parameters >= 10**9 else (10**6, "M")
    size = f"{significant(model.parameters / scale)}{suffix} parameters" if model.parameters else "Shape only"
    if model.borrowed_from:
        return f"Shape borrowed from {model.borrowed_from}"
    return f"{size} · {model.source}" if model.source else size
