"""Rows of labelled editors, each bound to a part of the scenario."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLabel, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from kvgui.domain.inputs import inputs
from kvgui.domain.scenario import Scenario
from kvgui.domain.usage import Verdict
from kvgui.engines.protocol import Engine
from kvgui.viewmodels.document import Document
from kvgui.views.form.editor import Editor
from kvgui.views.form.editors import editor_for
from kvgui.views.labels import ElidedLabel, heading, plain_label, tint
from kvgui.views.style import icon
from kvgui.views.theme import MUTED, verdict_colour

Read = Callable[[Scenario], Any]
Write = Callable[[Scenario, Any], Scenario]
E = TypeVar("E", bound=Editor)
S = TypeVar("S", bound="Section")

LABEL_CHARACTERS = 21
GAP = 6


class Cell(QWidget):
    """An editor under its name."""

    def __init__(self, editor: QWidget) -> None:
        super().__init__()
        self.label = plain_label(editor.accessibleName(), muted=True)
        self.label.setBuddy(editor)
        self.label.setToolTip(editor.toolTip())
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance(self.label.text()))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(self.label)
        column.addLayout(line := QHBoxLayout())
        line.setSpacing(GAP)
        line.addWidget(editor, 1)
        self.add_beside = line.addWidget


class Section(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self._bound: list[tuple[Editor, Read]] = []
        self._problems: dict[int, QLabel] = {}
        self._rows = 0
        self._began: tuple[object, Scenario] | None = None  # the gesture under way, and what it found
        self._latest: Scenario | None = None  # what that gesture last made of it
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(GAP)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(1, 1)

    @property
    def editors(self) -> list[QWidget]:
        return [editor.widget for editor, _ in self._bound]

    def refresh(self) -> None:
        scenario, units = self.document.scenario, self.document.units
        for editor, read in self._bound:
            editor.show_value(read(scenario), units)

    def bind(self, editor: E, read: Read, write: Write) -> E:
        editor.commit = partial(self._commit, read, write)
        self._bound.append((editor, read))
        return editor

    def bind_field(self, editor: E, name: str) -> E:
        """To a field of the scenario."""
        return self.bind(editor, lambda s: getattr(s, name), lambda s, value: replace(s, **{name: value}))

    def bind_setting(self, engine: Engine, name: str) -> Editor:
        """A new editor for one of an engine's settings."""
        return self.bind(
            editor_for(inputs(engine.settings_type)[name]),
            lambda s: getattr(engine.settings(s), name),
            lambda s, value: s.with_settings(replace(engine.settings(s), **{name: value})),
        )

    def add_heading(self, title: str, buddy: QWidget | None = None, action: QWidget | None = None) -> None:
        label = heading(title)
        if buddy:
            label.setBuddy(buddy)
        self.add_line(label, *((ElidedLabel(), action) if action else ()))

    def add_subheading(self, title: str) -> None:
        label = heading(title)
        label.setForegroundRole(MUTED)
        label.setContentsMargins(0, 2 * GAP, 0, 0)
        self.add_line(label)

    def add_cells(self, *editors: Editor) -> list[Cell]:
        """Side by side, sharing the width among those that are shown."""
        cells = [Cell(editor.widget) for editor in editors]
        for editor in editors:
            editor.report = partial(self._show_problem, self._rows + 1)
        self.add_line(*cells)
        return cells

    def add_line(self, *widgets: QWidget) -> None:
        """Across both columns."""
        self._place(widgets, column=0)

    def add_field(self, editor: Editor, *beside: QWidget) -> QLabel:
        label = plain_label(editor.widget.accessibleName(), wrap=True)
        label.setFixedWidth(LABEL_CHARACTERS * self.fontMetrics().horizontalAdvance("x"))
        label.setBuddy(editor.widget)
        label.setToolTip(editor.widget.toolTip())
        self._grid.addWidget(label, self._rows, 0)
        self._place((editor.widget, *beside), column=1)
        return label

    def show_rows(self, rows: list[S], count: int, build: Callable[[int], S]) -> None:
        """Refresh the first `count` of `rows`. Each is built when first needed, and the rest are hidden."""
        for index in range(len(rows), count):
            rows.append(row := build(index))
            self.add_line(row)
        for index, row in enumerate(rows):
            if index < count:
                row.refresh()
            row.setVisible(index < count)

    def _place(self, widgets: tuple[QWidget, ...], column: int) -> None:
        line = QHBoxLayout()
        line.setSpacing(GAP)
        for widget in widgets:
            stretches = widget.sizePolicy().horizontalPolicy() == QSizePolicy.Policy.Ignored
            line.addWidget(widget, stretches)
            if isinstance(widget, Editor):
                widget.report = partial(self._show_problem, self._rows + 1)
        self._grid.addLayout(line, self._rows, column, 1, 2 - column)
        self._rows += 2  # the row below is kept for a problem

    def _show_problem(self, row: int, problem: str) -> None:
        if row not in self._problems:
            self._problems[row] = plain_label(wrap=True)
            self._grid.addWidget(self._problems[row], row, 0, 1, 2)
        label = self._problems[row]
        tint(label, verdict_colour(Verdict.DOES_NOT_FIT, self.palette()))
        label.setText(problem and f"⚠ {problem}")
        label.setVisible(bool(problem))

    def _commit(self, read: Read, write: Write, value: Any, gesture: object) -> None:
        """Each keystroke starts again from what its gesture found.

        Typing 128 passes through 1, which would otherwise flatten a pattern of layers or a mix of lengths.
        """
        current = self.document.scenario
        if gesture is None or not self._began or self._began[0] is not gesture or self._latest != current:
            self._began, self._latest = (gesture, current), current
        found = self._began[1]
        scenario = found if value == read(found) else write(found, value)
        self.document.apply(scenario, gesture)
        self._latest = self.document.scenario


def tool_button(name: str, text: str, tooltip: str) -> QToolButton:
    button = QToolButton()
    button.setObjectName(name)
    button.setText(text)
    button.setToolTip(tooltip)
    return button


def quiet_button(name: str, text: str, tooltip: str, icon_name: str = "") -> QToolButton:
    """It has no frame, so that it does not compete with the fields."""
    button = tool_button(name, text, tooltip)
    button.setAutoRaise(True)
    button.setProperty("quiet", True)  # for the style sheet
    if icon_name:
        button.setIcon(icon(icon_name))
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button
