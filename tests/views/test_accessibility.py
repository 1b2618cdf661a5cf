"""Walks the real window, as someone would who has only a keyboard or a screen reader."""

from itertools import pairwise

import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from kvgui.domain.scenario import Profile
from kvgui.engines.registry import ENGINES, switch_engine
from kvgui.views.app import wait_for_answers
from kvgui.views.results.card import Card
from kvgui.views.results.tabs import Tabs
from tests.readers.logs import OLD_MOE
from tests.readers.model_files import isolate_stores
from tests.scenarios import scenario


def shown(window):
    return [
        widget for widget in window.findChildren(QWidget) if widget.isVisible() and widget.window() is window
    ]


def takes_tab(widget):
    return (
        bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus)
        and widget.isEnabled()
        and not widget.focusProxy()
    )


def paints_itself(widget):
    ours = [kind for kind in type(widget).__mro__ if kind.__module__.startswith("kvgui.")]
    return any({"paintEvent", "drawForeground"} & vars(kind).keys() for kind in set(ours) - {Card, Tabs})


def nameless(window):
    def is_named(widget):
        name = widget.accessibleName() or QAccessible.queryAccessibleInterface(widget).text(
            QAccessible.Text.Name
        )
        return any(map(str.isalpha, name))

    return [w for w in shown(window) if (takes_tab(w) or paints_itself(w)) and not is_named(w)]


def tab_round(qtbot, window, first):
    first.setFocus()
    stops = []
    while (widget := window.focusWidget()) not in stops:
        stops.append(widget)
        qtbot.keyClick(widget, Qt.Key.Key_Tab)
    return stops


def goes_back(one, other):
    """Neither down, nor along a line, nor over to a column on the right."""
    a, b = (QRect(widget.mapToGlobal(QPoint()), widget.size()) for widget in (one, other))
    return b.top() < a.bottom() and b.left() < a.right()


def check(qtbot, window, first):
    assert nameless(window) == []
    stops = tab_round(qtbot, window, first)
    assert not set(stops) ^ set(filter(takes_tab, shown(window)))
    assert [(a.accessibleName(), b.accessibleName()) for a, b in pairwise(stops) if goes_back(a, b)] == []


@pytest.mark.parametrize("engine", ENGINES)
def test_every_tab_is_named_and_in_reading_order(qtbot, window, engine):
    asked = switch_engine(scenario("qwen3-30b-a3b", 32768, 4, "h100"), engine)
    window.file.show(Profile(asked, (scenario(),)))
    window.resize(1280, 2400)  # so that the form does not scroll under the measuring
    for name in ("mixed_lengths", "add_length", "advanced"):
        window.findChild(QWidget, name).click()
    window.notify("A notice.")
    qtbot.waitUntil(lambda: window.results.advice.advisor.current)
    tabs = window.results.tabs
    for name in reversed(tabs.names(offered_only=True)):
        tabs.show_tab(name)
        wait_for_answers(window)
        check(qtbot, window, window.findChild(QWidget, "engine"))


@pytest.mark.parametrize("name", ["layers", "log", "models", "help"])
def test_every_dialog_is_named_and_in_reading_order(qtbot, window, monkeypatch, private_home, name):
    isolate_stores(monkeypatch, private_home)
    window.document.apply(scenario("gemma-3-27b"))
    {
        "layers": window.findChild(QWidget, "layer_groups").click,
        "log": lambda: window.files.open_text(OLD_MOE),
        "models": window.files.choose_local_model,
        "help": window.menus.help.actions()[0].trigger,
    }[name]()
    wait_for_answers(window)
    dialog = window.findChild(QDialog)
    qtbot.waitUntil(lambda: QApplication.activeWindow() is dialog)
    first = min(
        filter(takes_tab, shown(dialog)), key=lambda widget: widget.mapTo(dialog, QPoint()).toTuple()[::-1]
    )
    check(qtbot, dialog, first)
    dialog.reject()
