"""The Traffic page: the requests, and what vLLM's scheduler makes of them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QPalette, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QScrollArea, QVBoxLayout, QWidget

from kvgui.viewmodels.document import Document
from kvgui.viewmodels.traffic import TrafficReplay
from kvgui.views.results.tabs import Page
from kvgui.views.traffic.charts import LengthChart
from kvgui.views.traffic.findings import Findings
from kvgui.views.traffic.source import Source

_SIDE_BY_SIDE_LINES = 46  # the least width, in heights of a line of text
_STRETCHES_BESIDE = (9, 5)  # of the answer, and of the requests


class TrafficPage(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.replay = TrafficReplay(document, self)
        self.source, self.lengths = Source(document), LengthChart()
        self.findings = Findings(document, self.replay)
        self.replay.changed.connect(self._show_answer)
        requests = QVBoxLayout()
        requests.setSpacing(8)
        requests.addWidget(self.source)
        requests.addWidget(self.lengths, stretch=1)
        requests.addStretch()
        body = QWidget()
        body.setBackgroundRole(QPalette.ColorRole.Base)
        self._halves = QBoxLayout(QBoxLayout.Direction.RightToLeft, body)
        self._halves.setContentsMargins(0, 0, 4, 0)
        self._halves.setSpacing(20)
        self._halves.addWidget(self.findings)
        self._halves.addLayout(requests)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setWidget(body)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(scroll)

    def refresh(self) -> None:
        self.source.refresh()
        self._arrange()
        self.replay.follow()

    def showEvent(self, event: QShowEvent) -> None:
        self.replay.follow()

    def hideEvent(self, event: QHideEvent) -> None:
        self.replay.pause()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """A mix or a trace stands beside the answer where there is room. Otherwise the answer goes on top."""
        wide = self.width() >= _SIDE_BY_SIDE_LINES * self.fontMetrics().height()
        beside = wide and not self.document.profile.traffic.follows_workload
        directions = QBoxLayout.Direction
        self._halves.setDirection(directions.RightToLeft if beside else directions.TopToBottom)
        stacked = (0, 1) if self.findings.chart.isHidden() else (1, 0)  # spare height goes to the chart
        for index, stretch in enumerate(_STRETCHES_BESIDE if beside else stacked):
            self._halves.setStretch(index, stretch)

    def _show_answer(self) -> None:
        self.findings.refresh()
        self._arrange()
        self.lengths.present(self.replay.answer)
        self.lengths.setVisible(not self.document.profile.traffic.follows_workload)
        self.lengths.setEnabled(not self.replay.stale)
