"""Where the requests come from: the workload, a mix of classes, or a trace."""

from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QFileDialog

from kvgui.domain.inputs import inputs
from kvgui.domain.traffic import MAX_CLASSES, RequestClass, Trace, Traffic
from kvgui.domain.units import counted
from kvgui.domain.workload import Workload
from kvgui.readers.traces import read_trace
from kvgui.reports.trace import rows_left_out
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.jobs import Runner
from kvgui.views import dialogs
from kvgui.views.form.section import Section, tool_button
from kvgui.views.form.typed_field import TypedField
from kvgui.views.labels import ElidedLabel, heading, plain_label
from kvgui.views.traffic.progress import JobProgress

TRACES = "Traces (*.csv *.tsv *.jsonl *.ndjson *.json *.gz *.txt);;All files (*)"
_REMOVE_WIDTH = 24
_COLUMN_TITLES = ("Share", "Prompt", "Response", "Prefix")


class _TrafficSection(Section):
    @property
    def traffic(self) -> Traffic:
        return self.document.profile.traffic

    def change(self, gesture: object = None, **changes: Any) -> None:
        self.use(replace(self.traffic, **changes), gesture)

    def use(self, traffic: Traffic, gesture: object = None) -> None:
        self.document.commit(replace(self.document.profile, traffic=traffic), gesture)


class Source(_TrafficSection):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.setBackgroundRole(QPalette.ColorRole.Window)  # as in the form, so that a problem shows in red
        self.runner = Runner(self)
        self.runner.finished.connect(self._use_trace)
        self.runner.failed.connect(partial(dialogs.show_error, self))
        self._fields = {name: TypedField(spec) for name, spec in inputs(Traffic).items()}
        for name, field in self._fields.items():
            field.commit = partial(self._write, name)
        self._title = heading("")
        self._workload = plain_label(wrap=True)
        self._workload.setObjectName("traffic_workload")
        self.add_line(self._title)
        self.add_line(self._workload)
        self._labels = {name: self.add_field(field) for name, field in self._fields.items()}
        self._mix = _Mix(document)
        self._trace_name, self._trace_size = ElidedLabel(), ElidedLabel(muted=True)
        self._trace_name.setObjectName("trace_name")
        self._trace_size.setObjectName("trace_size")
        self._left_out = plain_label(muted=True, wrap=True)
        self._left_out.setObjectName("trace_left_out")
        for widget in (self._mix, self._trace_name, self._trace_size, self._left_out):
            self.add_line(widget)
        self._own_mix = tool_button(
            "own_mix", "Use another mix", "Describe requests apart from the workload."
        )
        self._back = tool_button("use_mix", "Back to the mix", "Take the trace out of the profile.")
        self._follow = tool_button("use_workload", "Back to the workload", "Replay the workload in the form.")
        self._open = tool_button(
            "open_trace", "Open trace…", "CSV, JSON Lines or a result of vllm bench serve."
        )
        self._progress = JobProgress(self.runner, "reading")
        self.add_line(self._own_mix, self._back, self._follow, self._progress, self._open, ElidedLabel())
        self._own_mix.clicked.connect(lambda: self.use(self.traffic.as_mix(document.scenario.workload)))
        self._follow.clicked.connect(lambda: self.use(Traffic()))
        self._back.clicked.connect(lambda: self.change(trace=None))
        self._open.clicked.connect(self._choose_trace)
        self._progress.cancel.clicked.connect(self.runner.cancel)
        self.runner.busy_changed.connect(self._progress.setVisible)
        self.runner.busy_changed.connect(self._open.setHidden)

    def refresh(self) -> None:
        for name, field in self._fields.items():
            field.show_value(getattr(self.traffic, name), self.document.units)
        if trace := self.traffic.trace:
            self._trace_name.setText(trace.name)
            self._trace_size.setText(f"{counted(len(trace.prompt_tokens), 'request')}, kept in the profile")
            self._left_out.setText(rows_left_out(trace))
        self._mix.refresh()
        follows, is_mix = self.traffic.follows_workload, bool(self.traffic.classes and not trace)
        self._title.setText("Your workload" if follows else "A mix of requests" if is_mix else "A trace")
        self._workload.setText(_workload_words(self.document.scenario.workload))
        for name, shown in (("users", not follows or bool(self.traffic.users)), ("request_count", is_mix)):
            self._labels[name].setVisible(shown)
            self._fields[name].setVisible(shown)
        for widget in (self._workload, self._own_mix):
            widget.setVisible(follows)
        self._mix.setVisible(is_mix)
        for widget in (self._trace_name, self._trace_size):
            widget.setVisible(bool(trace))
        self._back.setVisible(bool(trace and self.traffic.classes))
        self._follow.setVisible(not follows and self._back.isHidden())
        self._left_out.setVisible(bool(trace and trace.left_out))

    def _write(self, name: str, value: int | None, gesture: object) -> None:
        self.change(gesture, **{name: value})

    def _choose_trace(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open Trace", "", TRACES)[0]:
            self.runner.start(partial(read_trace, Path(name)))

    def _use_trace(self, trace: Trace) -> None:
        self.change(trace=trace)


def _workload_words(workload: Workload) -> str:
    up_to = "up to " if len(workload.lengths) > 1 else ""
    text = f"{counted(workload.batch, 'request')} at a time, of {up_to}{counted(workload.context, 'token')}"
    if workload.prefix_tokens:
        text += f", sharing the first {workload.prefix_tokens:,}"
    if not workload.response_tokens:
        return f"{text}. Set Response in the form to say how many of the tokens are generated."
    return f"{text}, with responses of {workload.response_tokens:,}. Change them in the form."


class _Mix(_TrafficSection):
    """One row for each class."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._classes: list[_ClassRow] = []
        self._add = tool_button("add_class", "+", "Add another kind of request.")
        self._add.setAccessibleName("Add a class")
        self._add.setAutoRaise(True)
        self._add.setFixedWidth(_REMOVE_WIDTH)
        self._add.clicked.connect(self.append)
        self.add_line(*(ElidedLabel(title, muted=True) for title in _COLUMN_TITLES), self._add)

    def refresh(self) -> None:
        self.show_rows(self._classes, len(self.traffic.classes), partial(_ClassRow, self.document))
        self._add.setEnabled(len(self.traffic.classes) < MAX_CLASSES)

    def append(self) -> None:
        classes = self.traffic.classes
        self.change(classes=(*classes, RequestClass()))
        self._classes[len(classes)].fields["share"].setFocus(Qt.FocusReason.TabFocusReason)


class _ClassRow(_TrafficSection):
    def __init__(self, document: Document, index: int) -> None:
        super().__init__(document)
        self._index = index
        self.fields: dict[str, TypedField] = {}
        for name, spec in inputs(RequestClass).items():
            label = f"{spec.label} of class {index + 1}"
            field = self.fields[name] = TypedField(replace(spec, name=f"{name}_{index}", label=label))
            field.setButtonSymbols(TypedField.ButtonSymbols.NoButtons)  # the digits need the room
            field.commit = partial(self._write, name)
        self.remove = tool_button(f"remove_class_{index}", "×", "Remove this class.")
        self.remove.setAccessibleName(f"Remove class {index + 1}")
        self.remove.setAutoRaise(True)
        self.remove.setFixedWidth(_REMOVE_WIDTH)
        self.remove.clicked.connect(lambda: self._become())
        self.add_line(*self.fields.values(), self.remove)

    def refresh(self) -> None:
        for name, field in self.fields.items():
            field.show_value(getattr(self.traffic.classes[self._index], name), self.document.units)
        self.remove.setEnabled(len(self.traffic.classes) > 1)

    def _write(self, name: str, value: int, gesture: object) -> None:
        if self._index < len(self.traffic.classes):  # a removed row may still be losing the focus
            self._become(replace(self.traffic.classes[self._index], **{name: value}), gesture=gesture)

    def _become(self, *kinds: RequestClass, gesture: object = None) -> None:
        classes = self.traffic.classes
        self.change(gesture, classes=(*classes[: self._index], *kinds, *classes[self._index + 1 :]))
