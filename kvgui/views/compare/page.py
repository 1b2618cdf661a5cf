"""The Compare tab: the choice of scenarios, their table and their curves."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QSplitter,
    QStackedLayout,
    QVBoxLayout,
)

from kvgui.domain.scenario import Scenario
from kvgui.planning.compare import (
    FEW_CURVES,
    Column,
    across_engines,
    across_precisions,
    pin,
    unpin,
    why_not_pin,
    with_pins,
)
from kvgui.planning.limits import Axis
from kvgui.reports.comparison import MARKS, Comparison, compare
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.jobs import Runner
from kvgui.views.compare.curves import Curves
from kvgui.views.compare.segment import Segment
from kvgui.views.compare.table import ComparisonTable
from kvgui.views.controls import axis_selector
from kvgui.views.labels import ElidedLabel, plain_label
from kvgui.views.results.share_button import ShareButton
from kvgui.views.results.tabs import Page

_EMPTY = (
    "Nothing is pinned yet.\n\n"
    "Pin this scenario, then change anything in the form to see the two side by side.\n"
    "Or choose Engines or Cache precisions above, which needs no pins."
)
_NO_CHOICE = "Every cache precision comes to the same size here."
_ROOMY_WIDTH, _ROOMY_HEIGHT = 680, 180  # any smaller, and the table needs it all
_TABLE_SHARE, _CURVES_SHARE = 6550, 3450  # a ratio; a splitter ignores sizes below its widgets’ least


class ComparePage(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.comparison: Comparison | None = None
        self.runner = Runner(self)
        self.runner.finished.connect(self._show)
        self.pin_button, self.selector = QPushButton("Pin"), axis_selector()
        self.pins, self.engines = Segment("Pinned"), Segment("Engines")
        self.precisions = Segment("Cache precisions")
        self.precisions.setToolTip("Precisions that come to the same size are shown once.")
        self.pins.setChecked(True)
        self.table, self.curves, self.menu = ComparisonTable(), Curves(), QMenu(self)
        self.empty, self.footer = plain_label(_EMPTY, muted=True, wrap=True), ElidedLabel(muted=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._by, self._body = plain_label("by", muted=True), QStackedLayout()
        self._halves = QSplitter(childrenCollapsible=False, handleWidth=8)
        self._lay_out()
        sources = QButtonGroup(self)
        for button in (self.pins, self.engines, self.precisions):
            sources.addButton(button)
        sources.buttonClicked.connect(self.refresh)
        self.selector.currentIndexChanged.connect(self.refresh)
        self.pin_button.clicked.connect(self._pin_current)
        self.table.menu_requested.connect(self._open_menu)
        self.table.pointed_at.connect(self.curves.single_out)

    @property
    def axis(self) -> Axis:
        return list(Axis)[self.selector.currentIndex()]

    def columns(self) -> list[Column]:
        estimate = self.document.estimate
        if self.pins.isChecked():
            return with_pins(estimate, self.document.profile.pinned)
        return across_engines(estimate) if self.engines.isChecked() else across_precisions(estimate)

    def refresh(self) -> None:
        profile, estimate, units = self.document.profile, self.document.estimate, self.document.units
        obstacle = why_not_pin(profile, profile.scenario)
        self.pin_button.setEnabled(not obstacle)
        self.pin_button.setToolTip(obstacle or "Keep the current scenario to compare others with.")
        self.pins.setText(f"Pinned ({len(profile.pinned)})" if profile.pinned else "Pinned")
        if self.pins.isChecked():
            self.runner.cancel()
            self._show(compare(self.columns(), units))
        else:  # every column changes with every edit, which takes more than a frame
            vary = across_engines if self.engines.isChecked() else across_precisions
            self.runner.start(lambda _progress: compare(vary(estimate), units))

    def resizeEvent(self, event: QResizeEvent) -> None:
        for widget in (self.curves, self._by, self.selector):
            widget.setVisible(self.width() >= _ROOMY_WIDTH)
        self.footer.setVisible(self.height() >= _ROOMY_HEIGHT)

    def _lay_out(self) -> None:
        bar = QHBoxLayout()
        bar.setSpacing(6)
        bar.addWidget(self.pin_button)
        bar.addSpacing(10)
        for button in (self.pins, self.engines, self.precisions):
            bar.addWidget(button)
        bar.addStretch()
        for widget in (self._by, self.selector, ShareButton()):
            bar.addWidget(widget)
        self._halves.addWidget(self.table)
        self._halves.addWidget(self.curves)
        self._halves.setSizes([_TABLE_SHARE, _CURVES_SHARE])
        self._body.addWidget(self.empty)
        self._body.addWidget(self._halves)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(bar)
        column.addLayout(self._body, 1)
        column.addWidget(self.footer)

    def _show(self, comparison: Comparison) -> None:
        self.comparison = comparison
        several = len(comparison.columns) > 1
        self._body.setCurrentWidget(self._halves if several else self.empty)
        self.empty.setText(_EMPTY if self.pins.isChecked() else _NO_CHOICE)
        self.selector.setEnabled(several)
        self.footer.setText(_footer(comparison) if several else "")
        if several:
            self.table.present(comparison)
            self.curves.present(comparison.columns, self.axis, self.document.units)

    def _pin_current(self) -> None:
        self.pins.setChecked(True)
        self._pin(self.document.scenario)

    def _pin(self, scenario: Scenario) -> None:
        self.document.commit(pin(self.document.profile, scenario))

    def _open_menu(self, index: int, place: QPoint) -> None:
        assert self.comparison
        document, column = self.document, self.comparison.columns[index]
        scenario = column.scenario
        self.menu.clear()
        if index > 0:  # the first column is the form itself
            load = self.menu.addAction("&Load into the Form", lambda: document.apply(scenario))
            load.setEnabled(column.estimate is not None and scenario != document.scenario)
        if scenario in document.profile.pinned:
            self.menu.addAction("&Unpin", lambda: document.commit(unpin(document.profile, scenario)))
        else:
            keep = self.menu.addAction("&Pin", lambda: self._pin(scenario))
            keep.setEnabled(not why_not_pin(document.profile, scenario))
        self.menu.popup(place)


def _footer(comparison: Comparison) -> str:
    if invalid := next((column for column in comparison.columns if column.problem), None):
        return f"{invalid.label} is invalid: {invalid.problem}"
    if not comparison.inputs:
        return "Now change anything in the form: the differences appear here."
    sentences = [f"{MARKS}."]
    if len(comparison.columns) > FEW_CURVES:
        sentences.append("Point at a column to see its line.")
    if comparison.shared:
        sentences.append(f"The same in all: {comparison.shared_words}")
    return "   ".join(sentences)
