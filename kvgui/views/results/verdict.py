"""Whether it fits, why, and any reason to doubt it."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPalette, QPen
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QWidget

from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import headline, reason
from kvgui.views.controls import look_up_button
from kvgui.views.labels import ElidedLabel, heading, plain_label, plain_tooltip
from kvgui.views.results.card import Card
from kvgui.views.results.fitted_label import FittedLabel
from kvgui.views.theme import faded, verdict_colour

_ICON_SIZE, _SMALL_ICON_SIZE = 40, 18
# Each verdict's outline (none for a disc) and the strokes of its mark.
_GLYPHS: dict[Verdict, tuple[list[tuple[int, int]], list[tuple[float, float, float, float]]]] = {
    Verdict.FITS: ([], [(12.5, 20.5, 17.5, 25.5), (17.5, 25.5, 27.5, 15)]),
    Verdict.TIGHT: ([(20, 5), (37, 34), (3, 34)], [(20, 15, 20, 23), (20, 29, 20, 29.2)]),
    Verdict.DOES_NOT_FIT: (
        [(13, 4), (27, 4), (36, 13), (36, 27), (27, 36), (13, 36), (4, 27), (4, 13)],
        [(14, 14, 26, 26), (26, 14, 14, 26)],
    ),
    Verdict.WILL_NOT_START: ([(5, 5), (35, 5), (35, 35), (5, 35)], [(12, 20, 28, 20)]),
}
_HEADLINE_SCALES = (1.75, 1.55, 1.4, 1.25, 1.1, 1)
_FIRST_CLAIM = 1000  # a stretch that leaves the reason only what the headline does not need
_DOUBTS_SHOWN = 2  # the breakdown lists them all


class VerdictHeader(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.icon, self._doubts = VerdictIcon(), _Doubts()
        self.look_up = self._doubts.look_up
        self._headline, self._reason = FittedLabel(_HEADLINE_SCALES, most_lines=2), plain_label(wrap=True)
        self._reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._reason.setMinimumHeight(2 * self.fontMetrics().lineSpacing())  # so that nothing jumps
        self._reason.setMinimumWidth(1)
        self._headline.setObjectName("headline")
        self._reason.setObjectName("reason")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 6)
        grid.setHorizontalSpacing(12)
        grid.setVerticalSpacing(0)
        grid.setColumnStretch(1, 1)
        grid.addWidget(self.icon, 0, 0, 2, 1, Qt.AlignmentFlag.AlignTop)
        for row, widget in enumerate((self._headline, self._reason, self._doubts)):
            grid.addWidget(widget, row, 1)

    def present(self, estimate: Estimate, units: Units) -> None:
        self.icon.present(estimate.usage.verdict)
        self._headline.setText(headline(estimate))
        self._reason.setText(reason(estimate, units))
        self._doubts.present(estimate.unverified)


class VerdictLine(QWidget):
    """The verdict away from Fit."""

    def __init__(self) -> None:
        super().__init__()
        self.icon, self._reason = VerdictIcon(_SMALL_ICON_SIZE), ElidedLabel(muted=True)
        self.headline = FittedLabel((1, 0.9, 0.8))
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 4)
        row.setSpacing(8)
        row.addWidget(self.icon)
        row.addWidget(self.headline, stretch=_FIRST_CLAIM)
        row.addWidget(self._reason, stretch=1)

    def present(self, estimate: Estimate, units: Units) -> None:
        self.icon.present(estimate.usage.verdict)
        self.headline.setText(
            f"Unverified: {headline(estimate)}" if estimate.unverified else headline(estimate)
        )
        self.headline.setMaximumWidth(self.headline.full_width)
        self._reason.setText(reason(estimate, units))
        self.headline.setToolTip(plain_tooltip("\n".join([headline(estimate), *estimate.unverified])))


class VerdictIcon(QWidget):
    def __init__(self, size: int = _ICON_SIZE) -> None:
        super().__init__()
        self.verdict = Verdict.FITS
        self.setFixedSize(size, size)
        self.setAccessibleName(self.verdict)

    def present(self, verdict: Verdict) -> None:
        if verdict is not self.verdict:
            self.verdict = verdict
            self.setAccessibleName(verdict)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_verdict(painter, QRectF(self.rect()), self.verdict, self.palette())


def draw_verdict(painter: QPainter, square: QRectF, verdict: Verdict, palette: QPalette) -> None:
    outline, strokes = _GLYPHS[verdict]
    colour = verdict_colour(verdict, palette)
    pen = QPen(colour, 3.5, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)
    painter.save()
    painter.translate(square.topLeft())
    painter.scale(square.width() / _ICON_SIZE, square.height() / _ICON_SIZE)
    painter.setPen(pen)
    painter.setBrush(colour)
    if outline:
        painter.drawPolygon([QPointF(*corner) for corner in outline])
    else:
        painter.drawEllipse(QPointF(20, 20), 17, 17)
    pen.setColor(palette.color(QPalette.ColorRole.Base))
    painter.setPen(pen)
    painter.drawLines([QLineF(*stroke) for stroke in strokes])
    painter.restore()


class _Doubts(Card):
    def __init__(self) -> None:
        super().__init__()
        self._text = plain_label(wrap=True)
        self._text.setObjectName("unverified")
        self._text.setMinimumWidth(1)
        self.look_up = look_up_button()
        self.look_up.hide()
        grid = QGridLayout(self)
        grid.setContentsMargins(10, 6, 10, 6)
        grid.setHorizontalSpacing(12)
        grid.setVerticalSpacing(4)
        grid.setColumnStretch(1, 1)
        grid.addWidget(heading("Unverified"), 0, 0, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(self._text, 0, 1)
        grid.addWidget(self.look_up, 1, 1, Qt.AlignmentFlag.AlignLeft)

    def fill(self) -> QColor:
        return faded(verdict_colour(Verdict.TIGHT, self.palette()).lighter(130), 0.18)

    def present(self, doubts: list[str]) -> None:
        text = " ".join(doubts[:_DOUBTS_SHOWN])
        if len(doubts) > _DOUBTS_SHOWN:
            text += f" ({len(doubts) - _DOUBTS_SHOWN} more in the breakdown)"
        self._text.setText(text)
        self.setToolTip(plain_tooltip("\n".join(doubts)))
        self.setVisible(bool(doubts))
