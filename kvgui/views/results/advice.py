"""Under the verdict: the smallest changes that would make it fit, each one click away."""

from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QHBoxLayout, QSizePolicy, QWidget

from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.planning.advice import MOST_ADVICE, Advice
from kvgui.reports.speed import advice_outcome
from kvgui.viewmodels.advisor import Advisor
from kvgui.viewmodels.document import Document
from kvgui.views.labels import ElidedLabel, plain_tooltip, scaled
from kvgui.views.theme import MUTED, faded, verdict_colour

_NOTHING = "No change of one or two inputs makes this fit. Try the GPUs tab."
_PADDING_X, _PADDING_Y = 13, 6
_STALE_OPACITY = 0.45
_NARROWEST_CHARACTERS = 34
_ALL_LINES = 3  # title, gain, and speed with cost


class AdviceStrip(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.advisor = Advisor(document, self)
        self.buttons = [AdviceButton() for _ in range(MOST_ADVICE)]
        self.nothing = ElidedLabel(_NOTHING, muted=True)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 10)
        row.setSpacing(10)
        for index, button in enumerate(self.buttons):
            button.clicked.connect(partial(self._choose, index))
            row.addWidget(button, stretch=1)
        row.addWidget(self.nothing, stretch=1)
        self.advisor.changed.connect(self._present)
        self.hide()

    def set_brief(self, brief: bool) -> None:
        """In a low window, titles alone; the rest is in their tooltips."""
        for button in self.buttons:
            button.set_lines(1 if brief else _ALL_LINES)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._present()

    def _choose(self, index: int, _checked: bool = False) -> None:
        self.advisor.apply(index)

    def _present(self) -> None:
        advisor = self.advisor
        room = max(2, self.width() // self.fontMetrics().horizontalAdvance("x" * _NARROWEST_CHARACTERS))
        for index, button in enumerate(self.buttons):
            if index < len(advisor.advice):
                button.present(advisor.advice[index], advisor.document.units, advisor.current)
            button.setVisible(index < min(room, len(advisor.advice)))
        self.nothing.setVisible(not advisor.advice)
        self.nothing.setEnabled(advisor.current)
        self.setVisible(advisor.wanted)


class AdviceButton(QAbstractButton):
    """Stale advice is dimmed and inert, but not disabled: that would throw the focus into the form."""

    def __init__(self) -> None:
        super().__init__()
        self._texts = ("", "", "")
        self._verdict = Verdict.FITS
        self._lines = _ALL_LINES
        self._current = False
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def present(self, advice: Advice, units: Units, current: bool) -> None:
        title, gain, cost = advice.title, advice.gain(units), advice_outcome(advice)
        self._texts = (title, gain, cost)
        self._verdict, self._current = advice.verdict, current
        self.setText(title)
        sentences = [f"{line}." for line in (gain, cost) if line]
        self.setAccessibleDescription(" ".join(sentences))
        self.setToolTip(plain_tooltip("\n".join([title, *sentences, "Click to apply; Undo takes it back."])))
        self.setCursor(Qt.CursorShape.PointingHandCursor if current else Qt.CursorShape.ArrowCursor)
        self.update()

    def set_lines(self, lines: int) -> None:
        if lines != self._lines:
            self._lines = lines
            self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(0, self._lines * self.fontMetrics().height() + 2 * _PADDING_Y)

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, height = self.palette(), self.fontMetrics().height()
        accent = palette.accent().color()
        lit = self._current and (self.underMouse() or self.hasFocus())
        fill_opacity = 0.12 if lit else 0.04
        if self.isDown():
            fill_opacity = 0.2
        colours = (
            palette.color(QPalette.ColorRole.Link),
            verdict_colour(self._verdict, palette),
            palette.color(MUTED),
        )
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self._current else _STALE_OPACITY)
            painter.setPen(QPen(faded(accent, 1 if lit else 0.4), 1))
            painter.setBrush(faded(accent, fill_opacity))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
            box = self.rect().adjusted(_PADDING_X, _PADDING_Y, -_PADDING_X, 0)
            lines = list(zip(self._texts, colours, strict=True))
            for index, (text, colour) in enumerate(lines[: self._lines]):
                is_title = index == 0
                painter.setFont(scaled(self.font(), 1, bold=is_title))
                painter.setPen(colour)
                shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, box.width())
                painter.drawText(box.translated(0, index * height), Qt.TextFlag.TextSingleLine, shown)
                if is_title and box.width() > painter.fontMetrics().horizontalAdvance(f"{text}    Apply"):
                    painter.setFont(self.font())
                    painter.drawText(box, Qt.AlignmentFlag.AlignRight, "Apply")
