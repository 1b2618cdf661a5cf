"""The model's layers in order, in the colours of the chart."""

from itertools import groupby

from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QSizePolicy, QToolTip, QVBoxLayout, QWidget

from kvgui.domain.layer_groups import composition, grouped
from kvgui.domain.model import Layer, Model
from kvgui.views.labels import ElidedLabel, plain_tooltip
from kvgui.views.theme import MUTED, faded, part_colour

HEIGHT = 10
_NARROWEST_CELL = 3  # pixels; narrower layers of one kind are drawn as one run


def draw_layer(painter: QPainter, box: QRectF, layer: Layer, palette: QPalette) -> None:
    """A band for each store; hollow without any."""
    for index, store in enumerate(layer.stores):
        top, bottom = (round(box.height() * edge / len(layer.stores)) for edge in (index, index + 1))
        band = QRectF(box.left(), box.top() + top, box.width(), bottom - top)
        painter.fillRect(band, part_colour(store.part, palette))
    if not layer.stores:
        rim = faded(palette.color(MUTED), 0.6)
        painter.fillRect(box, rim)
        inset = 1 if box.width() > 2 else 0
        painter.fillRect(box.adjusted(inset, 1, -inset, -1), palette.window())


class LayerCells(QWidget):
    clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.layers: tuple[Layer, ...] = ()
        self.setFixedHeight(HEIGHT)

    def present(self, layers: tuple[Layer, ...]) -> None:
        self.layers = layers
        self.update()

    def tooltip_at(self, x: int) -> str:
        index = max(0, min(x * len(self.layers) // self.width(), len(self.layers) - 1))
        return f"Layer {index + 1:,} of {len(self.layers):,}: {self.layers[index].label}"

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and len(self.layers) > 1:
            QToolTip.showText(event.globalPos(), plain_tooltip(self.tooltip_at(event.x())), self)
            return True
        return super().event(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton:
            self.clicked.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        count, palette = len(self.layers), self.palette()
        apart = self.width() >= _NARROWEST_CELL * count
        gap = 1 if apart else 0
        runs = [(index, index + 1) for index in range(count)] if apart else _runs_of_one_kind(self.layers)
        pitch = (self.width() + gap) / max(1, count)
        with QPainter(self) as painter:
            # Layers finer than a pixel blend, so that a pattern does not alias into a false one.
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, not apart)
            for start, end in runs:
                left, right = start * pitch, end * pitch
                if apart:
                    left, right = round(left), round(right)
                draw_layer(painter, QRectF(left, 0, right - left - gap, HEIGHT), self.layers[start], palette)


def _runs_of_one_kind(layers: tuple[Layer, ...]) -> list[tuple[int, int]]:
    """Where each run of layers with the same stores starts and ends."""
    runs, start = [], 0
    for _, run in groupby(layers, lambda layer: layer.stores):
        end = start + len(list(run))
        runs.append((start, end))
        start = end
    return runs


class LayerStrip(QWidget):
    """The cells, and the same in words."""

    def __init__(self) -> None:
        super().__init__()
        self._model: Model | None = None
        self.cells, self.caption = LayerCells(), ElidedLabel(muted=True)
        self.cells.setObjectName("layer_strip")
        self.cells.setAccessibleName("Layers in order")
        self.cells.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 2, 0, 0)
        column.setSpacing(1)
        column.addWidget(self.cells)
        column.addWidget(self.caption)

    def present(self, model: Model) -> None:
        if model is self._model:
            return
        self._model = model
        self.cells.present(model.layers)
        self.caption.setText(f"Kinds of layer: {composition(model)}")
        kinds = "; ".join(f"{len(group):,} × {group[0].label}" for group in grouped(model).groups)
        self.cells.setAccessibleDescription(kinds)
        self.cells.setToolTip(plain_tooltip(kinds))
