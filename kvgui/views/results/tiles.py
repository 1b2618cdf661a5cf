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

_VALUE_SCALES = (2.0, 1.7, 1.4, 1.1, 0.95, 0.8)
_BRIEF_VALUE_SCALES = _VALUE_SCALES[2:]
_RULE_MARGIN, _SHORTEST_RULE, _RULE_GAP = 12, 2, 1  # pixels, of the rule that splits the cache by kind


class Tiles(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._tiles = [_Tile(index) for index in range(4)]
        self._notes = _Notes()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(5)
        for column, tile in enumerate(self._tiles):
            grid.addWidget(tile, 0, column)
            grid.setColumnStretch(column, 1)
        grid.addWidget(self._notes, 1, 0, 1, len(self._tiles))

    def set_brief(self, brief: bool) -> None:
        for tile in self._tiles:
            tile.set_brief(brief)
        self._notes.set_lines(1 if brief else 2)

    def present(self, estimate: Estimate, units: Units) -> None:
        sizes = {part: estimate.usage.total_bytes({part}) for part in Part if part in CACHE_PARTS}
        kinds = {part: size for part, size in sizes.items() if size}
        cache_tile = self._tiles[0]
        for tile, figure in zip(self._tiles, key_figures(estimate, units), strict=True):
            tile.present(figure, kinds if tile is cache_tile and len(kinds) > 1 else {}, units)
        self._notes.present(" ".join(estimate.remarks), textbook_line(estimate, units))


class _Notes(QWidget):
    """A fixed number of lines, so that nothing jumps. Remarks take the first, and the textbook the rest."""

    def __init__(self) -> None:
        super().__init__()
        self._remarks, self._textbook = ElidedLabel(), ElidedLabel(muted=True)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for name, label in (("remarks", self._remarks), ("textbook", self._textbook)):
            label.setObjectName(name)
            column.addWidget(label)
        self.set_lines(2)

    def set_lines(self, lines: int) -> None:
        self._lines = lines
        self.setFixedHeight(lines * self.fontMetrics().height())
        self._share_lines()

    def present(self, remarks: str, textbook: str) -> None:
        reshare = bool(remarks) != bool(self._remarks.text())
        self._remarks.setText(remarks)
        self._textbook.setText(textbook)
        if reshare:
            self._share_lines()

    def _share_lines(self) -> None:
        has_remarks = bool(self._remarks.text())
        textbook_lines = self._lines - 1 if has_remarks else self._lines
        self._remarks.setVisible(has_remarks)
        self._textbook.setVisible(textbook_lines > 0)
        self._textbook.set_lines(max(1, textbook_lines))


class _Tile(Card):
    def __init__(self, index: int) -> None:
        super().__init__()
        self._label = ElidedLabel(muted=True)
        self._value = plain_label()
        self._detail = ElidedLabel(muted=True)
        self._figure = Figure("", "", "")
        self._split: dict[Part, int] = {}
        self._value.setObjectName(f"figure_{index}")
        self._value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._value.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._detail.setObjectName(f"detail_{index}")
        self._column = QVBoxLayout(self)
        self._column.setSpacing(0)
        for label in (self._label, self._value, self._detail):
            self._column.addWidget(label)
        self.set_brief(False)

    def set_brief(self, brief: bool) -> None:
        """A smaller figure, with its detail only in the tooltip."""
        scales = _BRIEF_VALUE_SCALES if brief else _VALUE_SCALES
        self._fonts = [scaled(self.font(), factor, bold=True) for factor in scales]
        self._value.setFixedHeight(QFontMetrics(self._fonts[0]).height())
        self._column.setContentsMargins(12, 4 if brief else 8, 6, 8 if brief else 11)
        self._detail.setHidden(brief)
        self._fit_value()

    def present(self, figure: Figure, split: dict[Part, int], units: Units) -> None:
        """`split` is the cache's kinds, for a rule along the foot: beside the weights they vanish."""
        self._label.setText(figure.label)
        self._figure = figure
        self.setAccessibleName(figure.label)
        words = "\n".join([figure.detail, *(f"{part}: {units.size(size)}" for part, size in split.items())])
        self.setToolTip(plain_tooltip(words))
        self.setAccessibleDescription(words)
        self._fit_detail()
        if figure.value != self._value.text():
            self._value.setText(figure.value)
            self._value.setAccessibleName(f"{figure.label}: {figure.value}")
            self._fit_value()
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
