"""Profiles, charts and their data are saved through one chooser."""

import pytest
from PySide6.QtWidgets import QFileDialog

from kvgui.views.dialogs import Button

ACTIONS = {
    ".kvprofile": "Save &As…",
    ".png": "Save Chart as &PNG…",
    ".svg": "Save Chart as SV&G…",
    ".csv": "Save Chart Data as CS&V…",
}

pytestmark = pytest.mark.parametrize("suffix", ACTIONS)


@pytest.fixture
def save_as(window, suffix, tmp_path, monkeypatch):
    def save_as(typed):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / typed), ""))
        actions = window.menus.file.actions() + window.menus.share.actions()
        next(action for action in actions if action.text() == ACTIONS[suffix]).trigger()

    return save_as


def test_the_suffix_is_added_only_where_it_is_missing(save_as, suffix, tmp_path):
    save_as("llama-3.1")
    save_as(f"LOUD{suffix.upper()}")
    assert {file.name for file in tmp_path.iterdir()} == {f"llama-3.1{suffix}", f"LOUD{suffix.upper()}"}


def test_the_file_really_written_is_replaced_only_by_consent(save_as, suffix, tmp_path, answers):
    (path := tmp_path / f"old{suffix}").write_bytes(b"mine")
    answers += [Button.No, Button.Yes]
    save_as("old")
    assert path.read_bytes() == b"mine"
    save_as("old")
    assert path.read_bytes() != b"mine"
