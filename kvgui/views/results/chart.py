"""The Chart tab: the plot, its legend and the choice of axis."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from kvgui.domain.stores import KV_PARTS, Part
from kvgui.domain.usage import Usage
from kvgui.planning.limits import Axis
from kvgui.viewmodels.document import Document
from kvgui.views.controls import axis_selector
from kvgui.views.labels import plain_label
from kvgui.views.results.guides import draw_chip
from kvgui.views.results.plot import Plot
from kvgui.views.results.share_button import ShareButton
from kvgui.views.results.speed_plot import SpeedPlot
from kvgui.views.results.tabs import Page
from kvgui.views.theme import MUTED, part_colour

_MEMORY_ITEM, _CACHE_ITEM, _SPEED_ITEM = range(3)  # of the vertical axis
_CHIP_ROOM = 15  # pixels before each name in the legend
_SHORT_NAMES = {part: part.name.capitalize() for part in KV_PARTS}
_ENTRY_PADDING, _TIGHT_ENTRY_PADDING = 32, 23  # the chip and the gap to the next entry


class Chart(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.plot, self.speed_plot, self.legend = Plot(defers_bands=True), SpeedPlot(), Legend()
        self.subject = QComboBox()
        self.subject.setAccessibleName("Vertical axis")
        self.subject.setToolTip("All that the card holds, the cache alone by kind, or one user’s speed.")
        self.subject.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.subject.addItems(["Memory", "Cache", "Speed"])
        self.selector = axis_selector()
        self.toolbar = QWidget()
        row = QHBoxLayout(self.toolbar)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(6)
        row.addWidget(self.legend, stretch=1)
        for widget in (self.subject, plain_label("by", muted=True), self.selector, ShareButton()):
            row.addWidget(widget)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(self.toolbar)
        for plot in (self.plot, self.speed_plot):
            column.addWidget(plot, stretch=1)
            plot.picked.connect(self._move_to)
        self.speed_plot.hide()
        self.selector.currentIndexChanged.connect(self.refresh)
        self.subject.currentIndexChanged.connect(self.refresh)

    @property
    def axis(self) -> Axis:
        return list(Axis)[self.selector.currentIndex()]

    @property
    def cache_alone(self) -> bool:
        """Also where the rest is over budget by itself, and would leave the cache a sliver on a slab."""
        device = self.document.estimate.usage.tightest
        swamped = 0 < device.bytes_of(KV_PARTS) < -device.free_bytes
        chosen = self.subject.currentIndex()
        return chosen == _CACHE_ITEM or (chosen == _MEMORY_ITEM and swamped)

    @property
    def shows_speed(self) -> bool:
        return self.subject.currentIndex() == _SPEED_ITEM

    def refresh(self) -> None:
        estimate = self.document.estimate
        if self.shows_speed:
            self.speed_plot.present(estimate, self.axis, self.document.units)
        else:
            self.plot.present(estimate, self.axis, self.document.units, self.cache_alone)
        self.plot.setHidden(self.shows_speed)
        self.speed_plot.setVisible(self.shows_speed)
        self.subject.setEnabled(bool(estimate.model.store_counts) or self.shows_speed)
        self.legend.present([] if self.shows_speed else list(self.plot.bands))
        subject = _charted_memory(estimate.usage)
        if subject != self.subject.itemText(_MEMORY_ITEM):
            self.subject.setItemText(_MEMORY_ITEM, subject)

    def _move_to(self, value: int) -> None:
        self.document.edit(workload=self.axis.moved(self.document.scenario.workload, value))


def _charted_memory(usage: Usage) -> str:
    if len(usage.devices) > 1:
        return usage.tightest.name
    return "Per GPU" if usage.tightest.count > 1 else "Memory"


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[Part] = []
        self.setAccessibleName("Legend")
        self.setFixedHeight(2 * (self.fontMetrics().ascent() + 2))  # a narrow window needs two lines

    def present(self, parts: list[Part]) -> None:
        if parts != self.parts:
            self.parts = parts
            self.setAccessibleDescription(", ".join(parts))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width_of = self.fontMetrics().horizontalAdvance
        names = [part.value for part in self.parts]
        pitch = _ENTRY_PADDING
        if sum(width_of(name) + pitch for name in names) > self.width():
            names = [_SHORT_NAMES.get(part, part.value) for part in self.parts]
            pitch = _TIGHT_ENTRY_PADDING
        lines = 1 if sum(width_of(name) + pitch for name in names) - 8 <= self.width() else 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            box = QRectF(0, 0, self.width(), self.height() / lines)
            for part, name in zip(self.parts, names, strict=True):
                on_first_line = box.top() == 0
                if lines > 1 and on_first_line and width_of(name) + _CHIP_ROOM > box.width():
                    box = QRectF(0, box.height(), self.width(), box.height())
                draw_chip(
                    painter, QPointF(box.left() + 5, box.center().y()), part_colour(part, self.palette())
                )
                painter.setPen(self.palette().color(MUTED))
                painter.drawText(box.adjusted(_CHIP_ROOM, -4, 0, 4), Qt.AlignmentFlag.AlignVCenter, name)
                box.setLeft(box.left() + width_of(name) + pitch)
