"""The flat look of the controls, and their icons.

It is a style sheet and not a QStyle, so that painting a control never waits for a job to release Python.
"""

from functools import cache
from string import Template

from PySide6.QtGui import QIcon, QPalette

from kvgui.storage.bundled import RESOURCES

Role = QPalette.ColorRole

_ICONS = RESOURCES / "icons"
_ROLES = {
    "field": Role.Base,
    "button": Role.Button,
    "hover": Role.AlternateBase,
    "hairline": Role.Midlight,
    "edge": Role.Mid,
    "strong_edge": Role.Dark,
    "ink": Role.Text,
    "muted": Role.PlaceholderText,
    "link": Role.Link,
    "accent": Role.Accent,
    "highlight": Role.Highlight,
    "on_highlight": Role.HighlightedText,
}


def style_sheet(palette: QPalette) -> str:
    colours = {name: palette.color(role).name() for name, role in _ROLES.items()}
    sheet = Template((RESOURCES / "controls.qss").read_text(encoding="utf-8"))
    return sheet.substitute(colours, icons=_ICONS.as_posix())


@cache
def icon(name: str) -> QIcon:
    """In a grey that shows on light and on dark."""
    return QIcon(str(_ICONS / f"{name}.svg"))
