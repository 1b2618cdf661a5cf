"""The Models page's rows as Qt asks for them, so that only those in view are put into words."""

from functools import cache

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QWidget

from kvgui.domain.units import counted
from kvgui.planning.model_finder import Found
from kvgui.reports.models import CONTEXT, FIGURES, FIT, HEADINGS, MODEL, SPEED, TYPE, cell, doubts
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.model_table import ModelTable
from kvgui.views.labels import plain_tooltip
from kvgui.views.theme import MUTED, faded, verdict_colour

Index = QModelIndex | QPersistentModelIndex
Align, Role = Qt.AlignmentFlag, Qt.ItemDataRole
# Qt asks each cell for seven roles, and plain numbers compare far more quickly than its enums.
_TEXT, _ALIGNMENT, _INK, _GROUND, _TOOLTIP = map(
    int,
    (Role.DisplayRole, Role.TextAlignmentRole, Role.ForegroundRole, Role.BackgroundRole, Role.ToolTipRole),
)
_NO_PARENT = QModelIndex()
_INDENTS = dict.fromkeys((TYPE, FIT), "  ")  # parts text from the figures before it
_HELP = {
    TYPE: "The widest type that the GPUs hold whole, or else a 4-bit or narrower one partly in RAM.",
    SPEED: "For one user, at this context and batch. ≤ marks the ceiling that the memory’s bandwidth sets.",
    CONTEXT: "The longest that fits with this type, offloading and batch.",
}


class ModelRows(QAbstractTableModel):
    def __init__(self, page: QWidget, document: Document, table: ModelTable) -> None:
        super().__init__(page)
        self._page, self._document, self._table = page, document, table
        self.shown: list[Found] = []
        self.brief = False

    def take_rows(self) -> None:
        """Without a reset, which would lose the keyboard's place."""
        rows, before = self._table.rows, len(self.shown)
        if len(rows) > before:
            self.beginInsertRows(_NO_PARENT, before, len(rows) - 1)
            self.shown = rows
            self.endInsertRows()
        elif len(rows) < before:
            self.beginRemoveRows(_NO_PARENT, len(rows), before - 1)
            self.shown = rows
            self.endRemoveRows()
        self.shown = rows

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.shown)

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> object:
        if orientation is Qt.Orientation.Vertical:
            return None
        if role == Role.DisplayRole:
            return f"{_INDENTS.get(section, '')}{HEADINGS[section]} "
        if role == Role.ToolTipRole and section in _HELP:
            return plain_tooltip(_HELP[section])
        return _alignment(section) if role == Role.TextAlignmentRole else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        if role == _TEXT:
            return self._text(self.shown[index.row()], index.column())
        if role == _ALIGNMENT:
            return _alignment(index.column())
        if role == _INK:
            trial, palette = self.shown[index.row()].trial, self._page.palette()
            if trial is None or not self._table.current:
                return palette.color(MUTED)
            return verdict_colour(trial.usage.verdict, palette) if index.column() == FIT else None
        if role == _GROUND and self._is_in_use(self.shown[index.row()]):
            return faded(self._page.palette().accent().color(), 0.16)
        return self._tooltip(self.shown[index.row()]) if role == _TOOLTIP else None

    def _is_in_use(self, found: Found) -> bool:
        return bool(found.trial and found.trial.scenario == self._document.scenario)

    def _text(self, found: Found, column: int) -> str:
        if column == CONTEXT and found.trial and found not in self._table.contexts:
            return "…"
        text = _INDENTS.get(column, "") + cell(found, column, self._document.units, self.brief)
        return f"{text}  ✓" if column == MODEL and self._is_in_use(found) else text

    def _tooltip(self, found: Found) -> str:
        candidate, units = found.candidate, self._document.units
        lines = [candidate.title, candidate.name]
        if candidate.variants:
            lines.append(f"It also stands for {counted(len(candidate.variants), 'variant')}.")
        lines.append(cell(found, FIT, units))
        return plain_tooltip("\n".join([*lines, *(doubts(found.trial) if found.trial else ())]))


@cache
def _alignment(column: int) -> Qt.AlignmentFlag:
    return (Align.AlignRight if column in FIGURES else Align.AlignLeft) | Align.AlignVCenter
