import pytest
from PySide6.QtCore import Qt

from kvgui.domain.stores import Part
from kvgui.domain.usage import Verdict
from kvgui.views.labels import ElidedLabel, plain_tooltip
from kvgui.views.theme import MUTED, apply_theme, ink_on, is_dark, part_colour, verdict_colour


def contrast(*colours):
    """The ratio that WCAG 2 defines."""

    def luminance(colour):
        r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.getRgbF()[:3])
        return 0.2126 * r + 0.7152 * g + 0.0722 * b

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("name", ["dark", "light"])
def test_all_text_can_be_read(qapp, name):
    apply_theme(qapp, name)
    palette = qapp.palette()
    assert is_dark(palette) == (name == "dark")
    for ink in (palette.color(MUTED), *(verdict_colour(verdict, palette) for verdict in Verdict)):
        for ground in (palette.window(), palette.base()):
            assert contrast(ink, ground.color()) >= 4.5
    for fill in (part_colour(part, palette) for part in Part):
        assert contrast(ink_on(fill), fill) >= 4.5


def test_only_the_system_theme_follows_the_system(qapp, monkeypatch):
    hints = qapp.styleHints()
    for name, follows in (("system", True), ("light", False)):
        apply_theme(qapp, name)
        with monkeypatch.context() as patch:
            patch.setattr(hints, "colorScheme", lambda: Qt.ColorScheme.Dark)
            hints.colorSchemeChanged.emit(Qt.ColorScheme.Dark)
        assert is_dark(qapp.palette()) == follows


def test_elided_text_is_whole_in_the_tooltip(qtbot):
    label = ElidedLabel("<b>long</b> " * 40)
    qtbot.addWidget(label)
    label.resize(100, 20)
    label.show()
    assert label.minimumSizeHint().width() == 0
    assert label.toolTip() == plain_tooltip(label.text())
    assert label.toolTip().count("&lt;b&gt;long") == 40
