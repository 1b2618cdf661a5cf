"""One stacked bar for each device, against its budget."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from kvgui.domain.stores import Part
from kvgui.domain.units import Units, counted
from kvgui.domain.usage import HOST, Device, Usage, Verdict
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import device_name, margin, range_words, spare_word, total_range
from kvgui.views.labels import plain_tooltip, scaled
from kvgui.views.results.verdict import draw_verdict
from kvgui.views.theme import MUTED, faded, ink_on, part_colour, verdict_colour

MAX_ROWS, _BRIEF_ROWS = 4, 2
_WHISKER_ROOM = 15
_WHISKER_GAP = 6  # pixels between a whisker and its words
_SHORTEST_WHISKER = 5  # pixels; any less reads as a stray mark
_HATCH_STEP = 7
_ICON_SIZE = 16
_SMALL_PRINT = 0.85
_NAME_SHARE = 0.33  # of the width, at most


def shown_devices(usage: Usage, rows: int = MAX_ROWS) -> list[Device]:
    """The first few, the tightest card and the host always among them."""
    tightest = usage.fullest_card
    essential = [device for device in usage.devices if device is tightest or device.kind == HOST]
    others = [device for device in usage.devices if device not in essential]
    shown = (essential + others)[:rows]
    return sorted(shown, key=lambda device: (device.kind == HOST, device.first))  # the host comes last


def _part_name(device: Device, part: Part) -> str:
    """“Runtime” says too little of the one thing that a host holds, such as a second tier of cache."""
    labels = [term.label for term in device.terms if term.part is part]
    return labels[0] if device.kind == HOST and part is Part.RUNTIME and len(labels) == 1 else part


class MemoryBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.devices: list[Device] = []
        self._units = Units.BINARY
        self._rows = MAX_ROWS
        self._footnote = ""
        self._tightest: Device | None = None
        self._margins: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self.setAccessibleName("Memory in use")

    def set_brief(self, brief: bool) -> None:
        self._rows = _BRIEF_ROWS if brief else MAX_ROWS

    def present(self, estimate: Estimate, units: Units) -> None:
        self.devices, self._units = shown_devices(estimate.usage, self._rows), units
        self._tightest = estimate.usage.tightest
        self._margins = {d.name: margin(d, units, spare_word(estimate, d)) for d in self.devices}
        self._names = {d.name: device_name(estimate, d) for d in self.devices}
        padding = 12 if len(self.devices) == 1 else 2
        self.setFixedHeight(len(self.devices) * (self.fontMetrics().height() + padding + _WHISKER_ROOM))
        description = "\n".join(map(self._describe, self.devices))
        hidden = sum(d.count for d in estimate.usage.devices) - sum(d.count for d in self.devices)
        self._footnote = f"+{counted(hidden, 'GPU')}" if hidden else ""
        if hidden:
            description += f"\nNot shown: {counted(hidden, 'GPU')}. The fullest always has a bar."
        self.setAccessibleDescription(description)
        self.setToolTip(plain_tooltip(description))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        several, width_of = len(self.devices) > 1, self.fontMetrics().horizontalAdvance
        names = [shown for name, shown in self._names.items() if several or shown != name]
        if not several and self.devices[0].count > 1:
            names = ["Per GPU"]
        longest = round(self.width() * _NAME_SHARE)
        names = [self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, longest) for name in names]
        indent = max((width_of(name) + 12 for name in (*names, self._footnote) if name), default=0)
        outdent = max(width_of(d.verdict.value) + _ICON_SIZE + 18 for d in self.devices) if several else 0
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row, device in enumerate(self.devices):
                pitch = self.height() // len(self.devices)
                box = QRectF(0, row * pitch, self.width(), pitch - _WHISKER_ROOM)
                if names:
                    painter.setPen(self.palette().color(MUTED))
                    painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, names[row])
                self._draw_bar(painter, box.adjusted(indent, 0, -outdent, 0), device)
                if several:
                    self._draw_verdict(
                        painter, box.adjusted(box.width() - outdent + 10, 0, 0, 0), device.verdict
                    )
            painter.setFont(scaled(self.font(), _SMALL_PRINT))
            painter.setPen(self.palette().color(MUTED))
            painter.drawText(0, self.height() - 3, self._footnote)

    def _draw_verdict(self, painter: QPainter, box: QRectF, verdict: Verdict) -> None:
        square = QRectF(box.left(), box.center().y() - _ICON_SIZE / 2, _ICON_SIZE, _ICON_SIZE)
        draw_verdict(painter, square, verdict, self.palette())
        painter.setPen(self.palette().text().color())
        painter.drawText(box.adjusted(_ICON_SIZE + 5, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, verdict.value)

    def _describe(self, device: Device) -> str:
        sizes = device.bytes_by_part().items()
        parts = [f"{_part_name(device, part)} {self._units.size(size)}" for part, size in sizes]
        parts += filter(None, (range_words(device, self._units), self._margins[device.name]))
        description = f"{self._names[device.name]}: {', '.join(parts)}."
        return f"{description} {device.verdict}." if len(self.devices) > 1 else description

    def _draw_bar(self, painter: QPainter, box: QRectF, device: Device) -> None:
        palette, full_bytes = self.palette(), max(device.used_bytes, device.budget_bytes, 1)

        def span(from_bytes: int, to_bytes: int) -> QRectF:
            left, right = (round(box.width() * min(1, size / full_bytes)) for size in (from_bytes, to_bytes))
            return QRectF(box.left() + left, box.top(), right - left, box.height())

        painter.fillRect(box, palette.alternateBase())
        free = span(device.used_bytes, full_bytes)
        wordings = [self._margins[device.name], margin(device, self._units, "unused")]
        captions = [(free, palette.color(MUTED), wordings)]
        start_bytes = 0
        for part, size_bytes in device.bytes_by_part().items():
            segment, colour = span(start_bytes, start_bytes + size_bytes), part_colour(part, palette)
            painter.fillRect(segment, colour)
            if segment.width() > 3:
                painter.fillRect(segment.adjusted(segment.width() - 1, 0, 0, 0), palette.base())
            name, size = _part_name(device, part), self._units.size(size_bytes)
            if start_bytes < device.budget_bytes < start_bytes + size_bytes:  # keep clear of the budget mark
                sides = (
                    span(start_bytes, device.budget_bytes),
                    span(device.budget_bytes, start_bytes + size_bytes),
                )
                segment = max(sides, key=QRectF.width)
            captions.append((segment, ink_on(colour), [f"{name}  {size}", name, size]))
            start_bytes += size_bytes
        if device.free_bytes < 0:
            self._draw_overflow(painter, span(device.budget_bytes, full_bytes))
        for caption in captions:
            self._draw_caption(painter, *caption)
        corners = QPainterPath()  # painted over, because a clip would have jagged edges
        corners.addRect(box)
        corners.addRoundedRect(box, 6, 6)
        painter.fillPath(corners, palette.base())
        low_bytes, high_bytes = total_range(device)
        if device.verdict is Verdict.DOES_NOT_FIT:
            self._explain_overflow(painter, box, device)
        elif (whisker := span(low_bytes, high_bytes)).width() >= _SHORTEST_WHISKER:
            self._draw_whisker(painter, whisker, runs_off=high_bytes > full_bytes)
            if device is self._tightest:
                self._explain_whisker(painter, whisker, box, range_words(device, self._units))

    def _draw_caption(self, painter: QPainter, box: QRectF, ink: QColor, wordings: list[str]) -> None:
        """The first wording that fits, if any."""
        fitting = (text for text in wordings if self.fontMetrics().horizontalAdvance(text) + 6 <= box.width())
        painter.setPen(ink)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, next(fitting, ""))

    def _draw_overflow(self, painter: QPainter, box: QRectF) -> None:
        alarm, height = verdict_colour(Verdict.DOES_NOT_FIT, self.palette()), box.height()
        painter.save()
        painter.setClipRect(box)
        painter.setPen(QPen(faded(self.palette().base().color(), 0.28), 2))
        starts = range(int(box.left() - height), int(box.right()), _HATCH_STEP)
        painter.drawLines([QLineF(x, box.bottom(), x + height, box.top()) for x in starts])
        painter.restore()
        painter.fillRect(QRectF(box.left() - 3, box.top(), 4, height), self.palette().base())
        painter.fillRect(QRectF(box.left() - 2, box.top(), 2, height), alarm)
        painter.fillRect(QRectF(box.left(), box.bottom() - 3, box.width(), 3), alarm)

    def _explain_overflow(self, painter: QPainter, bar: QRectF, device: Device) -> None:
        words = f"{margin(device, self._units)} the budget of {self._units.size(device.budget_bytes)}"
        painter.setFont(scaled(self.font(), _SMALL_PRINT, bold=True))
        painter.setPen(verdict_colour(Verdict.DOES_NOT_FIT, self.palette()))
        left = bar.right() - painter.fontMetrics().horizontalAdvance(words)
        painter.drawText(QPointF(left, bar.bottom() + _WHISKER_ROOM - 3), words)
        painter.setFont(self.font())

    def _draw_whisker(self, painter: QPainter, box: QRectF, runs_off: bool) -> None:
        colour, y = self.palette().color(MUTED), box.bottom() + 7
        painter.fillRect(QRectF(box.left(), y, box.width(), 1), colour)
        for x in [box.left()] if runs_off else [box.left(), box.right() - 1]:
            painter.fillRect(QRectF(x, y - 2, 1, 5), colour)

    def _explain_whisker(self, painter: QPainter, whisker: QRectF, bar: QRectF, words: str) -> None:
        """Beside it, on whichever side has the room."""
        painter.setFont(scaled(self.font(), _SMALL_PRINT))
        painter.setPen(self.palette().color(MUTED))
        width = painter.fontMetrics().horizontalAdvance(words)
        left = whisker.left() - width - _WHISKER_GAP
        if left < bar.left():
            left = whisker.right() + _WHISKER_GAP
        painter.drawText(QPointF(left, bar.bottom() + _WHISKER_ROOM - 4), words)
        painter.setFont(self.font())
