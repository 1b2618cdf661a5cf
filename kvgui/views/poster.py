"""A chart as a 16:9 slide, drawn afresh so that the window's size and page do not matter."""

from typing import TypeVar

from PySide6.QtCore import QBuffer, QPoint, Qt
from PySide6.QtGui import QImage, QPainter, QPalette
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QVBoxLayout, QWidget

from kvgui.domain.units import Units, counted
from kvgui.planning.compare import Column, cache_copies
from kvgui.planning.compare_lines import View, chart_range
from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis
from kvgui.reports import summary
from kvgui.reports.comparison import Comparison, compare
from kvgui.views.compare.curves import Curves
from kvgui.views.labels import plain_label, scaled
from kvgui.views.results.chart import Legend
from kvgui.views.results.plot import Plot
from kvgui.views.results.speed_plot import SpeedPlot
from kvgui.views.results.ticks import count_label

WIDTH, HEIGHT, SCALE = 960, 540, 2
_LEAST_CHART_HEIGHT = 280  # rather than squeeze the chart or drop a note, the slide grows taller
_TITLE_SIZE, _CHART_TEXT_SIZE, _FOOTNOTE_SIZE = 1.9, 1.2, 0.9  # times the window's font
_AXIS_TITLES = {Axis.CONTEXT: "Context (tokens per sequence)", Axis.BATCH: "Batch (sequences)"}

W = TypeVar("W", bound=QWidget)


class Poster(QWidget):
    def __init__(
        self, title: str, subtitle: str, charts: list[QWidget], axis: Axis, footnotes: list[str]
    ) -> None:
        """The last of `charts` takes the room that is left."""
        super().__init__()
        self.title = summary.printable(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        palette = self.palette()
        palette.setColor(QPalette.ColorRole.Window, palette.base().color())
        self.setPalette(palette)
        heading = plain_label(self.title, wrap=True)
        heading.setFont(scaled(self.font(), _TITLE_SIZE, bold=True))
        axis_title = plain_label(_AXIS_TITLES[axis], muted=True)
        axis_title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        if isinstance(charts[-1], Curves):  # centred under the lines, not their names
            axis_title.setContentsMargins(0, 0, int(charts[-1].labels_width(WIDTH)), 0)
        charts[-1].setMinimumHeight(_LEAST_CHART_HEIGHT)
        column = QVBoxLayout(self)
        column.setContentsMargins(40, 28, 40, 22)
        column.setSpacing(4)
        column.addWidget(heading)
        column.addWidget(plain_label(summary.printable(subtitle), muted=True, wrap=True))
        column.addSpacing(10)
        for chart in charts:
            column.addWidget(chart, 1 if chart is charts[-1] else 0)
        column.addWidget(axis_title)
        column.addSpacing(4)
        for note in footnotes:
            column.addWidget(label := plain_label(summary.printable(note), muted=True, wrap=True))
            label.setFont(scaled(self.font(), _FOOTNOTE_SIZE))
        self.setFixedSize(WIDTH, max(HEIGHT, column.totalMinimumHeightForWidth(WIDTH)))

    def image(self) -> QImage:
        image = QImage(self.size() * SCALE, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(SCALE)
        self._draw_on(image)
        image.setDevicePixelRatio(1)
        return image

    def svg(self) -> bytes:
        buffer, generator = QBuffer(), QSvgGenerator()
        generator.setOutputDevice(buffer)
        generator.setSize(self.size())
        generator.setViewBox(self.rect())
        generator.setResolution(self.logicalDpiY())
        generator.setTitle(self.title)
        generator.setDescription("Worked out by kvgui.")
        self._draw_on(generator)
        return bytes(buffer.data().data())

    def _draw_on(self, device: QImage | QSvgGenerator) -> None:
        self.show()
        with QPainter(device) as painter:
            painter.fillRect(self.rect(), self.palette().base())  # under the seams between widgets
            self.render(painter, QPoint())
        self.hide()


def memory_poster(estimate: Estimate, axis: Axis, units: Units, cache_alone: bool) -> Poster:
    plot, legend, device = _enlarged(Plot()), Legend(), estimate.usage.tightest
    plot.present(estimate, axis, units, cache_alone)
    legend.present(list(plot.bands))
    where = summary.device_title(estimate, device)
    note = f"{'Cache' if cache_alone else 'Memory'} on {where}; the filled dot is this workload."
    return _poster_of(estimate, units, [legend, plot], axis, note)


def speed_poster(estimate: Estimate, axis: Axis, units: Units) -> Poster:
    plot = _enlarged(SpeedPlot())
    plot.present(estimate, axis, units)
    note = "One user’s estimated speed; the dot is this workload, and what does not fit is washed out."
    return _poster_of(estimate, units, [plot], axis, note)


def comparison_poster(columns: list[Column], view: View, units: Units) -> Poster:
    current, *others = columns
    if any(other.scenario == current.scenario for other in others):  # its pin has the name
        columns = others
    comparison, curves = compare(columns, units), _enlarged(Curves())
    curves.present(columns, view, units)
    _, end = chart_range(columns, view)
    return Poster(
        _title(columns, view), comparison.shared_words, [curves], view.axis, _footnotes(comparison, view, end)
    )


def _title(columns: list[Column], view: View) -> str:
    value, *other_values = {view.axis.value_of(column.scenario.workload) for column in columns}
    if not view.cache_alone:
        return f"Memory by {view.axis.lower()}"
    if other_values:
        return f"Cache size by {view.axis.lower()}"
    if view.axis is Axis.CONTEXT:
        return f"Cache size at {count_label(view.axis, value)} tokens"
    return f"Cache size at {counted(value, 'sequence')}"


def _footnotes(comparison: Comparison, view: View, end: int) -> list[str]:
    """What the lines and their names leave unsaid. Scenarios with the same remark share it."""
    names_by_remark: dict[str, list[str]] = {}
    for index, column in enumerate(comparison.columns):
        for remark in filter(None, (comparison.description(index), *_remarks(column, view, end))):
            names_by_remark.setdefault(remark, []).append(column.label)
    remarks_by_names: dict[str, list[str]] = {}
    for remark, names in names_by_remark.items():
        who = "All" if len(names) == len(comparison.columns) else "; ".join(names)
        remarks_by_names.setdefault(who, []).append(remark)
    return [f"{who} – {'. '.join(remarks)}." for who, remarks in remarks_by_names.items()]


def _remarks(column: Column, view: View, end: int) -> list[str]:
    if not (estimate := column.estimate):
        return ["Invalid, and left out"]
    remarks = [] if view.cache_alone else [f"{summary.brief_verdict(estimate.usage)} at its dot"]
    if view.cache_alone:
        context = view.axis.moved(estimate.workload, end).context
        if context > (estimate.model.max_context or context):
            remarks.append("Drawn beyond the model’s own context limit")
        if (copies := cache_copies(estimate)) > 1:
            remarks.append(f"Counts the {copies} copies that its GPUs hold")
        if estimate.state_bytes:
            remarks.append("Includes recurrent state")
    if estimate.unverified:
        remarks.append("Unverified")
    return remarks


def _poster_of(estimate: Estimate, units: Units, charts: list[QWidget], axis: Axis, note: str) -> Poster:
    verdict = f"{summary.headline(estimate)}. {summary.reason(estimate, units)}"
    doubts = [f"Unverified: {doubt}" for doubt in estimate.unverified]
    return Poster(summary.subject(estimate), verdict, charts, axis, [note, *doubts])


def _enlarged(chart: W) -> W:
    chart.setFont(scaled(chart.font(), _CHART_TEXT_SIZE))
    return chart
