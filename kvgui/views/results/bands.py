"""The memory chart's stacked bands. Importing this loads pyqtgraph and numpy, so `Plot` does it late."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette, QPen
from PySide6.QtWidgets import QGraphicsPathItem, QGraphicsScene

from kvgui.domain.stores import Part
from kvgui.loading import loading
from kvgui.planning.sweep import Sweep
from kvgui.views.results.axes import Axes
from kvgui.views.theme import part_colour

with loading():
    import numpy as np
    import pyqtgraph as pg


class Bands:
    def __init__(self, scene: QGraphicsScene) -> None:
        self._items: dict[Part, QGraphicsPathItem] = {}
        self._box = pg.ViewBox(enableMouse=False, enableMenu=False)
        self._box.disableAutoRange()
        scene.addItem(self._box)

    def present(self, curve: Sweep, axes: Axes, palette: QPalette) -> None:
        if list(self._items) != list(curve.bytes_by_part):
            self._replace_items(list(curve.bytes_by_part))
        values = np.array(curve.values, dtype=float)
        outline_x, floor = np.concatenate([values, values[::-1]]), np.zeros_like(values)
        for part, sizes in curve.bytes_by_part.items():
            roof = floor + np.array(sizes, dtype=float)
            outline_y = np.concatenate([roof, floor[::-1]]) / axes.top_bytes
            self._items[part].setPath(pg.arrayToQPath(outline_x, outline_y, finiteCheck=False))
            self._items[part].setBrush(part_colour(part, palette))
            floor = roof
        self._box.setGeometry(axes.area.adjusted(0, 0, -0.5, -0.5))  # a ViewBox adds half a pixel
        self._box.setRange(xRange=(1, axes.end), yRange=(0, 1), padding=0)
        self._box.updateMatrix()

    def _replace_items(self, parts: list[Part]) -> None:
        for item in self._items.values():
            self._box.removeItem(item)
        self._items = {part: QGraphicsPathItem() for part in parts}
        for item in self._items.values():
            item.setPen(QPen(Qt.PenStyle.NoPen))
            self._box.addItem(item, ignoreBounds=True)
