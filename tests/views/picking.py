"""What a user does in the Model box."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from kvgui.views.form.model_box import ModelBox


def press(window, *keys):
    """An open list gets the keys first, as it does on a desktop."""
    for key in keys:
        QTest.keyClick(QApplication.activePopupWidget() or window.focusWidget(), key)


def search(window, text):
    box = window.findChild(ModelBox)
    box.setFocus()
    box.lineEdit().selectAll()
    press(window, *text)
    return box


def name_model(window, text):
    box = search(window, text)
    press(window, Qt.Key.Key_Return)
    return box
