"""The comparison's scales: bytes or shares of a budget, even or logarithmic."""

from math import ceil, log

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QWidget

from kvgui.domain.units import Units, significant
from kvgui.planning.compare_lines import View
from kvgui.views.results.axes import Axes
from kvgui.views.results.ticks import count_label, percent_ticks

WHOLE_BUDGET = 10_000  # the height of 100%, where the scale is a share
_EVEN_HEADROOM, _LOG_HEADROOM = 1.08, 1.4  # the top of the chart, over the highest thing on it
_LEAST_LOG_SPAN = 12  # enough for two ticks


class Scales(Axes):
    def __init__(
        self,
        widget: QWidget,
        view: View,
        values: tuple[int, int],
        heights: tuple[float, float],
        units: Units,
        in_shares: bool,
    ) -> None:
        """`values` and `heights` are the least and the most that must show."""
        (self._start, end), (lowest, highest) = values, heights
        top = ceil(max(1, highest) * (_LOG_HEADROOM if view.logarithmic else _EVEN_HEADROOM))
        super().__init__(widget, view.axis, end, top, units)
        self._floor = min(lowest / _LOG_HEADROOM, top / _LEAST_LOG_SPAN)
        self.logarithmic, self._in_shares = view.logarithmic, in_shares

    def point(self, value: int, size_bytes: float = 0) -> QPointF:
        if not self.logarithmic:
            return super().point(value, size_bytes)
        across = log(max(value, self._start) / self._start, self.end / self._start)
        up = log(max(size_bytes, self._floor) / self._floor, self.top_bytes / self._floor)
        return self.area.bottomLeft() + QPointF(self.area.width() * across, -self.area.height() * up)

    def vertical_ticks(self, most: int) -> dict[float, str]:
        if self.logarithmic:
            return self._log_ticks(most)
        if self._in_shares:
            return percent_ticks(self.top_bytes, WHOLE_BUDGET, most)
        return super().vertical_ticks(most)

    def horizontal_ticks(self, most: int) -> dict[int, str]:
        if not self.logarithmic:
            return super().horizontal_ticks(most)
        powers = [2**power for power in range(self.end.bit_length()) if 2**power >= self._start]
        return {value: count_label(self._axis, value) for value in powers[:: -ceil(len(powers) / most)]}

    def _log_ticks(self, most: int) -> dict[float, str]:
        """Powers of ten in each unit, with 2 and 5 between them where there is room."""
        units: dict[str, float] = {f" {name}": size for name, size in self._units.ladder.items()}
        powers = range(3)
        if self._in_shares:
            units, powers = {"%": WHOLE_BUDGET / 100}, range(-2, 9)
        for digits in ((1, 2, 5), (1,)):
            ticks = {
                number * scale: f"{significant(number)}{name}"
                for name, scale in units.items()
                for number in (digit * 10.0**power for power in powers for digit in digits)
                if self._floor <= number * scale <= self.top_bytes
            }
            if len(ticks) <= most + 1:
                return ticks
        return dict(list(ticks.items())[:: ceil(len(ticks) / most)])
