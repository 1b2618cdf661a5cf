"""Light and dark palettes, and the colours that carry meaning in each."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from kvgui.domain.stores import Part
from kvgui.domain.usage import Verdict
from kvgui.storage.settings import Theme
from kvgui.views.style import style_sheet

Role = QPalette.ColorRole

MUTED = Role.PlaceholderText  # secondary text
HAIRLINE = Role.Midlight  # rules, grid lines and the edges of cards

# Every table holds (light, dark).
_ROLES = {
    Role.Window: ("#f4f5f7", "#1d1f24"),
    Role.WindowText: ("#1b1f27", "#e8eaee"),
    Role.Base: ("#ffffff", "#26292f"),
    Role.AlternateBase: ("#eef0f3", "#31353d"),
    Role.Text: ("#1b1f27", "#e8eaee"),
    Role.Button: ("#ffffff", "#30343c"),
    Role.ButtonText: ("#1b1f27", "#e8eaee"),
    Role.BrightText: ("#ffffff", "#ffffff"),
    Role.ToolTipBase: ("#ffffff", "#31353d"),
    Role.ToolTipText: ("#1b1f27", "#e8eaee"),
    Role.Highlight: ("#2468cc", "#3572cf"),
    Role.HighlightedText: ("#ffffff", "#ffffff"),
    Role.Accent: ("#2468cc", "#6aa5f8"),
    Role.Link: ("#1d5fbf", "#82b4fa"),
    Role.LinkVisited: ("#6f42c1", "#b9a0f5"),
    Role.Light: ("#ffffff", "#4a505b"),
    Role.Mid: ("#cdd2da", "#474d58"),
    Role.Dark: ("#8d95a2", "#7b8391"),
    Role.Shadow: ("#5d6573", "#0b0c0e"),
    MUTED: ("#5d6573", "#a0a7b4"),
    HAIRLINE: ("#dfe2e8", "#3a3f48"),
}
_DISABLED_TEXT = ("#979eaa", "#6f7683")
# Weights are grey, the runtime is sand and caches are cool; any two stay apart with any colour vision.
_PARTS = {
    Part.WEIGHTS: ("#a8b8cb", "#556073"),
    Part.RUNTIME: ("#eecd8b", "#c8a35b"),
    Part.IDLE: ("#f2e2f2", "#3e394c"),
    Part.STATE: ("#9c4a9d", "#9f51a0"),
    Part.CROSS: ("#a792d6", "#d8c4ff"),
    Part.SLIDING: ("#40a099", "#75ceca"),
    Part.FULL: ("#2e71d5", "#4e94f5"),
    Part.LATENT: ("#35409f", "#a3adff"),
    Part.COMPRESSED: ("#1b666f", "#538d86"),
    Part.INDEX: ("#9fcffb", "#d3ecff"),
}
_VERDICTS = {
    Verdict.FITS: ("#17794a", "#4cc38a"),
    Verdict.TIGHT: ("#9e5d00", "#f0b43c"),
    Verdict.DOES_NOT_FIT: ("#b81f2d", "#fc7971"),
    Verdict.WILL_NOT_START: ("#b81f2d", "#fc7971"),
}
# Hues that stay apart with any colour vision, strong enough for text. Red is the budget's.
_SERIES = (
    ("#1b75c6", "#379de8"),
    ("#b36001", "#f0a738"),
    ("#00714e", "#3bc9a0"),
    ("#af4f8f", "#e396c8"),
    ("#5148c3", "#cab7ff"),
)
SERIES = len(_SERIES)
_SCHEMES = {"system": Qt.ColorScheme.Unknown, "light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}


class _Theme(QObject):
    """Keeps the application's palette in step with the chosen theme and the system's scheme."""

    def __init__(self, app: QApplication) -> None:
        super().__init__(app)
        self.name, self._app = "system", app
        app.setAttribute(Qt.ApplicationAttribute.AA_UseStyleSheetPropagationInWidgetStyles)
        app.setStyle("Fusion")
        app.styleHints().colorSchemeChanged.connect(self.recolour)

    def recolour(self) -> None:
        system_is_dark = QApplication.styleHints().colorScheme() is Qt.ColorScheme.Dark
        palette = _palette(system_is_dark if self.name == "system" else self.name == "dark")
        sheet = style_sheet(palette)
        if sheet == self._app.styleSheet():
            return
        self._app.setStyleSheet("")  # while there is a sheet, widgets keep the palette that they have
        self._app.setPalette(palette)
        self._app.setStyleSheet(sheet)


def apply_theme(app: QApplication, name: Theme) -> None:
    theme = app.findChild(_Theme) or _Theme(app)
    theme.name = name
    app.styleHints().setColorScheme(_SCHEMES[name])  # title bars and native dialogs
    theme.recolour()


def is_dark(palette: QPalette) -> bool:
    return palette.color(Role.Window).lightness() < 128


def part_colour(part: Part, palette: QPalette) -> QColor:
    return QColor(_PARTS[part][is_dark(palette)])


def series_colour(index: int, palette: QPalette) -> QColor:
    """`index` is below `SERIES`."""
    return QColor(_SERIES[index][is_dark(palette)])


def verdict_colour(verdict: Verdict, palette: QPalette) -> QColor:
    """Strong enough for text."""
    return QColor(_VERDICTS[verdict][is_dark(palette)])


def ink_on(fill: QColor) -> QColor:
    """A text colour that can be read on `fill`."""
    luminance = 0.2126 * fill.redF() ** 2.2 + 0.7152 * fill.greenF() ** 2.2 + 0.0722 * fill.blueF() ** 2.2
    return QColor("#0d1117" if luminance > 0.19 else "#ffffff")


def faded(colour: QColor, opacity: float) -> QColor:
    return QColor.fromRgbF(colour.redF(), colour.greenF(), colour.blueF(), opacity)


def _palette(dark: bool) -> QPalette:
    palette = QPalette()
    for role, colours in _ROLES.items():
        palette.setColor(role, QColor(colours[dark]))
    for role in (Role.WindowText, Role.Text, Role.ButtonText, MUTED):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(_DISABLED_TEXT[dark]))
    return palette
