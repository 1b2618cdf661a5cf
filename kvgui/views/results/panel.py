"""The answer first, then the tabs that explain it."""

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
from kvgui.views.results.tabs import LazyTab, Page, Tabs
from kvgui.views.results.tiles import Tiles
from kvgui.views.results.verdict import VerdictHeader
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
        self.verdict, self.tiles, self.bars, self.tabs = VerdictHeader(), Tiles(), MemoryBars(), Tabs()
        self.advice, self.command_bar = AdviceStrip(document), CommandBar()
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(24, 14, 24, 10)
        self.column.setSpacing(0)
        self.column.addWidget(self.verdict)
        self.column.addWidget(self.advice)
        self.column.addWidget(self.tiles)
        self.column.addSpacing(6)
        self.column.addWidget(self.bars)
        self.column.addWidget(self.tabs, stretch=1)
        self.column.addSpacing(10)
        self.column.addWidget(self.command_bar)
        self.add_tab("chart", "Chart", Chart)
        self.add_tab("breakdown", "Breakdown", Breakdown)
        self.add_tab("gpus", "GPUs", _gpus)
        self.add_tab("compare", "Compare", _compare)
        self.add_tab("traffic", "Traffic", _traffic)
        self.add_tab("models", "Models", _models)
        self._quantizations = self.add_tab("quantizations", "Quantizations", Quantizations)
        self.advice.advisor.changed.connect(self._share_height)
        document.changed.connect(self._refresh)
        self._refresh()

    def add_tab(self, name: str, title: str, build: Callable[[Document], Page]) -> int:
        """The page is built when it is first shown, and refreshed only while it is visible."""
        return self.tabs.add_tab(name, title, LazyTab(self.document, build))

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
        for widget in (self.verdict, self.tiles, self.bars):
            widget.present(self.document.estimate, self.document.units)
        self.verdict.look_up.setVisible(to_look_up(self.document) is not None)
        self.command_bar.present(self.document.estimate)
        offered = has_quantizations(self.document.scenario)
        if offered != self.tabs.isTabVisible(self._quantizations):
            self.tabs.setTabVisible(self._quantizations, offered)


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
