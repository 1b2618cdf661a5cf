from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from kvgui.domain.stores import Part
from kvgui.domain.usage import Verdict
from kvgui.views.labels import ElidedLabel, plain_tooltip
from kvgui.views.theme import (
    MUTED,
    SERIES,
    apply_theme,
    ink_on,
    is_dark,
    part_colour,
    series_colour,
    verdict_colour,
)


def linear(colour):
    return [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.getRgbF()[:3]]


def contrast(*colours):
    """The ratio that WCAG 2 defines."""
    darker, lighter = sorted(TO_XYZ[1] @ linear(colour) for colour in colours)
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("name", ["dark", "light"])
def test_all_text_can_be_read(qapp, name):
    apply_theme(qapp, name)
    palette = qapp.palette()
    assert is_dark(palette) == (name == "dark")
    verdicts = [verdict_colour(verdict, palette) for verdict in Verdict]
    for index in range(SERIES):
        assert contrast(series_colour(index, palette), palette.base().color()) >= 4.5
    for ink in (palette.color(MUTED), palette.link().color(), *verdicts):
        for ground in (palette.window(), palette.base(), palette.alternateBase()):
            assert contrast(ink, ground.color()) >= 4.5
    for fill in (part_colour(part, palette) for part in Part):
        assert contrast(ink_on(fill), fill) >= 4.5


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "typical": np.eye(3),
    "protan": [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    "deutan": [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.01182, 0.04294, 0.968881],
    ],
    "tritan": [
        [1.255528, -0.076749, -0.178779],
        [-0.078411, 0.930809, 0.147602],
        [0.004733, 0.691367, 0.3039],
    ],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
CLEARLY_APART = 15  # in CIELAB, where about 2.3 is just noticeable


def seen(colour, vision):
    """In CIELAB."""
    xyz = TO_XYZ @ np.clip(np.dot(VISIONS[vision], linear(colour)), 0, 1) / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def confused(colours, vision):
    pairs = combinations(colours, 2)
    gaps = {
        (a, b): round(np.linalg.norm(seen(colours[a], vision) - seen(colours[b], vision))) for a, b in pairs
    }
    return {pair: gap for pair, gap in gaps.items() if gap < CLEARLY_APART}


def test_the_simulation_confuses_red_with_green():
    colours = {"red": QColor("#c04040"), "green": QColor("#608030")}
    assert confused(colours, "deutan") and not confused(colours, "typical")


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize("name", ["dark", "light"])
def test_colours_stay_apart_with_any_colour_vision(qapp, name, vision):
    """Every pair: a model lacks most kinds of cache, so any two may be neighbours."""
    apply_theme(qapp, name)
    palette = qapp.palette()
    parts = {part: part_colour(part, palette) for part in Part}
    series = {index: series_colour(index, palette) for index in range(SERIES)}
    verdicts = {v: verdict_colour(v, palette) for v in (Verdict.FITS, Verdict.TIGHT, Verdict.DOES_NOT_FIT)}
    assert [confused(colours, vision) for colours in (parts, series, verdicts)] == [{}, {}, {}]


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
