"""Memory stacked against context or batch. The bands are pyqtgraph's; `Guides` draws around them."""

import numpy as np
import pyqtgraph as pg
from msgspec.structs import replace
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QFrame, QGraphicsPathItem, QGraphicsScene, QGraphicsView

from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import Units
from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis
from kvgui.planning.sweep import sweep
from kvgui.views.results.guides import Guides
from kvgui.views.theme import part_colour


class Plot(QGraphicsView):
    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.bands: dict[Part, QGraphicsPathItem] = {}
        self.guides: Guides | None = None
        self._pointer_x: float | None = None
        self._box = pg.ViewBox(enableMouse=False, enableMenu=False)
        self._box.disableAutoRange()
        self.setScene(QGraphicsScene(self))
        self.scene().addItem(self._box)
        self.setInteractive(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.NoViewportUpdate)  # one paint per edit
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(70)
        self.setAccessibleName("Memory chart")
        self.viewport().setMouseTracking(True)
        self.viewport().setCursor(Qt.CursorShape.CrossCursor)

    def present(self, estimate: Estimate, axis: Axis, units: Units, cache_alone: bool = False) -> None:
        curve = sweep(estimate, axis)
        if cache_alone and estimate.model.store_counts:
            caches = {part: sizes for part, sizes in curve.bytes_by_part.items() if part in CACHE_PARTS}
            curve = replace(curve, bytes_by_part=caches, budget_bytes=0)
        self.guides = Guides(self, estimate, curve, units)
        self.setAccessibleDescription(self.guides.limit_caption)
        if list(self.bands) != list(curve.bytes_by_part):
            self._replace_bands(list(curve.bytes_by_part))
        values = np.array(curve.values, dtype=float)
        outline_x, floor = np.concatenate([values, values[::-1]]), np.zeros_like(values)
        for part, sizes in curve.bytes_by_part.items():
            roof = floor + np.array(sizes, dtype=float)
            outline_y = np.concatenate([roof, floor[::-1]]) / self.guides.top_bytes
            self.bands[part].setPath(pg.arrayToQPath(outline_x, outline_y, finiteCheck=False))
            floor = roof
        self._arrange()

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        if self.guides:
            self.guides.draw_axes(painter)

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        if self.guides:
            self.guides.draw_marks(painter, self.hovered)

    @property
    def hovered(self) -> int | None:
        if self.guides is None or self._pointer_x is None:
            return None
        return self.guides.value_at(self._pointer_x)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        inside = self.guides and self.guides.area.adjusted(-6, 0, 6, 24).contains(event.position())
        self._pointer_x = event.position().x() if inside else None
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        if event.button() is Qt.MouseButton.LeftButton and self.hovered:
            self.picked.emit(self.hovered)

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer_x = None
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange:
            self._recolour()

    def _replace_bands(self, parts: list[Part]) -> None:
        for band in self.bands.values():
            self._box.removeItem(band)
        self.bands = {part: QGraphicsPathItem() for part in parts}
        for band in self.bands.values():
            band.setPen(QPen(Qt.PenStyle.NoPen))
            self._box.addItem(band, ignoreBounds=True)
        self._recolour()

    def _recolour(self) -> None:
        for part, band in self.bands.items():
            band.setBrush(part_colour(part, self.palette()))

    def _arrange(self) -> None:
        if self.guides is None:
            return
        whole = QRectF(self.viewport().rect())
        self.setSceneRect(whole)
        self.guides.arrange(whole)
        self._box.setGeometry(self.guides.area.adjusted(0, 0, -0.5, -0.5))  # a ViewBox adds half a pixel
        self._box.setRange(xRange=(1, self.guides.end), yRange=(0, 1), padding=0)
        self._box.updateMatrix()
        self.viewport().update()
