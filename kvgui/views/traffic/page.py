"""The Traffic page: the requests on the left, and what vLLM's scheduler makes of them on the right."""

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
        self._halves.setSpacing(22)
        self._halves.addWidget(self.findings, stretch=9)
        self._halves.addLayout(requests, stretch=5)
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
        self.replay.follow()

    def showEvent(self, event: QShowEvent) -> None:
        self.replay.follow()

    def hideEvent(self, event: QHideEvent) -> None:
        self.replay.pause()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a narrow window the answer goes on top."""
        wide = self.width() >= _SIDE_BY_SIDE_LINES * self.fontMetrics().height()
        directions = QBoxLayout.Direction
        self._halves.setDirection(directions.RightToLeft if wide else directions.TopToBottom)

    def _show_answer(self) -> None:
        self.findings.refresh()
        self.lengths.present(self.replay.answer)
        self.lengths.setVisible(not self.document.profile.traffic.follows_workload)
        self.lengths.setEnabled(not self.replay.stale)
