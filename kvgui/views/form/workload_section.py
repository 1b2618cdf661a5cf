"""Context and batch, or a table of several lengths."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Qt

from kvgui.domain.inputs import inputs
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import counted
from kvgui.domain.workload import MAX_LENGTHS, Sequences, Workload
from kvgui.viewmodels.document import Document
from kvgui.views.form.section import Section, quiet_button, tool_button
from kvgui.views.form.typed_field import TypedField
from kvgui.views.labels import ElidedLabel, plain_label


class WorkloadSection(Section):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._mixed = quiet_button("mixed_lengths", "Mixed lengths", "Sequences of several lengths at once.")
        self._mixed.setCheckable(True)
        self._mixed.toggled.connect(lambda: self.refresh())
        self.add_heading("Workload", action=self._mixed)
        context, batch = map(TypedField, inputs(Sequences).values())
        self.bind(context, lambda scenario: scenario.workload.context, _with_context)
        self.bind(batch, lambda scenario: scenario.workload.batch, _with_batch)
        self.add_cells(context, batch)
        self._caption = ElidedLabel(muted=True)
        self._table = LengthsTable(document)
        self.add_line(self._caption)
        self.add_line(self._table)
        response = TypedField(replace(inputs(Workload)["response_tokens"], unset="not set"))
        self.bind(response, lambda scenario: scenario.workload.response_tokens, _with_response)
        prefix = TypedField(inputs(Workload)["prefix_tokens"])
        self.bind(prefix, lambda scenario: scenario.workload.prefix_tokens, _with_prefix)
        self.add_cells(response, prefix)

    def refresh(self) -> None:
        super().refresh()
        workload = self.document.scenario.workload
        if mixed := len(workload.lengths) > 1:
            tokens = counted(workload.tokens, "token")
            self._caption.setText(f"{len(workload.lengths)} lengths up to this context, {tokens} in all")
        self._caption.setVisible(mixed)
        if self._mixed.isChecked():
            self._table.refresh()
        self._table.setVisible(self._mixed.isChecked())


def _with_context(scenario: Scenario, tokens: int) -> Scenario:
    return replace(scenario, workload=scenario.workload.with_context(tokens))


def _with_batch(scenario: Scenario, sequences: int) -> Scenario:
    return replace(scenario, workload=scenario.workload.with_batch(sequences))


def _with_response(scenario: Scenario, tokens: int | None) -> Scenario:
    return replace(scenario, workload=replace(scenario.workload, response_tokens=tokens))


def _with_prefix(scenario: Scenario, tokens: int) -> Scenario:
    return replace(scenario, workload=replace(scenario.workload, prefix_tokens=tokens))


class LengthsTable(Section):
    """One row for each length."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._lengths: list[LengthRow] = []
        self._add = tool_button("add_length", "Add a length", "Add sequences of another length.")
        self._add.clicked.connect(self._append)
        self.add_line(ElidedLabel("Tokens × sequences", muted=True), self._add)

    def refresh(self) -> None:
        count = len(self.document.scenario.workload.lengths)
        self.show_rows(self._lengths, count, partial(LengthRow, self.document))
        self._add.setEnabled(count < MAX_LENGTHS)

    def _append(self) -> None:
        workload = self.document.scenario.workload
        lengths = workload.lengths
        self.document.edit(workload=replace(workload, lengths=(*lengths, Sequences(lengths[-1].tokens))))
        added_row = self._lengths[len(lengths)]
        added_row.editors[0].setFocus(Qt.FocusReason.TabFocusReason)


class LengthRow(Section):
    def __init__(self, document: Document, index: int) -> None:
        super().__init__(document)
        self._index = index
        fields = []
        for name, spec in inputs(Sequences).items():
            field = TypedField(
                replace(spec, name=f"{name}_{index}", label=f"{spec.label} of row {index + 1}")
            )
            fields.append(self.bind(field, partial(self._read, name), partial(self._write, name)))
        self._remove = tool_button(f"remove_length_{index}", "Remove", "Remove these sequences.")
        self._remove.clicked.connect(self._drop)
        self._remove.setAccessibleName(f"Remove row {index + 1}")
        tokens, count = fields
        self.add_line(tokens, plain_label("×", muted=True), count, self._remove)

    def refresh(self) -> None:
        super().refresh()
        self._remove.setEnabled(len(self.document.scenario.workload.lengths) > 1)

    def _read(self, name: str, scenario: Scenario) -> object:
        lengths = scenario.workload.lengths
        return getattr(lengths[self._index], name) if self._index < len(lengths) else None

    def _write(self, name: str, scenario: Scenario, value: int) -> Scenario:
        lengths = enumerate(scenario.workload.lengths)
        changed = (replace(row, **{name: value}) if index == self._index else row for index, row in lengths)
        return replace(scenario, workload=replace(scenario.workload, lengths=tuple(changed)))

    def _drop(self) -> None:
        lengths = list(self.document.scenario.workload.lengths)
        del lengths[self._index]
        self.document.edit(workload=replace(self.document.scenario.workload, lengths=tuple(lengths)))
