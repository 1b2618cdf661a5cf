"""A field for a number, a size or a word. Qt's own spin boxes stop at 2³¹ and drop keys silently."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractSpinBox, QSizePolicy

from kvgui.domain.inputs import Input
from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.views.form.editor import Editor, help_for
from kvgui.views.form.spelling import read, spell, stepped
from kvgui.views.theme import verdict_colour

Step = QAbstractSpinBox.StepEnabledFlag


class TypedField(QAbstractSpinBox, Editor):
    """Commits at every keystroke. Only typing is ever parsed, so a rounded display changes nothing."""

    def __init__(self, spec: Input) -> None:
        super().__init__()
        self._value: Any = None
        self._units = Units.BINARY
        self._gesture: object = None
        self._value_before: Any = None
        self._committing = False
        self.introduce(spec.name, spec.label, help_for(spec))
        self.set_spec(spec)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        if spec.type is str:
            self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.lineEdit().textEdited.connect(self._typed)

    def set_spec(self, spec: Input) -> None:
        self.spec = spec
        self.describe(spec.label, help_for(spec))
        self.lineEdit().setPlaceholderText(spec.unset)

    def value(self) -> Any:
        return self._value

    def show_value(self, value: Any, units: Units) -> None:
        if (value, units) != (self._value, self._units):
            self._value, self._units = value, units
            if not self._committing:
                self._settle()

    def stepEnabled(self) -> Step:
        if self.spec.type is str:
            return Step.StepNone
        enabled = Step.StepNone
        if self._value is None or self._value < self.spec.maximum:
            enabled |= Step.StepUpEnabled
        if self._value is not None and self._value > self.spec.minimum:
            enabled |= Step.StepDownEnabled
        return enabled

    def stepBy(self, steps: int) -> None:
        direction = Step.StepUpEnabled if steps > 0 else Step.StepDownEnabled
        if steps and self.stepEnabled() & direction:
            self._offer(lambda: stepped(self.spec, self._value, steps, self._units))
            self._write()
            self.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._gesture:
            self._finish(keep=False)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if not self.problem:  # otherwise the reason stays in view
                self._finish(keep=True)
            self.selectAll()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._finish(keep=not self.problem)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.problem:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(verdict_colour(Verdict.DOES_NOT_FIT, self.palette()), 2))
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 2, 2)

    def _typed(self, text: str) -> None:
        self._offer(lambda: read(self.spec, text, self._units, self.locale()))

    def _offer(self, value: Callable[[], Any]) -> None:
        if self._gesture is None:
            self._gesture, self._value_before = object(), self._value
        self._committing = True
        try:
            self.attempt(lambda: self.commit(value(), self._gesture))
        finally:
            self._committing = False
        self.update()  # the arrows

    def _finish(self, *, keep: bool) -> None:
        """Whoever typed 99999 in vain did not mean the 999 that it passed through."""
        if self._gesture and not keep:
            self._offer(lambda: self._value_before)
        self._settle()

    def _settle(self) -> None:
        self._gesture = None
        self.set_problem("")
        self._write()

    def _write(self) -> None:
        if (text := spell(self.spec, self._value, self._units, self.locale())) != self.text():
            self.lineEdit().setText(text)
            self.update()
