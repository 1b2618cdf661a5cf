"""Unsaved work of windows that have ended is offered by name, and goes only when the user says so."""

import os
import random
from datetime import datetime

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox, QWidget

from kvgui.domain.scenario import Profile
from kvgui.profiles.files import load_profile, save_profile
from kvgui.profiles.recovery import State, locked_files, new_state_file, save_state, state_files
from kvgui.views import dialogs
from kvgui.views.dialogs import Button
from kvgui.views.recovery_dialog import NAME, WHEN, RecoveryDialog
from tests.scenarios import scenario
from tests.views.test_survival import another_copy, hear, posix_only

SAVED = Profile(scenario())
LONG_AGO = datetime(2024, 3, 5, 14, 7).timestamp()


@pytest.fixture
def path(tmp_path):
    save_profile(path := tmp_path / "chat.kvprofile", SAVED)
    return path


def leave_edit(path, batch):
    """The larger the batch, the later the edit, by a minute each."""
    save_state(file := new_state_file(), State(Profile(scenario(batch=batch)), SAVED, path))
    os.utime(file, (written := LONG_AGO + 60 * batch, written))


def batch(window):
    return window.document.scenario.workload.batch


def type_batch(window, text):
    field = window.findChild(QWidget, "count")
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def review(window):
    next(action for action in window.menus.file.actions() if action.text() == "Reco&vered Edits…").trigger()
    return next(dialog for dialog in window.findChildren(RecoveryDialog) if dialog.isVisible())


def listed(dialog):
    rows = map(dialog.list.topLevelItem, range(dialog.list.topLevelItemCount()))
    return [(row.text(NAME), row.text(WHEN)) for row in rows]


def edit_and_wait(window, pipe, path):
    window.files.open(path)
    type_batch(window, "9")
    while not state_files():
        QTest.qWait(20)
    pipe.send("kept")
    pipe.recv()


def test_a_killed_edit_is_offered_with_its_profile_however_many_starts_later(start, path):
    with another_copy(edit_and_wait, path) as pipe:
        hear(pipe)
        for lock in locked_files():
            os.utime(f"{lock}.lock", (LONG_AGO, LONG_AGO))
        alongside = start(path)
        assert alongside.recovery.isHidden() and not listed(review(alongside))
    for _ in range(3):
        window = start(path)
        assert batch(window) == 1 and window.recovery.restore_button.isVisible()
        window.recovery.later_button.click()
        assert window.recovery.isHidden() and window.files.save() and window.close()
    window = start(path)
    assert "chat.kvprofile" in window.recovery.label.text()
    window.recovery.restore_button.click()
    assert (batch(window), window.isWindowModified(), window.recovery.isHidden()) == (9, True, True)
    assert window.files.save() and window.close()
    assert load_profile(path).scenario.workload.batch == 9
    assert start(path).recovery.isHidden()


def test_a_killed_edit_is_offered_though_its_process_number_is_in_use_again(start, path):
    with another_copy(edit_and_wait, path) as pipe:
        hear(pipe)
    (file,) = locked_files()
    lock = file.with_suffix(".json.lock")
    _, *rest = lock.read_text().splitlines(keepends=True)
    lock.write_text("".join([f"{os.getpid()}\n", *rest]))
    os.utime(lock, (LONG_AGO, LONG_AGO))
    assert start(path).recovery.restore_button.isVisible()


@pytest.mark.parametrize("way", ["open", "drop", "recent", pytest.param("link", marks=posix_only)])
def test_every_way_of_opening_a_profile_offers_its_edit(qtbot, window, path, monkeypatch, way):
    leave_edit(path, 4)
    leave_edit(None, 5)
    if way == "open":
        monkeypatch.setattr(dialogs, "choose_file", lambda *_: path)
        qtbot.keyClick(window, "o", Qt.KeyboardModifier.ControlModifier)
    elif way == "drop":
        (data := QMimeData()).setUrls([QUrl.fromLocalFile(path)])
        how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        for event in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(window, event(QPointF(9, 9), *how))
    elif way == "recent":
        window.preferences.add_recent(path)
        window.menus.recent.aboutToShow.emit()
        window.menus.recent.actions()[0].trigger()
    else:
        (link := path.with_name("link.kvprofile")).symlink_to(path)
        window.files.open(link)
    qtbot.waitUntil(window.recovery.restore_button.isVisible)
    window.recovery.restore_button.click()
    assert batch(window) == 4


def test_the_offer_goes_with_its_profile(start, path):
    leave_edit(path, 4)
    window = start(path)
    window.files.new()
    assert window.recovery.isHidden()
    assert listed(review(window)) == [("chat.kvprofile", "5 Mar 2024 at 14:11")]


def test_the_other_edits_are_named_restored_and_discarded(start, path, answers):
    leave_edit(path.with_name("deleted.kvprofile"), 2)
    leave_edit(None, 3)
    leave_edit(path, 4)
    window, model = start(), SAVED.scenario.model.name
    assert batch(window) == 4 and window.files.save()
    assert window.recovery.label.text() == f"Unsaved work from earlier: {model}, deleted.kvprofile"
    dialog = review(window)
    answers += [Button.Cancel, Button.Discard]
    dialog.discard_button.click()
    assert listed(dialog) == [(model, "5 Mar 2024 at 14:10"), ("deleted.kvprofile", "5 Mar 2024 at 14:09")]
    dialog.discard_button.click()
    dialog.restore_button.click()
    assert (batch(window), window.file.name, window.recovery.isHidden()) == (2, "deleted.kvprofile", True)
    dialog = review(window)
    assert dialog.empty.isVisible() and not dialog.restore_button.isEnabled()


def test_restoring_asks_about_the_work_it_would_replace(start, path, answers):
    leave_edit(path, 4)
    window = start(path)
    type_batch(window, "7")
    answers += [Button.Cancel, Button.Save]
    window.recovery.restore_button.click()
    assert batch(window) == 7
    window.recovery.restore_button.click()
    assert (batch(window), load_profile(path).scenario.workload.batch) == (4, 7)
    assert window.file.changed_on_disk


def test_an_edit_offered_in_two_windows_goes_to_the_first_that_asks(start, path):
    leave_edit(path, 4)
    first, second = start(path), start(path)
    first.recovery.restore_button.click()
    second.recovery.restore_button.click()
    assert (batch(first), batch(second), second.recovery.isHidden()) == (4, 1, True)
    assert second.findChild(QMessageBox).text() == "Another window has taken the edit of chat.kvprofile."


def test_an_outdated_list_cannot_discard_later_work(start, path, answers):
    leave_edit(None, 4)
    dialog = review(start(path))
    type_batch(other := start(), "6")
    other.close()
    answers.append(Button.Discard)
    dialog.discard_button.click()
    assert batch(start()) == 6


def test_no_order_of_starts_restores_and_closes_loses_an_edit(start, path, answers):
    chance, expected = random.Random(0), []
    for number in range(2, 12):
        window = start(chance.choice([path, None]))
        if not window.file.modified and chance.random() < 0.4 and window.recovery.isVisible():
            review(window).restore_button.click()
        if not window.file.modified:
            type_batch(window, str(number))
            expected.append(number)
        window.autosave.close()  # as after a kill, nobody is asked anything
        window.autosave = None
    edits = start(path).autosave.recovered_edits()
    assert sorted(edit.state.profile.scenario.workload.batch for edit in edits) == expected
