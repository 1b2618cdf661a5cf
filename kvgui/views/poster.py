"""A chart as a picture that stands alone, drawn afresh so that the window's size and tab do not matter."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPalette
from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout, QWidget

from kvgui.domain.units import Units
from kvgui.planning.estimate import Estimate
from kvgui.planning.limits import Axis
from kvgui.reports import summary
from kvgui.reports.comparison import Comparison
from kvgui.views.compare.curves import Curves, line_sample
from kvgui.views.labels import plain_label, scaled
from kvgui.views.results.chart import Legend
from kvgui.views.results.plot import Plot
from kvgui.views.results.speed_plot import SpeedPlot

WIDTH, CHART_HEIGHT, SCALE = 960, 400, 2
_AXIS_TITLES = {Axis.CONTEXT: "Context (tokens per sequence)", Axis.BATCH: "Batch (sequences)"}


def memory_poster(estimate: Estimate, axis: Axis, units: Units, cache_alone: bool) -> QImage:
    plot, legend, device = Plot(), Legend(), estimate.usage.tightest
    plot.present(estimate, axis, units, cache_alone)
    legend.present(list(plot.bands))
    where = summary.device_title(estimate, device)
    notes = [
        f"{summary.headline(estimate)}. {summary.reason(estimate, units)}",
        *(f"Unverified: {doubt}" for doubt in estimate.unverified),
        f"{'Cache' if cache_alone else 'Memory'} on {where}; the filled dot is this workload.",
    ]
    return _poster(summary.subject(estimate), notes, [legend], plot, axis)


def speed_poster(estimate: Estimate, axis: Axis, units: Units) -> QImage:
    plot = SpeedPlot()
    plot.present(estimate, axis, units)
    notes = [
        f"{summary.headline(estimate)}. {summary.reason(estimate, units)}",
        *(f"Unverified: {doubt}" for doubt in estimate.unverified),
        "One user’s estimated speed; the dot is this workload, and what does not fit is washed out.",
    ]
    return _poster(summary.subject(estimate), notes, [], plot, axis)


def comparison_poster(comparison: Comparison, axis: Axis, units: Units) -> QImage:
    curves, legend = Curves(), []
    curves.present(comparison.columns, axis, units)
    for index, column in enumerate(comparison.columns):
        if estimate := column.estimate:
            budget = f"budget {units.size(estimate.usage.tightest.budget_bytes)}"
            verdict = f"{estimate.usage.verdict}{', unverified' if estimate.unverified else ''} ({budget})"
            words = " · ".join(filter(None, (column.label, comparison.description(index), verdict)))
            legend.append(entry := QWidget())
            row = QHBoxLayout(entry)
            row.setContentsMargins(0, 0, 0, 0)
            row.addWidget(QLabel(pixmap=line_sample(index, entry.palette())))
            row.addWidget(plain_label(summary.printable(words), wrap=True), 1)
    title = f"Memory by {axis.lower()} in {len(legend)} scenarios"
    notes = [comparison.shared_words, "The fullest device of each scenario; a dot is its own workload."]
    return _poster(title, notes, legend, curves, axis)


def _poster(title: str, notes: list[str], legend: list[QWidget], chart: QWidget, axis: Axis) -> QImage:
    sheet = QWidget()
    sheet.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    palette = sheet.palette()
    palette.setColor(QPalette.ColorRole.Window, palette.base().color())
    sheet.setPalette(palette)
    heading = plain_label(summary.printable(title), wrap=True)
    heading.setFont(scaled(heading.font(), 1.35, bold=True))
    axis_title = plain_label(_AXIS_TITLES[axis], muted=True)
    axis_title.setAlignment(Qt.AlignmentFlag.AlignCenter)
    chart.setFixedHeight(CHART_HEIGHT)
    column = QVBoxLayout(sheet)
    column.setContentsMargins(28, 22, 28, 18)
    labels = [plain_label(summary.printable(note), muted=True, wrap=True) for note in notes if note]
    for widget in (heading, *labels, *legend, chart, axis_title):
        column.addWidget(widget)
    sheet.setFixedSize(WIDTH, column.totalHeightForWidth(WIDTH))
    sheet.show()
    image = QImage(sheet.size() * SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(SCALE)
    sheet.render(image)
    sheet.hide()
    sheet.deleteLater()
    image.setDevicePixelRatio(1)
    return image
