"""The whole form."""

from PySide6.QtCore import QCoreApplication, QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from kvgui.engines.registry import tactics_for
from kvgui.viewmodels.document import Document
from kvgui.views.form.engine_section import EngineSection
from kvgui.views.form.hardware_section import HardwareSection
from kvgui.views.form.model_section import ModelSection
from kvgui.views.form.precision_section import PrecisionSection
from kvgui.views.form.workload_section import WorkloadSection
from kvgui.views.tab_order import order_tab_stops

WIDTH = 340


class Form(QScrollArea):
    open_requested = Signal()
    paste_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        model = ModelSection(document)
        model.open_button.clicked.connect(self.open_requested)
        model.box.paste_requested.connect(self.paste_requested)
        others = (WorkloadSection, PrecisionSection, HardwareSection)
        self._engine = EngineSection(document)
        self._engine.unfolded.connect(self._scroll_to_engine)
        self._sections = [model, *(section(document) for section in others), self._engine]
        self._content = QWidget()
        column = QVBoxLayout(self._content)
        column.setContentsMargins(14, 7, 14, 5)
        column.setSpacing(8)
        for section in self._sections:
            column.addWidget(section)
        column.addStretch(1)
        self._refresh()
        self.setWidget(self._content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Expanding)
        self._width = max(WIDTH, 26 * self.fontMetrics().ascent())  # a large system font needs more
        self._document, self._followed = document, document.scenario
        document.changed.connect(self._refresh)
        document.changed.connect(self._follow_engine)

    def sizeHint(self) -> QSize:
        return QSize(self._width, self._content.sizeHint().height())

    def focusNextPrevChild(self, forwards: bool) -> bool:
        order_tab_stops(self.window())
        return super().focusNextPrevChild(forwards)

    def _follow_engine(self) -> None:
        """Scroll to the controls for offloading, unless that would hide a new model's name."""
        before, now = self._followed, self._document.scenario
        self._followed = now
        if before.engine != now.engine and before.model == now.model and tactics_for(now).fitters:
            QTimer.singleShot(0, self, self._scroll_to_engine)

    def _scroll_to_engine(self) -> None:
        for _ in range(3):  # the new height passes through the section, the content and the viewport
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        self.verticalScrollBar().setValue(self._engine.y() - 8)

    def _refresh(self) -> None:
        for section in self._sections:
            section.refresh()
