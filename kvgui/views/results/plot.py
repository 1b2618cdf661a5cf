"""Memory stacked against context or batch. `Bands` fills it, and `Guides` draws around them."""

from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView

from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import Units
from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis
from kvgui.planning.sweep import Sweep, sweep
from kvgui.viewmodels.jobs import Pause
from kvgui.views.results.guides import Guides

if TYPE_CHECKING:
    from kvgui.views.results.bands import Bands

_FIRST_PAINT_PATIENCE_MS = 500  # a covered window is never painted


class Plot(QGraphicsView):
    picked = Signal(int)

    def __init__(self, defers_bands: bool = False) -> None:
        """With `defers_bands`, the window is painted once before the plotting library is loaded."""
        super().__init__()
        self.guides: Guides | None = None
        self._curve: Sweep | None = None
        self._bands: Bands | None = None
        self._pointer_x: float | None = None
        self._first_paint = Pause(self, self._add_bands)
        self.setScene(QGraphicsScene(self))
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
        if not defers_bands:
            self._add_bands()

    @property
    def bands(self) -> list[Part]:
        """From the bottom up."""
        return list(self._curve.bytes_by_part) if self._curve else []

    def present(self, estimate: Estimate, axis: Axis, units: Units, cache_alone: bool = False) -> None:
        curve = sweep(estimate, axis)
        if cache_alone and estimate.model.store_counts:
            caches = {part: sizes for part, sizes in curve.bytes_by_part.items() if part in CACHE_PARTS}
            curve = replace(curve, bytes_by_part=caches, budget_bytes=0)
        self._curve, self.guides = curve, Guides(self, estimate, curve, units)
        self.setAccessibleDescription(self.guides.limit_caption)
        self._arrange()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._bands is None:
            self._first_paint.start(_FIRST_PAINT_PATIENCE_MS)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._bands is None:
            self._first_paint.start(0)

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
            self._arrange()

    def _add_bands(self) -> None:
        from kvgui.views.results.bands import Bands

        self._bands = Bands(self.scene())
        self._arrange()

    def _arrange(self) -> None:
        if self.guides is None or self._curve is None:
            return
        whole = QRectF(self.viewport().rect())
        self.setSceneRect(whole)
        self.guides.arrange(whole)
        if self._bands:
            self._bands.present(self._curve, self.guides, self.palette())
        self.viewport().update()
