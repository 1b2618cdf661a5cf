"""Share: a summary, a chart or its data. The chart is the comparison while that is showing."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QObject
from PySide6.QtGui import QImageWriter
from PySide6.QtWidgets import QApplication, QWidget

from kvgui.domain.base import InputError
from kvgui.domain.stores import CACHE_PARTS
from kvgui.planning.compare import alone, with_pins
from kvgui.planning.compare_lines import View
from kvgui.reports.as_csv import cache_csv, memory_csv, speed_csv
from kvgui.reports.as_markdown import as_markdown
from kvgui.storage.atomic import write_atomically
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.traffic import TrafficReplay
from kvgui.views import dialogs
from kvgui.views.compare.page import ComparePage
from kvgui.views.poster import Poster, comparison_poster, memory_poster, speed_poster
from kvgui.views.results.chart import Chart


class Exports(QObject):
    def __init__(self, window: QWidget, document: Document, notify: Callable[[str], None]) -> None:
        super().__init__(window)
        self._window, self._document, self._notify = window, document, notify
        self._folder = Path.home()

    def copy_summary(self) -> None:
        document, page = self._document, self._comparing()
        columns = page.columns() if page else with_pins(document.estimate, document.profile)
        replay = self._window.findChild(TrafficReplay)
        traffic = replay.answer.finding_for(document.profile) if replay and replay.answer else None
        QApplication.clipboard().setText(as_markdown(document.estimate, document.units, columns, traffic))
        self._notify("Copied the summary as Markdown.")

    def copy_chart(self) -> None:
        QApplication.clipboard().setImage(self._poster().image())
        self._notify("Copied the chart.")

    def save_chart(self) -> None:
        buffer = QBuffer()
        QImageWriter(buffer, b"png").write(self._poster().image())
        self._save("Save Chart", ".png", bytes(buffer.data().data()))

    def save_svg(self) -> None:
        self._save("Save Chart", ".svg", self._poster().svg())

    def copy_data(self) -> None:
        QApplication.clipboard().setText(self._data())
        self._notify("Copied the chart’s data as CSV.")

    def save_data(self) -> None:
        # Without the byte order mark, Excel misreads anything but ASCII.
        self._save("Save Chart Data", ".csv", self._data().encode("utf-8-sig"))

    def _comparing(self) -> ComparePage | None:
        page = self._window.findChild(ComparePage)
        return page if page and page.isVisible() and len(page.columns()) > 1 else None

    def _view(self) -> View:
        if page := self._comparing():
            return page.view
        chart = self._window.findChild(Chart)
        return View(chart.axis, chart.cache_alone) if chart else View()

    def _shows_speed(self) -> bool:
        chart = self._window.findChild(Chart)
        return bool(chart and chart.shows_speed and not self._comparing())

    def _poster(self) -> Poster:
        estimate, view, units = self._document.estimate, self._view(), self._document.units
        if page := self._comparing():
            return comparison_poster(page.columns(), view, units)
        if self._shows_speed():
            return speed_poster(estimate, view.axis, units)
        return memory_poster(estimate, view.axis, units, view.cache_alone)

    def _data(self) -> str:
        estimate, view = self._document.estimate, self._view()
        if page := self._comparing():
            return (cache_csv if view.cache_alone else memory_csv)(page.columns(), view)
        if self._shows_speed():
            return speed_csv(estimate, view.axis)
        if view.cache_alone:  # that chart keeps the memory chart's device and range
            return memory_csv(alone(estimate), View(view.axis), CACHE_PARTS)
        return memory_csv(alone(estimate), view)

    def _subject(self) -> str:
        if self._comparing():
            return "comparison"
        if self._shows_speed():
            return "speed"
        return "cache" if self._view().cache_alone else "memory"

    def _save(self, title: str, suffix: str, content: bytes) -> None:
        suggestion = self._folder / f"{self._subject()}-by-{self._view().axis.name.lower()}{suffix}"
        if not (path := dialogs.choose_save_path(self._window, title, suggestion, suffix)):
            return
        try:
            write_atomically(path, content)
        except InputError as error:
            dialogs.show_error(self._window, str(error))
        else:
            self._folder = path.parent
            self._notify(f"Saved {path.name}.")
