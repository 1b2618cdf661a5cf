"""The Compare page: the choice of scenarios, their table and their curves."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QInputDialog,
    QLineEdit,
    QMenu,
    QPushButton,
    QStackedLayout,
    QVBoxLayout,
    QWidget,
)

from kvgui.domain.scenario import MAX_PIN_NAME, Scenario
from kvgui.planning.compare import (
    Column,
    across_engines,
    across_precisions,
    pin,
    rename,
    unpin,
    why_not_pin,
    with_pins,
)
from kvgui.planning.compare_lines import View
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
_MEMORY_ITEM, _CACHE_ITEM = range(2)  # of the vertical axis
_TABLE_STRETCH, _CURVES_STRETCH = 3, 2  # when there is no room for the whole table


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
        self.subject, self.logarithmic = QComboBox(), QCheckBox("Log scale")
        self.subject.addItems(["Memory", "Cache"])
        self.subject.setAccessibleName("Vertical axis")
        self.subject.setToolTip(
            "All that the fullest device holds, or the cache alone on all devices together."
        )
        self.logarithmic.setToolTip("Make both axes logarithmic, to see small and large sizes together.")
        self._body, self._halves = QStackedLayout(), QWidget()
        self._lay_out()
        sources = QButtonGroup(self)
        for button in (self.pins, self.engines, self.precisions):
            sources.addButton(button)
        sources.buttonClicked.connect(self.refresh)
        for changed in (self.selector.currentIndexChanged, self.subject.currentIndexChanged):
            changed.connect(self.refresh)
        self.logarithmic.toggled.connect(self.refresh)
        self.pin_button.clicked.connect(self._pin_current)
        self.table.menu_requested.connect(self._open_menu)
        self.table.pointed_at.connect(self.curves.single_out)

    @property
    def view(self) -> View:
        axis = list(Axis)[self.selector.currentIndex()]
        return View(axis, self.subject.currentIndex() == _CACHE_ITEM, self.logarithmic.isChecked())

    def columns(self) -> list[Column]:
        estimate = self.document.estimate
        if self.pins.isChecked():
            return with_pins(estimate, self.document.profile)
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

    def _lay_out(self) -> None:
        bar = QHBoxLayout()
        bar.setSpacing(6)
        bar.addWidget(self.pin_button)
        bar.addSpacing(10)
        for button in (self.pins, self.engines, self.precisions):
            bar.addWidget(button)
        bar.addStretch()
        bar.addWidget(ShareButton())
        chart_bar = QHBoxLayout()
        for widget in (self.subject, plain_label("by", muted=True), self.selector):
            chart_bar.addWidget(widget)
        chart_bar.addSpacing(10)
        chart_bar.addWidget(self.logarithmic)
        chart_bar.addStretch()
        halves = QVBoxLayout(self._halves)
        halves.setContentsMargins(0, 4, 0, 0)
        halves.addWidget(self.table, _TABLE_STRETCH)
        halves.addWidget(self.footer)
        halves.addLayout(chart_bar)
        halves.addWidget(self.curves, _CURVES_STRETCH)
        self._body.addWidget(self.empty)
        self._body.addWidget(self._halves)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(bar)
        column.addLayout(self._body, 1)

    def _show(self, comparison: Comparison) -> None:
        self.comparison = comparison
        several = len(comparison.columns) > 1
        self._body.setCurrentWidget(self._halves if several else self.empty)
        self.empty.setText(_EMPTY if self.pins.isChecked() else _NO_CHOICE)
        self.footer.setText(_footer(comparison) if several else "")
        if several:
            self.table.present(comparison)
            self.curves.present(comparison.columns, self.view, self.document.units)

    def _pin_current(self) -> None:
        self.pins.setChecked(True)
        self._pin(self.document.scenario)

    def _pin(self, scenario: Scenario) -> None:
        self.document.commit(pin(self.document.profile, scenario))

    def _ask_name(self, scenario: Scenario) -> None:
        document, dialog = self.document, QInputDialog(self)
        pins = with_pins(document.estimate, document.profile)[1:]
        dialog.setWindowTitle("Rename Pin")
        dialog.setLabelText("Name (leave it empty for an automatic one):")
        dialog.setTextValue(pins[document.profile.pinned.index(scenario)].label)
        for field in dialog.findChildren(QLineEdit):
            field.setMaxLength(MAX_PIN_NAME)
        dialog.textValueSelected.connect(
            lambda name: document.commit(rename(document.profile, scenario, name))
        )
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _open_menu(self, index: int, place: QPoint) -> None:
        assert self.comparison
        document, column = self.document, self.comparison.columns[index]
        scenario = column.scenario
        self.menu.clear()
        if index > 0:  # the first column is the form itself
            load = self.menu.addAction("&Load into the Form", lambda: document.apply(scenario))
            load.setEnabled(column.estimate is not None and scenario != document.scenario)
        if scenario in document.profile.pinned:
            self.menu.addAction("&Rename…", lambda: self._ask_name(scenario))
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
    return f"The same in all: {comparison.shared_words}" if comparison.shared else f"{MARKS}."
