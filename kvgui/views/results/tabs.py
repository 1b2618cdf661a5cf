"""Flat tabs whose pages cost nothing until they are looked at."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPalette, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QSizePolicy, QTabBar, QTabWidget, QVBoxLayout, QWidget

from kvgui.domain.base import InputError
from kvgui.viewmodels.document import Document
from kvgui.views.labels import scaled
from kvgui.views.theme import HAIRLINE, MUTED, faded

_TOOLBAR_GAP = 24  # pixels after the last tab
_TOOLBAR_CHARACTERS = 70  # the least width in which a toolbar is whole


class Page(QWidget):
    """The content of a tab."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.toolbar: QWidget | None = None  # the top of its column, which may move beside the tabs

    def refresh(self) -> None:
        """Show the document as it is now."""
        raise NotImplementedError


class LazyTab(QWidget):
    built = Signal()

    def __init__(self, document: Document, build: Callable[[Document], Page]) -> None:
        super().__init__()
        self.page: Page | None = None
        self._document, self._build, self._stale = document, build, True
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 10, 0, 0)
        document.changed.connect(self._invalidate)

    def put_on_top(self, widget: QWidget) -> None:
        self._column.insertWidget(0, widget)
        widget.show()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._refresh()

    def _invalidate(self) -> None:
        self._stale = True
        if self.isVisible():
            self._refresh()

    def _refresh(self) -> None:
        if self.page is None:
            self.page = self._build(self._document)
            self._column.addWidget(self.page, stretch=1)
            self.built.emit()
        self.page.refresh()
        self.page.show()
        self._stale = False


class Tabs(QTabWidget):
    _bar_size = QSize()

    def __init__(self, bar: QTabBar) -> None:
        super().__init__()
        self._inner: dict[int, Tabs] = {}
        self.setTabBar(bar)
        self.setDocumentMode(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)  # gives way to the verdict
        self.setUsesScrollButtons(False)
        self.tabBar().setExpanding(False)

    def add_tab(self, name: str, title: str, tab: QWidget, inner: "Tabs | None" = None) -> int:
        """`name` is what `show_tab` and the command line know it by. `inner` are tabs that lie within it."""
        index = self.addTab(tab, title)
        self.tabBar().setTabData(index, name)
        if inner:
            self._inner[index] = inner
        return index

    def names(self, offered_only: bool = False) -> list[str]:
        """Of these tabs and those within them."""
        names = []
        for index in range(self.count()):
            if self.isTabVisible(index) or not offered_only:
                names.append(self.tabBar().tabData(index))
            if index in self._inner:
                names += self._inner[index].names(offered_only)
        return names

    def show_tab(self, name: str) -> None:
        if name.lower() not in self.names():
            raise InputError(f"No tab is called {name!r}; choose from {', '.join(self.names())}.")
        for index in range(self.count()):
            if self.tabBar().tabData(index) == name.lower():
                self.setCurrentIndex(index)
            elif index in self._inner and name.lower() in self._inner[index].names():
                self._inner[index].show_tab(name)
                self.setCurrentIndex(index)

    def event(self, event: QEvent) -> bool:
        """Qt would repaint the whole page whenever a label in it changes, though only the bar can move it."""
        if event.type() is QEvent.Type.LayoutRequest:
            if (bar_size := self.tabBar().sizeHint()) == self._bar_size:
                return True
            self._bar_size = bar_size
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        """No frame: the bar draws the only rule."""


class Details(Tabs):
    """Tabs within a page. Where there is room, a page's toolbar shares their row."""

    def __init__(self) -> None:
        super().__init__(_PillBar())
        self._lender: Page | None = None
        self.currentChanged.connect(self._place_toolbar)

    def add_lazy_tab(self, name: str, title: str, tab: LazyTab) -> int:
        tab.built.connect(self._place_toolbar)
        return self.add_tab(name, title, tab)

    def offer_tab(self, index: int, offered: bool) -> None:
        if offered != self.isTabVisible(index):
            self.setTabVisible(index, offered)
            self._place_toolbar()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_toolbar()
        super().resizeEvent(event)

    def _place_toolbar(self) -> None:
        tab, room = self.currentWidget(), self.width() - self.tabBar().sizeHint().width() - _TOOLBAR_GAP
        self.tabBar().setMaximumWidth(self.tabBar().sizeHint().width())  # or it lies under the toolbar
        page = tab.page if isinstance(tab, LazyTab) else None
        if room < self.fontMetrics().horizontalAdvance("x" * _TOOLBAR_CHARACTERS):
            page = None
        if self._lender and self._lender is not page and (toolbar := self._lender.toolbar):
            column = self._lender.layout()
            assert isinstance(column, QVBoxLayout)
            column.insertWidget(0, toolbar)
        self._lender = page
        if page and page.toolbar:
            if page.toolbar.parent() is not self:
                page.toolbar.setParent(self)
                page.toolbar.show()
            page.toolbar.setGeometry(self.width() - room, 0, room, self.tabBar().sizeHint().height())


class UnderlinedBar(QTabBar):
    def __init__(self) -> None:
        super().__init__()
        self.setFont(scaled(self.font(), 1.1, bold=True))
        self.setAccessibleName("Pages")

    def tabSizeHint(self, index: int) -> QSize:
        return self.fontMetrics().size(0, self.tabText(index)) + QSize(28, 18)

    def minimumTabSizeHint(self, index: int) -> QSize:
        """In a narrow window the padding gives way, so that every tab stays in sight."""
        return self.fontMetrics().size(0, self.tabText(index)) + QSize(8, 18)

    def paintEvent(self, event: QPaintEvent) -> None:
        palette = self.palette()
        with QPainter(self) as painter:
            painter.fillRect(0, self.height() - 1, self.width(), 1, palette.color(HAIRLINE))
            for index in range(self.count()):
                box, current = self.tabRect(index), index == self.currentIndex()
                if current and self.hasFocus() and _keyboard_in_use(self):
                    painter.fillRect(box, palette.alternateBase())
                if current:
                    painter.fillRect(box.adjusted(0, box.height() - 2, 0, 0), palette.accent())
                painter.setPen(palette.color(QPalette.ColorRole.Text if current else MUTED))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, self.tabText(index))


class _PillBar(QTabBar):
    """For tabs within a page, which must not look like more pages."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Details")

    def tabSizeHint(self, index: int) -> QSize:
        return self.fontMetrics().size(0, self.tabText(index)) + QSize(22, 14)

    def minimumTabSizeHint(self, index: int) -> QSize:
        return self.tabSizeHint(index)

    def paintEvent(self, event: QPaintEvent) -> None:
        palette = self.palette()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index in range(self.count()):
                box, current = self.tabRect(index), index == self.currentIndex()
                if current:
                    focused = self.hasFocus() and _keyboard_in_use(self)
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(faded(palette.accent().color(), 0.4 if focused else 0.16))
                    painter.drawRoundedRect(box.adjusted(0, 1, 0, -1), 6, 6)
                painter.setPen(palette.color(QPalette.ColorRole.Text if current else MUTED))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, self.tabText(index))


def _keyboard_in_use(widget: QWidget) -> bool:
    return widget.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
