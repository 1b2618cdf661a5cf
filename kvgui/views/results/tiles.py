"""The four figures that are always on screen."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from kvgui.domain.stores import CACHE_PARTS, Part
from kvgui.domain.units import Units
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import Figure
from kvgui.reports.tiles import tile_figures
from kvgui.views.labels import ElidedLabel, plain_tooltip
from kvgui.views.results.card import Card
from kvgui.views.results.fitted_label import FittedLabel
from kvgui.views.theme import part_colour

_VALUE_SCALES = (1.7, 1.4, 1.1, 0.95, 0.8)
_BRIEF_VALUE_SCALES = _VALUE_SCALES[1:]
_RULE_MARGIN, _SHORTEST_RULE, _RULE_GAP = 12, 2, 1  # pixels, of the rule that splits the cache by kind


class Tiles(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._tiles = [_Tile(index) for index in range(4)]
        self._remarks = ElidedLabel()  # its line is kept free, so that a remark moves nothing
        self._remarks.setObjectName("remarks")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(5)
        for column, tile in enumerate(self._tiles):
            grid.addWidget(tile, 0, column)
            grid.setColumnStretch(column, 1)
        grid.addWidget(self._remarks, 1, 0, 1, len(self._tiles))

    def set_brief(self, brief: bool) -> None:
        for tile in self._tiles:
            tile.set_brief(brief)

    def present(self, estimate: Estimate, units: Units) -> None:
        sizes = {part: estimate.usage.total_bytes({part}) for part in Part if part in CACHE_PARTS}
        kinds = {part: size for part, size in sizes.items() if size}
        cache_tile = self._tiles[0]
        for tile, figure in zip(self._tiles, tile_figures(estimate, units), strict=True):
            tile.present(figure, kinds if tile is cache_tile and len(kinds) > 1 else {}, units)
        self._remarks.setText(" ".join(estimate.remarks))


class _Tile(Card):
    def __init__(self, index: int) -> None:
        super().__init__()
        self._label = ElidedLabel(muted=True)
        self._value = FittedLabel(_VALUE_SCALES)
        self._detail = ElidedLabel(muted=True)
        self._figure = Figure("", "", "")
        self._split: dict[Part, int] = {}
        self._value.setObjectName(f"figure_{index}")
        self._value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._detail.setObjectName(f"detail_{index}")
        self._column = QVBoxLayout(self)
        self._column.setSpacing(0)
        for label in (self._label, self._value, self._detail):
            self._column.addWidget(label)
        self.set_brief(False)

    def set_brief(self, brief: bool) -> None:
        """A smaller figure, with its detail only in the tooltip."""
        self._value.set_scales(_BRIEF_VALUE_SCALES if brief else _VALUE_SCALES)
        self._column.setContentsMargins(12, 4 if brief else 7, 6, 8 if brief else 9)
        self._detail.setHidden(brief)

    def present(self, figure: Figure, split: dict[Part, int], units: Units) -> None:
        """`split` is the cache's kinds, for a rule along the foot: beside the weights they vanish."""
        self._label.setText(figure.label)
        self._figure = figure
        self.setAccessibleName(figure.label)
        words = "\n".join([figure.detail, *(f"{part}: {units.size(size)}" for part, size in split.items())])
        self.setToolTip(plain_tooltip(words))
        self.setAccessibleDescription(words)
        self._fit_detail()
        self._value.setText(figure.value)
        self._value.setAccessibleName(f"{figure.label}: {figure.value}")
        if split != self._split:
            self._split = split
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        left = _RULE_MARGIN
        room = self.width() - 2 * _RULE_MARGIN - (_SHORTEST_RULE + _RULE_GAP) * len(self._split)
        total_bytes = sum(self._split.values())
        with QPainter(self) as painter:
            for part, size_bytes in self._split.items():
                width = _SHORTEST_RULE + round(room * size_bytes / total_bytes)
                painter.fillRect(QRect(left, self.height() - 6, width, 3), part_colour(part, self.palette()))
                left += width + _RULE_GAP

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_detail()

    def _fit_detail(self) -> None:
        fits = self.fontMetrics().horizontalAdvance(self._figure.detail) < self._detail.width()
        self._detail.setText(self._figure.detail if fits else self._figure.brief)
