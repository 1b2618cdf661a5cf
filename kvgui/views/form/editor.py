"""What every input widget of the form has in common."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QWidget

from kvgui.domain.base import InputError
from kvgui.domain.inputs import Input
from kvgui.domain.units import Units
from kvgui.views.labels import plain_tooltip


class Editor:
    """Mixed into a widget. Its owner sets `commit`, which may refuse with an `InputError`, and `report`."""

    commit: Callable[[Any, object], None] = staticmethod(lambda value, gesture: None)
    report: Callable[[str], None] = staticmethod(lambda problem: None)
    problem = ""

    @property
    def widget(self) -> QWidget:
        assert isinstance(self, QWidget)
        return self

    def show_value(self, value: Any, units: Units) -> None:
        """Follow the document; this commits nothing, and costs nothing when nothing has changed."""
        raise NotImplementedError

    def introduce(self, name: str, label: str, help: str) -> None:
        self.widget.setObjectName(name)
        self.widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # so that the wheel does not take the focus
        self.widget.installEventFilter(_Manners(self.widget))
        self.describe(label, help)

    def describe(self, label: str, help: str) -> None:
        self.widget.setAccessibleName(label)
        self.widget.setToolTip(plain_tooltip(help))

    def attempt(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except InputError as error:
            self.set_problem(str(error))
            return False
        self.set_problem("")
        return True

    def set_problem(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            self.widget.setAccessibleDescription(problem)
            self.widget.update()
            self.report(problem)


def help_for(spec: Input) -> str:
    return f"{spec.help}\n{spec.flags[0]}" if spec.flags else spec.help


class _Manners(QObject):
    """Undo belongs to the window, and the wheel to the scrolling form unless the field has the focus."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.Wheel:
            passed_on = isinstance(watched, QWidget) and not watched.hasFocus()
        elif kind == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            keys = QKeySequence.StandardKey
            passed_on = event.matches(keys.Undo) or event.matches(keys.Redo)
        else:
            return False
        if passed_on:
            event.ignore()
        return passed_on
