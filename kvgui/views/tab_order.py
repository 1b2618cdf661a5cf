"""Tab follows the eye. The order is read off the screen at each press, since many widgets are built late."""

from collections.abc import Iterator
from functools import cmp_to_key
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def order_tab_stops(window: QWidget) -> None:
    for first, second in pairwise(_stops(window)):
        QWidget.setTabOrder(first, second)


def _stops(parent: QWidget) -> Iterator[QWidget]:
    children = parent.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    shown = [child for child in children if child.isVisible() and not child.isWindow()]
    for child in sorted(shown, key=cmp_to_key(_reading_order)):
        if child.focusPolicy() & Qt.FocusPolicy.TabFocus and not child.focusProxy():
            yield child
        else:
            yield from _stops(child)


def _reading_order(one: QWidget, other: QWidget) -> int:
    side_by_side = one.y() < other.geometry().bottom() and other.y() < one.geometry().bottom()
    return one.x() - other.x() if side_by_side else one.y() - other.y()
