"""The pages. Fit gives the whole answer; each of the others has the verdict in one line."""

from collections.abc import Callable

from PySide6.QtGui import QPalette, QResizeEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from kvgui.reports.quantizations import has_quantizations
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.naming import to_look_up
from kvgui.views.results.advice import AdviceStrip
from kvgui.views.results.breakdown import Breakdown
from kvgui.views.results.chart import Chart
from kvgui.views.results.command_bar import CommandBar
from kvgui.views.results.memory_bars import MemoryBars
from kvgui.views.results.quantizations import Quantizations
from kvgui.views.results.tabs import LazyTab, Page, PillBar, Tabs, UnderlinedBar
from kvgui.views.results.tiles import Tiles
from kvgui.views.results.verdict import VerdictHeader, VerdictLine
from kvgui.views.tab_order import order_tab_stops

# For the sake of the tabs, advice takes the bars’ place below one height, and all is brief below another.
_TALL_HEIGHT, _ROOMY_HEIGHT = 780, 600


class Results(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document, self._brief = document, False
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self.setMinimumSize(560, 440)  # fixed, so that no edit resizes the window
        self.verdict, self.tiles, self.bars = VerdictHeader(), Tiles(), MemoryBars()
        self.tabs, self.details, self.verdict_line = Tabs(UnderlinedBar()), Tabs(PillBar()), VerdictLine()
        self.advice, self.command_bar = AdviceStrip(document), CommandBar()
        frame = QVBoxLayout(self)
        frame.setContentsMargins(24, 4, 24, 10)
        frame.addWidget(self.tabs)
        self._fit = QWidget()
        self.column = QVBoxLayout(self._fit)
        self.column.setContentsMargins(0, 12, 0, 0)
        self.column.setSpacing(0)
        self.column.addWidget(self.verdict)
        self.column.addWidget(self.advice)
        self.column.addWidget(self.tiles)
        self.column.addSpacing(6)
        self.column.addWidget(self.bars)
        self.column.addWidget(self.details, stretch=1)
        self.column.addSpacing(10)
        self.column.addWidget(self.command_bar)
        self._add_detail("chart", "Chart", Chart)
        self._add_detail("breakdown", "Breakdown", Breakdown)
        self._quantizations = self._add_detail("quantizations", "Quantizations", Quantizations)
        self.tabs.add_tab("fit", "Fit", self._fit, inner=self.details)
        self.add_tab("models", "Models", _models)
        self.add_tab("gpus", "GPUs", _gpus)
        self.add_tab("compare", "Compare", _compare)
        self.add_tab("traffic", "Traffic", _traffic)
        self.tabs.currentChanged.connect(self._refresh)
        self.advice.advisor.changed.connect(self._share_height)
        document.changed.connect(self._refresh)
        self._refresh()

    def add_tab(self, name: str, title: str, build: Callable[[Document], Page]) -> int:
        """The page is built when it is first shown, and refreshed only while it is visible."""
        return self.tabs.add_tab(name, title, LazyTab(self.document, build))

    def _add_detail(self, name: str, title: str, build: Callable[[Document], Page]) -> int:
        return self.details.add_tab(name, title, LazyTab(self.document, build))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_height()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        order_tab_stops(self.window())
        return super().focusNextPrevChild(forwards)

    def _share_height(self) -> None:
        """Only the window's height decides what is brief, so that no keystroke does."""
        if (brief := self.height() < _ROOMY_HEIGHT) != self._brief:
            self._brief = brief
            for widget in (self.advice, self.tiles, self.bars, self.command_bar):
                widget.set_brief(brief)
            self._refresh()
        self.bars.setHidden(self.advice.advisor.wanted and self.height() < _TALL_HEIGHT)

    def _refresh(self) -> None:
        offered = has_quantizations(self.document.scenario)
        if offered != self.details.isTabVisible(self._quantizations):
            self.details.setTabVisible(self._quantizations, offered)
        if isinstance(tab := self.tabs.currentWidget(), LazyTab):
            if self.verdict_line.parent() is not tab:
                tab.put_on_top(self.verdict_line)
            self.verdict_line.present(self.document.estimate, self.document.units)
        else:
            self._refresh_fit()

    def _refresh_fit(self) -> None:
        for widget in (self.verdict, self.tiles, self.bars):
            widget.present(self.document.estimate, self.document.units)
        self.verdict.look_up.setVisible(to_look_up(self.document) is not None)
        self.command_bar.present(self.document.estimate)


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
