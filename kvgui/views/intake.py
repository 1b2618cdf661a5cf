"""Drops, pastes and undo keys reach the window, whichever field is under the pointer or has the focus."""

from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QObject, Qt, QTimer
from PySide6.QtGui import QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QLineEdit, QWidget

from kvgui.viewmodels.importing import is_command, text_reader
from kvgui.views.file_actions import FileActions

Key = QKeySequence.StandardKey


class Intake(QObject):
    """It filters only the window and the focused field: a filter on the application slows every repaint."""

    def __init__(self, window: QWidget, files: FileActions) -> None:
        super().__init__(window)
        self._window, self._files = window, files
        window.setAcceptDrops(True)
        window.installEventFilter(self)
        self._take_drops_from_children()
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._follow_focus)

    def paste(self) -> None:
        if source := _source(QApplication.clipboard().mimeData()):
            self._open(source)
        elif (focus := self._window.focusWidget()) and (field := _line_edit(focus)):
            field.paste()
        else:
            self._files.open_text(QApplication.clipboard().text())  # which says what was expected

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QDropEvent):
            return watched is self._window and self._drag(event)
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            # Unseen by the field, the keys trigger the menu's actions.
            return any(event.matches(key) for key in (Key.Paste, Key.Undo, Key.Redo))
        return False

    def _follow_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        if old and old is not self._window:
            old.removeEventFilter(self)
        if new and new.window() is self._window:
            new.installEventFilter(self)

    def _drag(self, event: QDropEvent) -> bool:
        if event.type() == QEvent.Type.DragEnter:
            self._take_drops_from_children()  # some may be new
        if not (source := _source(event.mimeData())):
            return False
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the sender would delete its original
        event.accept()
        if event.type() == QEvent.Type.Drop:  # later, or a question would freeze the sender
            QTimer.singleShot(0, self, lambda: self._open(source))
        return True

    def _take_drops_from_children(self) -> None:
        for child in self._window.findChildren(QWidget):
            child.setAcceptDrops(False)

    def _open(self, source: Path | str) -> None:
        if isinstance(source, Path):
            self._files.open(source)
        else:
            self._files.open_text(source)


def _source(data: QMimeData | None) -> Path | str | None:
    """The first local file, or text that kvgui can read."""
    if data is None:
        return None
    paths = (Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile())
    text = data.text()
    return next(paths, None) or (text if text_reader(text) or is_command(text) else None)


def _line_edit(widget: QWidget) -> QLineEdit | None:
    """Spin boxes and combo boxes take the focus on behalf of the line edit inside them."""
    if isinstance(widget, QAbstractSpinBox | QComboBox):
        return widget.findChild(QLineEdit)
    return widget if isinstance(widget, QLineEdit) else None
