"""The smallest changes that would make it fit, each one click away."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QSizePolicy, QVBoxLayout, QWidget

from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.planning.advice import MOST_ADVICE, Advice
from kvgui.reports.speed import advice_outcome
from kvgui.viewmodels.advisor import Advisor
from kvgui.viewmodels.document import Document
from kvgui.views.labels import plain_label, plain_tooltip, scaled
from kvgui.views.theme import faded

_NOTHING = "No change of one or two inputs makes this fit. The GPUs and Models pages show what would."
_PADDING_X, _PADDING_Y, _ROW_GAP = 12, 3, 3
_STALE_OPACITY = 0.45
_BRIEF_ROWS = 2
_APPLY = "Apply"


class AdviceStrip(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.advisor = Advisor(document, self)
        self.buttons = [AdviceButton() for _ in range(MOST_ADVICE)]
        self.nothing = plain_label(_NOTHING, muted=True, wrap=True)
        self._rows = MOST_ADVICE
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(_ROW_GAP)
        for index, button in enumerate(self.buttons):
            button.clicked.connect(partial(self._choose, index))
            column.addWidget(button)
        column.addWidget(self.nothing)
        column.addStretch(1)
        self.advisor.changed.connect(self._present)
        self._present()

    @property
    def full_height(self) -> int:
        return self._rows * (self.buttons[0].sizeHint().height() + _ROW_GAP)

    def set_brief(self, brief: bool) -> None:
        self._rows = _BRIEF_ROWS if brief else MOST_ADVICE
        self._present()

    def _choose(self, index: int, _checked: bool = False) -> None:
        self.advisor.apply(index)

    def _present(self) -> None:
        advisor = self.advisor
        shown = advisor.advice[: self._rows]
        for index, button in enumerate(self.buttons):
            if index < len(shown):
                button.present(shown[index], advisor.document.units, advisor.current)
            button.setVisible(index < len(shown))
        self.nothing.setVisible(not shown)
        self.nothing.setEnabled(advisor.current)


class AdviceButton(QAbstractButton):
    """Stale advice is dimmed and inert, but not disabled: that would throw the focus into the form."""

    def __init__(self) -> None:
        super().__init__()
        self._details: list[str] = []
        self._bold = scaled(self.font(), 1, bold=True)
        self._current = False
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def present(self, advice: Advice, units: Units, current: bool) -> None:
        title, gain, cost = advice.title, advice.gain(units), advice_outcome(advice)
        warning = "Still tight" if advice.verdict is Verdict.TIGHT else ""
        wordings = (gain, cost), (gain, advice.cost), (warning, advice.cost), (gain,), (warning,)
        self._details = [" · ".join(filter(None, phrases)) for phrases in wordings]
        self._current = current
        self.setText(title)
        sentences = [f"{line}." for line in (gain, cost) if line]
        self.setAccessibleDescription(" ".join(sentences))
        self.setToolTip(plain_tooltip("\n".join([title, *sentences, "Click to apply; Undo takes it back."])))
        self.setCursor(Qt.CursorShape.PointingHandCursor if current else Qt.CursorShape.ArrowCursor)
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + 2 * _PADDING_Y)

    @property
    def shown_detail(self) -> str:
        """The fullest wording that fits whole beside the title. The tooltip has everything."""
        room = (
            self.width() - self._detail_left - 2 * _PADDING_X - self.fontMetrics().horizontalAdvance(_APPLY)
        )
        return next(
            (text for text in self._details if self.fontMetrics().horizontalAdvance(text) <= room), ""
        )

    @property
    def _detail_left(self) -> int:
        return QFontMetrics(self._bold).horizontalAdvance(self.text()) + 2 * _PADDING_X

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, middle = self.palette(), Qt.AlignmentFlag.AlignVCenter
        opacity = 0.2 if self._current and (self.underMouse() or self.hasFocus()) else 0.09
        box = self.rect().adjusted(_PADDING_X, 0, -_PADDING_X, 0)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self._current else _STALE_OPACITY)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(palette.accent().color(), 0.3 if self.isDown() else opacity))
            painter.drawRoundedRect(self.rect(), 6, 6)
            painter.setPen(palette.text().color())
            painter.drawText(self.rect().adjusted(self._detail_left, 0, 0, 0), middle, self.shown_detail)
            painter.setPen(palette.link().color())
            painter.drawText(box, middle | Qt.AlignmentFlag.AlignRight, _APPLY)
            painter.setFont(self._bold)
            painter.drawText(box, middle, self.text())
