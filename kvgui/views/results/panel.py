"""The pages. Fit gives the whole answer; each of the others has the verdict in one line."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette, QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QStackedWidget, QVBoxLayout, QWidget

from kvgui.reports.quantizations import has_quantizations
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.naming import to_look_up
from kvgui.views.results.advice import AdviceStrip
from kvgui.views.results.breakdown import Breakdown
from kvgui.views.results.chart import Chart
from kvgui.views.results.command_bar import CommandBar
from kvgui.views.results.formula import Formula
from kvgui.views.results.memory_bars import MemoryBars
from kvgui.views.results.quantizations import Quantizations
from kvgui.views.results.starting_points import StartingPoints
from kvgui.views.results.tabs import Details, LazyTab, Page, Tabs, UnderlinedBar
from kvgui.views.results.tiles import Tiles
from kvgui.views.results.verdict import VerdictHeader, VerdictLine
from kvgui.views.tab_order import order_tab_stops

_ROOMY_HEIGHT = 600  # below it everything is brief, for the sake of the chart

_LEAST_DETAILS_HEIGHT = 160  # the page scrolls rather than leave the chart less


class Results(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document, self._brief = document, False
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self.setMinimumSize(560, 440)  # fixed, so that no edit resizes the window
        self.verdict, self.tiles, self.bars = VerdictHeader(), Tiles(), MemoryBars()
        self.tabs, self.details, self.verdict_line = Tabs(UnderlinedBar()), Details(), VerdictLine()
        self.advice, self.command_bar = AdviceStrip(document), CommandBar()
        self.formula, self.starting_points = Formula(), StartingPoints()
        self.details.setMinimumHeight(_LEAST_DETAILS_HEIGHT)
        self._offers_start = False
        self._slot = QStackedWidget()  # of one height for both, so that a new verdict moves nothing
        self._slot.addWidget(self.formula)
        self._slot.addWidget(self.advice)
        self._slot.setFixedHeight(self.advice.full_height)
        frame = QVBoxLayout(self)
        frame.setContentsMargins(24, 4, 24, 10)
        frame.addWidget(self.tabs)
        self._fit = QWidget()
        self.column = QVBoxLayout(self._fit)
        self.column.setContentsMargins(0, 12, 0, 0)
        self.column.setSpacing(0)
        self.column.addWidget(self.verdict)
        self.column.addWidget(self.tiles)
        self.column.addSpacing(6)
        self.column.addWidget(self.bars)
        self.column.addSpacing(4)
        self.column.addWidget(self._slot)
        self.column.addSpacing(10)
        self.column.addWidget(self.details, stretch=1)
        self.column.addSpacing(10)
        self.column.addWidget(self.command_bar)
        self.column.addWidget(self.starting_points)
        self._add_detail("chart", "Chart", Chart)
        self._add_detail("breakdown", "Breakdown", Breakdown)
        self._quantizations = self._add_detail("quantizations", "Quantizations", Quantizations)
        self.tabs.add_tab("fit", "Fit", _scrolling(self._fit), inner=self.details)
        self.add_tab("models", "Models", _models)
        self.add_tab("gpus", "GPUs", _gpus)
        self.add_tab("compare", "Compare", _compare)
        self.add_tab("traffic", "Traffic", _traffic)
        self.tabs.currentChanged.connect(self._refresh)
        self.advice.advisor.changed.connect(self._fill_slot)
        document.changed.connect(self._refresh)
        self._refresh()

    def add_tab(self, name: str, title: str, build: Callable[[Document], Page]) -> int:
        """The page is built when it is first shown, and refreshed only while it is visible."""
        return self.tabs.add_tab(name, title, LazyTab(self.document, build))

    def offer_starting_points(self, offered: bool) -> None:
        """They stand where the command would, while the engine has none."""
        self._offers_start = offered
        self.starting_points.setVisible(offered and self.command_bar.isHidden())

    def _add_detail(self, name: str, title: str, build: Callable[[Document], Page]) -> int:
        return self.details.add_lazy_tab(name, title, LazyTab(self.document, build))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_height()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        order_tab_stops(self.window())
        return super().focusNextPrevChild(forwards)

    def _share_height(self) -> None:
        """Only the window's height decides what is brief, so that no keystroke does."""
        if (brief := self.height() < _ROOMY_HEIGHT) != self._brief:
            self._brief = brief
            for widget in (
                self.advice,
                self.formula,
                self.tiles,
                self.bars,
                self.command_bar,
                self.starting_points,
            ):
                widget.set_brief(brief)
            self._slot.setFixedHeight(self.advice.full_height)
            self._refresh()

    def _fill_slot(self) -> None:
        self._slot.setCurrentWidget(self.advice if self.advice.advisor.wanted else self.formula)

    def _refresh(self) -> None:
        self.details.offer_tab(self._quantizations, has_quantizations(self.document.scenario))
        if isinstance(tab := self.tabs.currentWidget(), LazyTab):
            if self.verdict_line.parent() is not tab:
                tab.put_on_top(self.verdict_line)
            self.verdict_line.present(self.document.estimate, self.document.units)
        else:
            self._refresh_fit()

    def _refresh_fit(self) -> None:
        for widget in (self.verdict, self.tiles, self.bars, self.formula):
            widget.present(self.document.estimate, self.document.units)
        self.verdict.look_up.setVisible(to_look_up(self.document) is not None)
        self.command_bar.present(self.document.estimate)
        self.starting_points.setVisible(self._offers_start and self.command_bar.isHidden())


def _scrolling(page: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(page)
    area.setWidgetResizable(True)
    area.setBackgroundRole(QPalette.ColorRole.Base)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


# These pages are imported when first shown, so that they cost nothing at start-up.
def _gpus(document: Document) -> Page:
    from kvgui.views.results.gpus import GpusPage

    return GpusPage(document)


def _compare(document: Document) -> Page:
    from kvgui.views.compare.page import ComparePage

    return ComparePage(document)


def _traffic(document: Document) -> Page:
    from kvgui.views.traffic.page import TrafficPage

    return TrafficPage(document)


def _models(document: Document) -> Page:
    from kvgui.views.models.page import ModelsPage

    return ModelsPage(document)
