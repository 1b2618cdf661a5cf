"""Share: a summary, a chart or its data. The chart is the comparison while that is showing."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QObject
from PySide6.QtGui import QImage, QImageWriter
from PySide6.QtWidgets import QApplication, QWidget

from kvgui.domain.base import InputError
from kvgui.planning.compare import Column, with_pins
from kvgui.planning.limits import Axis
from kvgui.reports.as_csv import as_csv
from kvgui.reports.as_markdown import as_markdown
from kvgui.reports.comparison import compare
from kvgui.storage.atomic import write_atomically
from kvgui.viewmodels.document import Document
from kvgui.views import dialogs
from kvgui.views.compare.page import ComparePage
from kvgui.views.poster import comparison_poster, memory_poster, speed_poster
from kvgui.views.results.chart import Chart


class Exports(QObject):
    def __init__(self, window: QWidget, document: Document, notify: Callable[[str], None]) -> None:
        super().__init__(window)
        self._window, self._document, self._notify = window, document, notify
        self._folder = Path.home()

    def copy_summary(self) -> None:
        document, page = self._document, self._comparing()
        columns = page.columns() if page else with_pins(document.estimate, document.profile.pinned)
        QApplication.clipboard().setText(as_markdown(document.estimate, document.units, columns))
        self._notify("Copied the summary as Markdown.")

    def copy_chart(self) -> None:
        QApplication.clipboard().setImage(self._image())
        self._notify("Copied the chart.")

    def save_chart(self) -> None:
        buffer = QBuffer()
        QImageWriter(buffer, b"png").write(self._image())
        self._save("Save Chart", ".png", bytes(buffer.data().data()))

    def copy_data(self) -> None:
        QApplication.clipboard().setText(as_csv(*self._charted()))
        self._notify("Copied the chart’s data as CSV.")

    def save_data(self) -> None:
        # Without the byte order mark, Excel misreads anything but ASCII.
        self._save("Save Chart Data", ".csv", as_csv(*self._charted()).encode("utf-8-sig"))

    def _comparing(self) -> ComparePage | None:
        page = self._window.findChild(ComparePage)
        return page if page and page.isVisible() and len(page.columns()) > 1 else None

    def _charted(self) -> tuple[list[Column], Axis]:
        if page := self._comparing():
            return page.columns(), page.axis
        chart = self._window.findChild(Chart)
        return with_pins(self._document.estimate, ()), chart.axis if chart else Axis.CONTEXT

    def _image(self) -> QImage:
        columns, axis = self._charted()
        units = self._document.units
        if len(columns) > 1:
            return comparison_poster(compare(columns, units), axis, units)
        chart = self._window.findChild(Chart)
        if chart and chart.shows_speed:
            return speed_poster(self._document.estimate, axis, units)
        return memory_poster(self._document.estimate, axis, units, bool(chart and chart.cache_alone))

    def _save(self, title: str, suffix: str, content: bytes) -> None:
        subject = "comparison" if self._comparing() else "memory"
        _, axis = self._charted()
        suggestion = self._folder / f"{subject}-by-{axis.name.lower()}{suffix}"
        if not (path := dialogs.choose_save_path(self._window, title, suggestion, suffix)):
            return
        try:
            write_atomically(path, content)
        except InputError as error:
            dialogs.show_error(self._window, str(error))
        else:
            self._folder = path.parent
            self._notify(f"Saved {path.name}.")
