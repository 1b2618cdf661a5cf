"""The four figures that are always on screen."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from kvgui.domain.units import Units
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import Figure, key_figures
from kvgui.views.labels import ElidedLabel, plain_label, scaled
from kvgui.views.results.card import Card

_VALUE_SCALES = (2.0, 1.7, 1.4, 1.1)


class Tiles(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._tiles = [_Tile(index) for index in range(4)]
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(10)
        for tile in self._tiles:
            row.addWidget(tile, stretch=1)

    def present(self, estimate: Estimate, units: Units) -> None:
        for tile, figure in zip(self._tiles, key_figures(estimate, units), strict=True):
            tile.present(figure)


class _Tile(Card):
    def __init__(self, index: int) -> None:
        super().__init__()
        self._label, self._value, self._detail = (
            ElidedLabel(muted=True),
            plain_label(),
            ElidedLabel(muted=True),
        )
        self._fonts = [scaled(self.font(), factor, bold=True) for factor in _VALUE_SCALES]
        self._value.setObjectName(f"figure_{index}")
        self._value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._value.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._value.setFixedHeight(QFontMetrics(self._fonts[0]).height() + 2)
        self._detail.setObjectName(f"detail_{index}")
        column = QVBoxLayout(self)
        column.setContentsMargins(14, 11, 8, 11)
        column.setSpacing(2)
        for label in (self._label, self._value, self._detail):
            column.addWidget(label)

    def present(self, figure: Figure) -> None:
        self._label.setText(figure.label)
        self._detail.setText(figure.detail)
        if figure.value != self._value.text():
            self._value.setText(figure.value)
            self._value.setAccessibleName(f"{figure.label}: {figure.value}")
            self._fit_value()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_value()

    def _fit_value(self) -> None:
        """A number shrinks rather than lose digits."""
        text, room = self._value.text(), self._value.width()
        fitting = (font for font in self._fonts if QFontMetrics(font).horizontalAdvance(text) <= room)
        if (font := next(fitting, self._fonts[-1])) != self._value.font():
            self._value.setFont(font)
