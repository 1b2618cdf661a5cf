"""The list under the Model box. The box keeps the focus, so that typing goes on while the list is steered."""

from PySide6.QtCore import (
    QCoreApplication,
    QEvent,
    QObject,
    QPoint,
    QRect,
    QStringListModel,
    Qt,
    Signal,
)
from PySide6.QtGui import QCursor, QGuiApplication, QHideEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QListView, QVBoxLayout, QWidget

from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.units import counted
from kvgui.viewmodels import model_list
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.model_fits import Fit, ModelFits
from kvgui.viewmodels.model_list import Choice, Row
from kvgui.views.form.model_rows import RowPainter
from kvgui.views.labels import ElidedLabel

Key = Qt.Key
ROWS_SHOWN = 16
WIDTH_CHARACTERS = 100
_STEPS: dict[int, int] = {
    Key.Key_Up: -1,
    Key.Key_Down: 1,
    Key.Key_PageUp: -ROWS_SHOWN,
    Key.Key_PageDown: ROWS_SHOWN,
}


class ModelPopup(QFrame):
    chosen = Signal(object)  # a `Choice`
    closed = Signal()

    def __init__(self, box: QWidget, document: Document) -> None:
        super().__init__(box, Qt.WindowType.Popup)
        self._box, self._document = box, document
        self.rows: list[Row] = []
        self._choices = model_list.choices()
        self._query, self._pointer = "", QPoint()
        self._unfolded: set[tuple[str, str]] = set()
        self.fits = ModelFits(self, document, self._choices_in_view)
        self.fits.arrived.connect(self._speak_fits)
        self._spoken = QStringListModel(self)  # what a screen reader says; `RowPainter` draws the rows
        self._painter = RowPainter(self, self._cells)
        self.list = QListView(uniformItemSizes=True)
        self.list.setMouseTracking(True)
        self.list.setAccessibleName("Models")
        self.list.setModel(self._spoken)
        self.list.setItemDelegate(self._painter)
        self.list.setFrameShape(QFrame.Shape.NoFrame)
        self.list.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setFocusProxy(box)
        self.list.verticalScrollBar().valueChanged.connect(self.fits.ask)
        self.list.viewport().installEventFilter(self)
        self._caption = ElidedLabel(muted=True)
        self._caption.setContentsMargins(10, 4, 10, 4)
        self.setFrameShape(QFrame.Shape.Box)
        self.setAccessibleName("List of models")
        self.setAttribute(Qt.WidgetAttribute.WA_NoMouseReplay)  # or a click on the arrow would open it again
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.list)
        column.addWidget(self._caption)
        column.setSizeConstraint(QVBoxLayout.SizeConstraint.SetNoConstraint)

    def present(self, query: str) -> None:
        """Every model, or those that match. With none, the list closes."""
        if self.isHidden():
            self._choices = model_list.choices()
            self._caption.setText(_caption(self._document))
        self._query, self._pointer = query.strip(), QCursor.pos()
        open_choice = None if self._query else self._open_choice()
        self._unfolded = set()
        self._fill()
        if open_choice and all(row.choice is not open_choice for row in self.rows):
            self._unfolded = {open_choice.fold}
            self._fill()
        self.setVisible(bool(self.rows))
        if self.rows:
            at_open = (at for at, row in enumerate(self.rows) if open_choice and row.choice is open_choice)
            self._go_to(next(at_open, 0), 1)
            self.list.scrollTo(self.list.currentIndex(), QListView.ScrollHint.PositionAtCenter)

    def steer(self, event: QKeyEvent, is_at_end_of_text: bool) -> bool:
        """Whether the key was the list's. Left and Right stay with the text unless there is a fold."""
        key, at = event.key(), self.list.currentIndex().row()
        row = self.rows[at]
        if step := _STEPS.get(key):
            self._go_to(at + step, 1 if step > 0 else -1)
        elif key in (Key.Key_Return, Key.Key_Enter) and row.choice:
            self.chosen.emit(row.choice)
        elif key == Key.Key_Right and row.variants and (is_at_end_of_text or not self._query):
            self._fold(row, unfold=True)
        elif key == Key.Key_Left and (row.is_unfolded or row.is_variant):
            self._fold(row, unfold=False)
        else:
            return False
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Key.Key_Tab, Key.Key_Backtab):
            self.hide()
        QCoreApplication.sendEvent(self._box, event)
        event.accept()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return False  # Tab goes on to `keyPressEvent`

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The pointer marks a row, and a click chooses it or works its fold."""
        if not isinstance(event, QMouseEvent):
            return False
        index = self.list.indexAt(event.position().toPoint())
        if not index.isValid() or not (row := self.rows[index.row()]).choice:
            return True
        if event.type() == QEvent.Type.MouseButtonRelease:
            if row.variants and event.position().x() < self._painter.fold_width:
                self._fold(row, unfold=not row.is_unfolded)
            else:
                self.chosen.emit(row.choice)
        elif (pointer := event.globalPosition().toPoint()) != self._pointer:
            self._pointer = pointer  # one that rests under the list must not change what Enter chooses
            self.list.setCurrentIndex(index)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        """The style's own frame is lost against a dark window."""
        with QPainter(self) as painter:
            painter.setPen(self.palette().mid().color())
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def hideEvent(self, event: QHideEvent) -> None:
        self.closed.emit()

    def _open_choice(self) -> Choice | None:
        model = self._document.scenario.model
        names = (model.source, model.name)
        return next(
            (choice for choice in self._choices if (choice.repository or choice.title) in names), None
        )

    def _fill(self) -> None:
        if self._query:
            self.rows = model_list.searched(self._choices, self._query, self._unfolded)
        else:
            self.rows = model_list.browsed(self._choices, self._unfolded)
        known = self.fits.known
        self._spoken.setStringList(
            [self._said(row) if row.choice in known else _named(row) for row in self.rows]
        )
        self._place()
        self.fits.ask()

    def _place(self) -> None:
        """Under the box, and within the screen."""
        corner = self._box.mapToGlobal(QPoint(0, self._box.height()))
        screen = (QGuiApplication.screenAt(corner) or QGuiApplication.primaryScreen()).availableGeometry()
        width = min(WIDTH_CHARACTERS * self.fontMetrics().horizontalAdvance("x"), screen.width())
        around = self._caption.sizeHint().height() + 2 * self.frameWidth()
        rows_below = (screen.bottom() - corner.y() - around) // self._painter.row_height
        height = min(len(self.rows), ROWS_SHOWN, max(3, rows_below)) * self._painter.row_height + around
        left = max(screen.left(), min(corner.x(), screen.right() - width))
        self.setGeometry(QRect(left, corner.y(), width, height))

    def _fold(self, row: Row, unfold: bool) -> None:
        assert row.choice
        fold, scrolled = row.choice.fold, self.list.verticalScrollBar().value()
        self._unfolded = self._unfolded | {fold} if unfold else self._unfolded - {fold}
        self._fill()
        at = next(at for at, each in enumerate(self.rows) if each.choice and each.choice.fold == fold)
        self.list.doItemsLayout()
        self.list.verticalScrollBar().setValue(scrolled)
        if unfold:
            self.list.scrollTo(self._spoken.index(at + row.variants))
        self._go_to(at, 1)

    def _go_to(self, at: int, direction: int) -> None:
        """Headings are passed over."""
        at = max(0, min(at, len(self.rows) - 1))
        if not self.rows[at].choice:
            self.list.scrollTo(self._spoken.index(at))
            at += direction if at else 1
        self.list.setCurrentIndex(self._spoken.index(at))

    def _in_view(self) -> range:
        first = self.list.verticalScrollBar().value()
        return range(first, min(first + ROWS_SHOWN + 1, len(self.rows)) if self.isVisible() else first)

    def _choices_in_view(self) -> list[Choice]:
        return [choice for at in self._in_view() if (choice := self.rows[at].choice)]

    def _speak_fits(self) -> None:
        for at in self._in_view():
            self._spoken.setData(self._spoken.index(at), self._said(self.rows[at]))
        self.list.viewport().update()

    def _said(self, row: Row) -> str:
        size, fit = self._size_and_fit(row)
        doubt = "unverified" if fit.is_unverified else ""
        return ", ".join(filter(None, (_named(row), size, fit.words, doubt)))

    def _cells(self, at: int) -> tuple[Row, str, Fit]:
        return self.rows[at], *self._size_and_fit(self.rows[at])

    def _size_and_fit(self, row: Row) -> tuple[str, Fit]:
        """The published size stands in until the verdict comes, unless another format is chosen."""
        if not row.choice:
            return "", Fit("")
        is_published = self._document.scenario.weight_precision == PUBLISHED
        awaited = Fit("", weights_bytes=row.choice.weights_bytes if is_published else 0)
        fit = self.fits.known.get(row.choice, awaited)
        return self._document.units.size(fit.weights_bytes) if fit.weights_bytes else "", fit


def _named(row: Row) -> str:
    name = f"{row.text}, {row.detail}" if row.detail else row.text
    if not row.variants:
        return name
    return f"{name}, {counted(row.variants, 'variant')} {'unfolded' if row.is_unfolded else 'folded'}"


def _caption(document: Document) -> str:
    has_command = document.unknown and document.unknown.command
    subject = "with the pasted command" if has_command else "for your workload and hardware"
    return f"Size of the weights, and verdict {subject}.   ? unverified   → variants"
