"""The four figures that are always on screen."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QVBoxLayout, QWidget

from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import Units
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import Figure, key_figures, textbook_line
from kvgui.views.labels import ElidedLabel, plain_label, plain_tooltip, scaled
from kvgui.views.results.card import Card
from kvgui.views.theme import part_colour

_VALUE_SCALES = (2.0, 1.7, 1.4, 1.1)


class Tiles(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._tiles = [_Tile(index) for index in range(4)]
        self._textbook = ElidedLabel(muted=True, lines=2)  # keeps its lines when empty, so that nothing jumps
        self._textbook.setObjectName("textbook")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(5)
        for column, tile in enumerate(self._tiles):
            grid.addWidget(tile, 0, column)
            grid.setColumnStretch(column, 1)
        grid.addWidget(self._textbook, 1, 0, 1, len(self._tiles))

    def present(self, estimate: Estimate, units: Units) -> None:
        for tile, figure in zip(self._tiles, key_figures(estimate, units), strict=True):
            tile.present(figure)
        sizes = {part: estimate.usage.total_bytes({part}) for part in Part if part in CACHE_PARTS}
        self._tiles[0].show_split({part: size for part, size in sizes.items() if size}, units)
        self._textbook.setText(textbook_line(estimate, units))


class _Tile(Card):
    def __init__(self, index: int) -> None:
        super().__init__()
        self._label, self._value, self._detail = (
            ElidedLabel(muted=True),
            plain_label(),
            ElidedLabel(muted=True),
        )
        self._figure = Figure("", "", "")
        self._split: dict[Part, int] = {}
        self._fonts = [scaled(self.font(), factor, bold=True) for factor in _VALUE_SCALES]
        self._value.setObjectName(f"figure_{index}")
        self._value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._value.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._value.setFixedHeight(QFontMetrics(self._fonts[0]).height() + 2)
        self._detail.setObjectName(f"detail_{index}")
        column = QVBoxLayout(self)
        column.setContentsMargins(12, 10, 6, 12)
        column.setSpacing(2)
        for label in (self._label, self._value, self._detail):
            column.addWidget(label)

    def present(self, figure: Figure) -> None:
        self._label.setText(figure.label)
        self._figure = figure
        self._fit_detail()
        if figure.value != self._value.text():
            self._value.setText(figure.value)
            self._value.setAccessibleName(f"{figure.label}: {figure.value}")
            self._fit_value()

    def show_split(self, sizes: dict[Part, int], units: Units) -> None:
        """A rule along the foot, in the proportions of the cache's kinds: beside the weights they vanish."""
        split = sizes if len(sizes) > 1 else {}
        words = "\n".join(f"{part}: {units.size(size)}" for part, size in split.items())
        self.setToolTip(plain_tooltip(words))
        self.setAccessibleDescription(words)
        if split != self._split:
            self._split = split
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        left, room, total_bytes = 12, self.width() - 24 - 3 * len(self._split), sum(self._split.values())
        with QPainter(self) as painter:
            for part, size_bytes in self._split.items():
                width = 2 + round(room * size_bytes / total_bytes)
                painter.fillRect(QRect(left, self.height() - 10, width, 4), part_colour(part, self.palette()))
                left += width + 1

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_value()
        self._fit_detail()

    def _fit_detail(self) -> None:
        fits = self.fontMetrics().horizontalAdvance(self._figure.detail) < self._detail.width()
        self._detail.setText(self._figure.detail if fits else self._figure.brief)

    def _fit_value(self) -> None:
        """A number shrinks rather than lose digits."""
        text, room = self._value.text(), self._value.width()
        fitting = (font for font in self._fonts if QFontMetrics(font).horizontalAdvance(text) <= room)
        if (font := next(fitting, self._fonts[-1])) != self._value.font():
            self._value.setFont(font)
