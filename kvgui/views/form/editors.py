"""The widget that suits each declared input."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QCheckBox, QComboBox, QSizePolicy

from kvgui.domain.inputs import Input
from kvgui.domain.precision import FORMATS
from kvgui.domain.units import Units
from kvgui.views.form.editor import Editor, help_for
from kvgui.views.form.typed_field import TypedField

_TITLES = {"auto": "Automatic", "on": "On", "off": "Off", "as K": "Same as K"}


def editor_for(spec: Input) -> Editor:
    if spec.type is bool and not spec.optional:
        return Switch(spec.name, spec.label, help_for(spec))
    choices: dict[Any, str]
    if spec.type is bool:
        choices = {True: "On", False: "Off"}
    else:
        choices = {choice: _title(str(choice)) for choice in spec.choices}
    if not choices:
        return TypedField(spec)
    if spec.optional:
        choices = {None: spec.unset or "default", **choices}
    return ChoiceBox(spec, choices)


def _title(choice: str) -> str:
    return FORMATS[choice].title if choice in FORMATS else _TITLES.get(choice, choice)


class ChoiceBox(QComboBox, Editor):
    def __init__(self, spec: Input, choices: Mapping[Any, str]) -> None:
        super().__init__()
        self._choices: Mapping[Any, str] = {}
        self._value: Any = None
        self.introduce(spec.name, spec.label, help_for(spec))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMaxVisibleItems(24)
        self.set_choices(choices)
        self.currentIndexChanged.connect(self._chosen)

    def set_choices(self, choices: Mapping[Any, str]) -> None:
        """Each value and its label."""
        if choices != self._choices:
            self._choices = choices
            self.blockSignals(True)
            self.clear()
            for value, label in choices.items():
                self.addItem(label, value)
            self._select()

    def show_value(self, value: Any, units: Units) -> None:
        self.set_problem("")
        if value != self._value:
            self._value = value
            self._select()

    def _select(self) -> None:
        self.blockSignals(True)
        self.setCurrentIndex(list(self._choices).index(self._value) if self._value in self._choices else -1)
        self.blockSignals(False)

    def _chosen(self, index: int) -> None:
        if index >= 0 and not self.attempt(lambda: self.commit(list(self._choices)[index], None)):
            self._select()


class Switch(QCheckBox, Editor):
    def __init__(self, name: str, label: str, help: str) -> None:
        super().__init__()
        self._value = False
        self.introduce(name, label, help)
        self.toggled.connect(self._toggled)

    def show_value(self, value: Any, units: Units) -> None:
        self.set_problem("")
        self._value = value
        self.setChecked(value)

    def _toggled(self, checked: bool) -> None:
        if checked != self._value and not self.attempt(lambda: self.commit(checked, None)):
            self.setChecked(self._value)
