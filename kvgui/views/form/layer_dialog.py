"""The model's layers as editable groups, beside the window whose answer follows them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QHideEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QDialog, QFrame, QHBoxLayout, QLayout, QScrollArea, QVBoxLayout, QWidget

from kvgui.domain.inputs import inputs
from kvgui.domain.layer_groups import Grouping, Numbers, grouped, new_stores
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import counted
from kvgui.viewmodels.document import Document
from kvgui.views.form.editors import Switch
from kvgui.views.form.layer_strip import HEIGHT, LayerCells, LayerStrip
from kvgui.views.form.section import GAP, Section, quiet_button, tool_button
from kvgui.views.form.typed_field import TypedField
from kvgui.views.labels import ElidedLabel, plain_label, scaled
from kvgui.views.tab_order import order_tab_stops

KEEP_HELP = "The largest other group gives or takes the layers, so that the model stays as deep as it is."
_WIDTH_CHARACTERS = 92
_FIELD_CHARACTERS = 15
_OPTIONAL_FIELD_CHARACTERS = 20  # room for the words that stand in for no value
_MOST_HEIGHT = 460


class LayerDialog(QDialog):
    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Edit layers")
        self.table = GroupTable(document)
        self._scroll = QScrollArea()
        self._scroll.setWidget(self.table)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setWidgetResizable(True)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setFixedWidth(_WIDTH_CHARACTERS * self.fontMetrics().horizontalAdvance("x"))
        self.table.installEventFilter(self)
        column = QVBoxLayout(self)
        column.setContentsMargins(14, 12, 14, 12)
        column.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        column.addWidget(self._scroll)
        QShortcut(QKeySequence.StandardKey.Undo, self, document.undo)
        QShortcut(QKeySequence.StandardKey.Redo, self, document.redo)
        document.changed.connect(self._refresh)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.LayoutRequest:
            self._fit()
        return False

    def showEvent(self, event: QShowEvent) -> None:
        self.table.refresh()
        self._fit()
        super().showEvent(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        order_tab_stops(self.window())
        return super().focusNextPrevChild(forwards)

    def hideEvent(self, event: QHideEvent) -> None:
        self.table.groupings.clear()

    def _refresh(self) -> None:
        if self.isVisible():
            self.table.refresh()

    def _fit(self) -> None:
        height = max(self.table.heightForWidth(self._scroll.width()), self.table.minimumSizeHint().height())
        self._scroll.setFixedHeight(min(height, _MOST_HEIGHT))


class GroupTable(Section):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.groupings: dict[Model, Grouping] = {}  # so that rows stay put while they are edited
        self._group_rows: list[GroupRow] = []
        self._strip, self._list = LayerStrip(), Section(document)
        self._strip.cells.unsetCursor()
        self.keep_depth = Switch("keep_depth", "Keep the depth", KEEP_HELP)
        self.keep_depth.show_value(True, document.units)
        self._adders = []
        for kind in new_stores(document.scenario.model):
            button = tool_button(f"add_{kind.lower()}", kind, f"Add a group of {kind.lower()} layers.")
            self._adders.append(button)
            button.clicked.connect(partial(self._add, kind))
        self.add_line(self._strip)
        self.add_line(self._list)
        self.add_line(plain_label("Add layers:"), *self._adders, ElidedLabel(), self.keep_depth)
        self._grid.setVerticalSpacing(10)

    def grouping(self, scenario: Scenario) -> Grouping:
        if scenario.model not in self.groupings:
            self.groupings[scenario.model] = grouped(scenario.model)
        return self.groupings[scenario.model]

    def regrouped(self, scenario: Scenario, grouping: Grouping) -> Scenario:
        model = grouping.applied_to(scenario.model)
        self.groupings[model] = grouping
        return replace(scenario, model=model)

    def change(self, edit: Callable[[Grouping, bool], Grouping]) -> bool:
        """One undoable step; a refusal appears under the last line."""
        scenario, keep = self.document.scenario, self.keep_depth.isChecked()
        done = self.keep_depth.attempt(
            lambda: self.document.apply(self.regrouped(scenario, edit(self.grouping(scenario), keep)))
        )
        if done:
            self.refresh()  # a group may have been split off without changing the model
        return done

    def refresh(self) -> None:
        scenario = self.document.scenario
        count = len(self.grouping(scenario).groups)
        self._strip.present(scenario.model)
        self.keep_depth.setText(f"Keep {counted(len(scenario.model.layers), 'layer')} in all")
        self.keep_depth.set_problem("")
        self._list.show_rows(self._group_rows, count, partial(GroupRow, self))

    def _add(self, kind: str) -> None:
        store = new_stores(self.document.scenario.model)[kind]
        if self.change(lambda grouping, keep: grouping.with_group(store, keep)):
            last = len(self.grouping(self.document.scenario).groups) - 1
            self._group_rows[last].editors[0].setFocus(Qt.FocusReason.TabFocusReason)


class GroupRow(Section):
    def __init__(self, table: GroupTable, index: int) -> None:
        super().__init__(table.document)
        self._table, self._index = table, index
        self._chip, self._kind = LayerCells(), ElidedLabel()
        self._chip.setFixedWidth(HEIGHT)
        self._chip.setAccessibleName(f"Colour of group {index + 1}")
        self._kind.setFont(scaled(self.font(), 1, bold=True))
        self._remove = quiet_button(f"remove_group_{index}", "Remove", "Remove this group.")
        self._remove.setAccessibleName(f"Remove group {index + 1}")
        self._remove.clicked.connect(
            lambda: table.change(lambda grouping, keep: grouping.with_count(index, 0, keep))
        )
        self.add_line(self._chip, self._kind, self._remove)
        self._cells: dict[str, QWidget] = {}
        line = QHBoxLayout(numbers := QWidget())
        line.setContentsMargins(0, 0, 0, 8)
        line.setSpacing(GAP)
        for name, spec in inputs(Numbers).items():
            field = TypedField(replace(spec, name=f"group_{index}_{name}"))
            field.setAccessibleName(f"{spec.label} of group {index + 1}")
            field.report = partial(self._show_problem, self._rows + 1)
            self.bind(field, partial(self._read, name), partial(self._write, name))
            cell = self._cells[name] = QWidget()
            characters = _OPTIONAL_FIELD_CHARACTERS if spec.optional else _FIELD_CHARACTERS
            cell.setFixedWidth(characters * self.fontMetrics().horizontalAdvance("x"))
            column = QVBoxLayout(cell)
            column.setContentsMargins(0, 0, 0, 0)
            column.setSpacing(1)
            column.addWidget(plain_label(spec.label, muted=True))
            column.addWidget(field)
            line.addWidget(cell)
        line.addStretch(1)
        self.add_line(numbers)
        self._grid.setVerticalSpacing(0)

    def refresh(self) -> None:
        super().refresh()
        grouping = self._table.grouping(self.document.scenario)
        group = grouping.groups[self._index]
        layer = group[0]  # any would do, since all store the same
        numbers = grouping.numbers(self._index)
        self._chip.present((layer,))
        self._kind.setText(layer.label)
        self._remove.setEnabled(len(grouping.groups) > 1)
        for name, cell in self._cells.items():
            cell.setVisible(name in numbers)

    def _read(self, name: str, scenario: Scenario) -> int | None:
        grouping = self._table.grouping(scenario)
        return grouping.numbers(self._index).get(name) if self._index < len(grouping.groups) else None

    def _write(self, name: str, scenario: Scenario, value: Any) -> Scenario:
        grouping = self._table.grouping(scenario)
        if self._index >= len(grouping.groups):  # an undo removed this row while it was being typed in
            return scenario
        if name == "count":
            grouping = grouping.with_count(self._index, value, self._table.keep_depth.isChecked())
        else:
            grouping = grouping.with_number(self._index, name, value)
        return self._table.regrouped(scenario, grouping)
