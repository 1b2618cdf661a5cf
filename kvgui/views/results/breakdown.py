"""The Breakdown tab: every term with its arithmetic, and what the figures mean."""

from collections.abc import Iterator
from html import escape
from itertools import islice

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QTextCursor, QTextDocument, QTextLength
from PySide6.QtWidgets import QFrame, QTextBrowser, QVBoxLayout

from kvgui.domain.stores import Part
from kvgui.domain.usage import Device
from kvgui.reports.insights import insights
from kvgui.reports.speed import speed_rows
from kvgui.reports.summary import (
    budget_words,
    device_title,
    engine_name,
    fact_value,
    grade,
)
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.jobs import Pause
from kvgui.views.results.guides import draw_chip
from kvgui.views.results.tabs import Page
from kvgui.views.theme import HAIRLINE, MUTED, part_colour

_CHIP_SIZE = 10
_TYPING_PAUSE_MS = 150
_LEAST_ROW_PADDING = 12
_MOST_GPUS_IN_FULL = 2  # more would bury the rest, and take several frames to lay out


class Breakdown(Page):
    def __init__(self, document: Document) -> None:
        self.text = QTextBrowser()
        super().__init__(document)
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        self.text.setOpenLinks(False)
        self.text.setAccessibleName("Breakdown")
        self.text.document().setDocumentMargin(0)
        self._rest = Pause(self, self._fill)
        self._restyle()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.text)

    def refresh(self) -> None:
        """Laying out every row takes half a frame, so those out of sight wait until the typing stops."""
        bar = self.text.verticalScrollBar()
        if not (self.isVisible() and bar.maximum()) or bar.value():
            self._fill()
            return
        in_sight = self.text.viewport().height() // (self.fontMetrics().height() + _LEAST_ROW_PADDING) + 1
        self._show(list(islice(self._rows(), in_sight)), self.text.document().size().height())
        self._rest.start(_TYPING_PAUSE_MS)

    def _rows(self) -> Iterator[str]:
        estimate, units = self.document.estimate, self.document.units
        devices, cards, fullest = estimate.usage.devices, estimate.usage.cards, estimate.usage.fullest_card
        brief = [card for card in cards if card is not fullest] if len(cards) > _MOST_GPUS_IN_FULL else []
        yield from (row for device in devices if device not in brief for row in self._device_rows(device))
        yield from _section("Other GPUs", [self._brief_row(card) for card in brief])
        yield from _section(
            "Speed", [_row(label, working, value) for label, value, working in speed_rows(estimate)]
        )
        yield from _section(
            engine_name(estimate),
            [_row(fact.label, fact.help, fact_value(fact, units)) for fact in estimate.facts],
        )
        yield from _section("Unverified", [_row(doubt) for doubt in estimate.unverified])
        notes = [_row(found.label, found.detail, found.value) for found in insights(estimate, units)]
        yield from _section("Worth knowing", [*map(_row, estimate.remarks), *notes])

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange:
            self._restyle()
            self._fill()

    def _device_rows(self, device: Device) -> list[str]:
        units = self.document.units
        rows = [
            _row(
                term.label,
                term.working(),
                units.size(term.size_bytes),
                f"{term.size_bytes:,} B",
                aside=grade(self.document.estimate, term, units),
                part=term.part,
            )
            for term in device.terms
        ]
        budget = budget_words(self.document.estimate, device, units)
        rows.append(_row("Total", budget, units.size(device.used_bytes), f"{device.used_bytes:,} B"))
        return _section(device_title(self.document.estimate, device), rows)

    def _brief_row(self, card: Device) -> str:
        size = self.document.units.size
        parts = ", ".join(f"{part} {size(size_bytes)}" for part, size_bytes in card.bytes_by_part().items())
        return _row(card.name, parts, size(card.used_bytes), f"{card.used_bytes:,} B")

    def _fill(self) -> None:
        self._rest.stop()
        self._show(list(self._rows()))

    def _show(self, rows: list[str], kept_height: float = 0) -> None:
        """`kept_height` holds the scroll bar still while rows are missing."""
        scrolled = self.text.verticalScrollBar().value()
        sheet = self.text.document()
        sheet.setLayoutEnabled(False)  # or the scroll bar goes and returns, and the table is laid out twice
        sheet.setHtml(f'<table width="100%" cellspacing="0">{"".join(rows)}</table>')
        frame = sheet.rootFrame().frameFormat()
        frame.setHeight(
            QTextLength(QTextLength.Type.FixedLength, kept_height) if kept_height else QTextLength()
        )
        sheet.rootFrame().setFrameFormat(frame)
        sheet.setLayoutEnabled(True)
        self.text.moveCursor(QTextCursor.MoveOperation.Start)  # or the first showing scrolls to the end
        self.text.verticalScrollBar().setValue(scrolled)

    def _restyle(self) -> None:
        palette, sheet = self.palette(), self.text.document()
        sheet.setDefaultStyleSheet(
            f"td {{ padding: 6px 8px 6px 0; border-top: 1px solid {palette.color(HAIRLINE).name()} }}"
            "table { border-collapse: collapse }"
            "th { padding: 10px 0 6px 0; font-weight: 600 }"
            "b { font-weight: 600 }"
            f"i {{ font-style: normal; color: {palette.color(MUTED).name()} }}"
        )
        for part in Part:
            sheet.addResource(
                QTextDocument.ResourceType.ImageResource, part.name, _chip(part_colour(part, palette))
            )


def _chip(colour: QColor) -> QImage:
    image = QImage(2 * _CHIP_SIZE, 2 * _CHIP_SIZE, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(2)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_chip(painter, image.rect().toRectF().center() / 2, colour)
    return image


def _section(title: str, rows: list[str]) -> list[str]:
    return [f'<tr><th colspan="2" align="left">{escape(title)}</th></tr>', *rows] if rows else []


def _row(
    label: str, detail: str = "", value: str = "", exact: str = "", aside: str = "", part: Part | None = None
) -> str:
    chip = f'<img src="{part.name}" width="{_CHIP_SIZE}" height="{_CHIP_SIZE}">&nbsp;&nbsp;' if part else ""
    left = chip + escape(label) + _muted("&nbsp;&nbsp;·&nbsp;&nbsp;", aside) + _muted("<br>", detail)
    right = f"<b>{escape(value)}</b>{_muted('<br>', exact)}"
    return f'<tr><td width="73%">{left}</td><td width="27%" align="right">{right}</td></tr>'


def _muted(separator: str, text: str) -> str:
    return f"<i>{separator}{escape(text)}</i>" if text else ""
