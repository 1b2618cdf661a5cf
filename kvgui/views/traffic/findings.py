"""The answer: one sentence, the figures behind it, and what to do about it."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from kvgui.domain.usage import Verdict
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.traffic import TrafficReplay
from kvgui.viewmodels.traffic_answer import FIGURES, Line
from kvgui.views.form.section import tool_button
from kvgui.views.labels import ElidedLabel, plain_label, scaled, tint
from kvgui.views.results.card import Card
from kvgui.views.theme import MUTED, verdict_colour
from kvgui.views.traffic.charts import BlocksChart
from kvgui.views.traffic.progress import JobProgress


class Findings(QWidget):
    def __init__(self, document: Document, replay: TrafficReplay) -> None:
        super().__init__()
        self._document, self._replay = document, replay
        self.headline, self.status = plain_label(wrap=True), ElidedLabel(muted=True)
        self.headline.setFont(scaled(self.font(), 1.25, bold=True))
        self.headline.setForegroundRole(QPalette.ColorRole.WindowText)
        self.figures, self.chart = _Figures(), BlocksChart()
        self.lines: list[_LineRow] = []
        self._progress = JobProgress(replay.runner, "replay")
        self._progress.cancel.clicked.connect(replay.cancel)
        self._again = tool_button("run_again", "Run again", "Take up the replay that was cancelled.")
        self._again.clicked.connect(replay.resume)
        self.status.setFixedHeight(self._again.sizeHint().height())  # so that nothing jumps
        status = QHBoxLayout()
        status.addWidget(self.status, stretch=1)
        status.addWidget(self._progress)
        status.addWidget(self._again)
        self._line_column = QVBoxLayout()
        self._line_column.setSpacing(4)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.headline)
        column.addLayout(status)
        column.addSpacing(2)
        column.addWidget(self.figures)
        column.addSpacing(8)
        column.addLayout(self._line_column)
        column.addSpacing(10)
        column.addWidget(self.chart, stretch=1)
        column.addStretch()

    def refresh(self) -> None:
        replay, answer = self._replay, self._replay.answer
        self.headline.setText(answer.headline if answer else "Will this traffic be preempted?")
        self.status.setText(self._status())
        self._colour_headline()
        self.status.setVisible(bool(self.status.text()))
        self._progress.setVisible(replay.working)
        self._again.setVisible(replay.cancelled)
        for replayed in (self.figures, self.chart):
            replayed.setVisible(bool(answer and answer.tally and answer.tally.steps))
        if answer:
            self.figures.present(answer.figures)
            self._show_lines(answer.lines(self._document.units))
        self.chart.present(answer)
        for widget in (self.figures, self.chart, *self.lines):
            widget.setEnabled(not replay.stale)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange:
            self._colour_headline()

    def _status(self) -> str:
        replay = self._replay
        if replay.answer and not replay.stale:
            return replay.answer.premise
        state = "Cancelled." if replay.cancelled else "Replaying…"
        return f"{state} These results are out of date." if replay.answer else state

    def _colour_headline(self) -> None:
        tally = self._replay.answer.tally if self._replay.answer else None
        colour = self.palette().color(MUTED)
        if tally and not self._replay.stale:
            served = Verdict.TIGHT if tally.too_long or tally.held_back else Verdict.FITS
            failed = tally.preemptions or not tally.steps
            colour = verdict_colour(Verdict.DOES_NOT_FIT if failed else served, self.palette())
        tint(self.headline, colour)

    def _show_lines(self, lines: list[Line]) -> None:
        while len(self.lines) < len(lines):
            self.lines.append(row := _LineRow(self._document))
            self._line_column.addWidget(row)
        for index, row in enumerate(self.lines):
            row.present(lines[index] if index < len(lines) else Line(""))


class _Figures(Card):
    def __init__(self) -> None:
        super().__init__()
        self.values = {title: plain_label() for title in FIGURES}
        self.remarks = {title: ElidedLabel(muted=True) for title in FIGURES}
        grid = QGridLayout(self)
        grid.setContentsMargins(12, 8, 12, 8)
        grid.setHorizontalSpacing(12)
        grid.setVerticalSpacing(0)
        for column, (title, value) in enumerate(self.values.items()):
            value.setFont(scaled(self.font(), 1.35, bold=True))
            value.setToolTip(FIGURES[title])
            for row, label in enumerate((plain_label(title, muted=True), value, self.remarks[title])):
                grid.addWidget(label, row, column)
            grid.setColumnStretch(column, 1)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def present(self, figures: tuple[tuple[str, str], ...]) -> None:
        for (title, value), (text, remark) in zip(self.values.items(), figures, strict=True):
            value.setText(text)
            value.setAccessibleName(f"{title}: {text}, {remark}")
            self.remarks[title].setText(remark)


class _LineRow(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._line = document, Line("")
        self.label, self.button = plain_label(wrap=True), tool_button("traffic_advice", "", "")
        self.label.setMinimumHeight(self.button.sizeHint().height())
        self.button.clicked.connect(self._apply)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.label, stretch=1)
        row.addWidget(self.button)

    def present(self, line: Line) -> None:
        self._line = line
        self.label.setText(line.text)
        self.button.setText(line.button)
        self.button.setVisible(bool(line.button))
        self.setVisible(bool(line.text))

    def _apply(self) -> None:
        if self._line.scenario:
            self._document.apply(self._line.scenario)
