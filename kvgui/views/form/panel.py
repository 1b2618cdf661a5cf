"""The whole form."""

from PySide6.QtCore import QCoreApplication, QEvent, QSize, Qt, Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from kvgui.viewmodels.document import Document
from kvgui.views.form.advanced_section import AdvancedSection
from kvgui.views.form.engine_section import EngineSection
from kvgui.views.form.hardware_section import HardwareSection
from kvgui.views.form.model_section import ModelSection
from kvgui.views.form.precision_section import PrecisionSection
from kvgui.views.form.workload_section import WorkloadSection
from kvgui.views.tab_order import order_tab_stops

WIDTH = 340
SECTION_GAP = 14


class Form(QScrollArea):
    open_requested = Signal()
    paste_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        model = ModelSection(document)
        model.open_button.clicked.connect(self.open_requested)
        model.box.paste_requested.connect(self.paste_requested)
        others = (section(document) for section in (WorkloadSection, PrecisionSection, HardwareSection))
        self._advanced = AdvancedSection(document)
        self._advanced.unfolded.connect(self._scroll_to_advanced)
        self._sections = [EngineSection(document), model, *others, self._advanced]
        self._content = QWidget()
        column = QVBoxLayout(self._content)
        column.setContentsMargins(16, 10, 16, 6)
        column.setSpacing(SECTION_GAP)
        self.setWidget(self._content)  # while it is empty, since Qt restyles all that gets a new parent
        for section in self._sections:
            column.addWidget(section)
        column.addStretch(1)
        self._refresh()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Expanding)
        self._width = max(WIDTH, 26 * self.fontMetrics().ascent())  # a large system font needs more
        document.changed.connect(self._refresh)

    def sizeHint(self) -> QSize:
        return QSize(self._width, self._content.sizeHint().height())

    def focusNextPrevChild(self, forwards: bool) -> bool:
        order_tab_stops(self.window())
        return super().focusNextPrevChild(forwards)

    def _scroll_to_advanced(self) -> None:
        for _ in range(3):  # the new height passes through the section, the content and the viewport
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        self.verticalScrollBar().setValue(self._advanced.y() - SECTION_GAP)

    def _refresh(self) -> None:
        for section in self._sections:
            section.refresh()
