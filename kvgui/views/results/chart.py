"""The Chart tab: the plot, its legend and the choice of axis."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from kvgui.domain.stores import Part
from kvgui.planning.limits import Axis
from kvgui.viewmodels.document import Document
from kvgui.views.labels import plain_label
from kvgui.views.results.guides import draw_chip
from kvgui.views.results.plot import Plot
from kvgui.views.results.tabs import Page
from kvgui.views.theme import MUTED, part_colour


class Chart(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.plot, self.legend = Plot(), Legend()
        self.caption = plain_label(muted=True)
        self.selector = QComboBox()
        self.selector.setAccessibleName("Horizontal axis")
        self.selector.addItems(list(Axis))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(8)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(0, 1)
        grid.setRowStretch(1, 1)
        for column, widget in enumerate((self.legend, self.caption, self.selector)):
            grid.addWidget(widget, 0, column)
        grid.addWidget(self.plot, 1, 0, 1, 3)
        self.selector.currentIndexChanged.connect(self.refresh)
        self.plot.picked.connect(self._move_to)

    @property
    def axis(self) -> Axis:
        return Axis(self.selector.currentText())

    def refresh(self) -> None:
        estimate = self.document.estimate
        self.plot.present(estimate, self.axis, self.document.units)
        self.legend.present(list(self.plot.bands))
        usage = estimate.usage
        several = len(usage.devices) > 1
        subject = usage.tightest.name if several else "Per GPU" if usage.tightest.count > 1 else "Memory"
        self.caption.setText(f"{subject} against")

    def _move_to(self, value: int) -> None:
        self.document.edit(workload=self.axis.moved(self.document.scenario.workload, value))


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[Part] = []

    def present(self, parts: list[Part]) -> None:
        if parts != self.parts:
            self.parts = parts
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width_of, names = self.fontMetrics().horizontalAdvance, [part.value for part in self.parts]
        pitch = 32
        if sum(width_of(name) + pitch for name in names) > self.width():
            names, pitch = [name.removesuffix(" cache").removesuffix("-attention") for name in names], 23
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            x = 0
            for part, name in zip(self.parts, names, strict=True):
                draw_chip(painter, QPointF(x + 5, self.height() / 2), part_colour(part, self.palette()))
                painter.setPen(self.palette().color(MUTED))
                painter.drawText(self.rect().adjusted(x + 15, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, name)
                x += width_of(name) + pitch
