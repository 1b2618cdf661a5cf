import re

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction

from kvgui.domain.model import Grade
from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.views.help_window import HELP_FILE, HelpWindow
from tests.scenarios import estimate

TEXT = HELP_FILE.read_text(encoding="utf-8")


def test_f1_opens_one_window_whose_contents_scroll_it(qtbot, window):
    qtbot.keyClick(window, Qt.Key.Key_F1)
    window.menus.help.actions()[0].trigger()
    (help,) = window.findChildren(HelpWindow)
    assert help.isVisible() and not re.search(r"\*\*|##|\|", help.text.toPlainText())
    help.contents.setCurrentItem(*help.contents.findItems("Verdicts", Qt.MatchFlag.MatchExactly))
    assert help.text.cursorForPosition(help.text.rect().topLeft()).block().position() > 0
    assert help.text.find("Verdicts") and 0 < help.text.cursorRect().top() < help.text.height()


def test_it_covers_every_verdict_grade_and_shortcut(window):
    assert all(f"| **{word}** |" in TEXT for word in (*Verdict, *Grade))
    for action in window.menuBar().findChildren(QAction):
        keys = [key.toString() for key in action.shortcuts()]
        assert not keys or any(f"| {key} |" in TEXT for key in keys), action.text()


def test_nothing_in_it_needs_the_network():
    assert not re.search(r"://|www\.|\]\(", TEXT)


@pytest.mark.parametrize(
    "workload",
    [("llama-3.1-8b", 1, 1), ("llama-3.1-8b", 8192, 1), ("llama-3.1-8b", 8192, 16), ("deepseek-v3", 1, 1)],
)
def test_the_window_agrees_with_its_examples(workload):
    assert f"**{Units.BINARY.size(estimate(*workload).kv_bytes)}**" in TEXT
