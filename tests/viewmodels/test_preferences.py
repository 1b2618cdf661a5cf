from pathlib import Path

import pytest

from kvgui.domain.units import Units
from kvgui.storage.settings import Settings, load_settings, settings_path
from kvgui.viewmodels.preferences import Preferences


def store(content):
    settings_path().parent.mkdir(parents=True)
    settings_path().write_bytes(content)


def test_two_copies_keep_each_others_settings():
    first, second = Preferences(), Preferences()
    first.update(theme="dark", geometry=b"\x00\xff")
    second.update(units=Units.DECIMAL)
    first.add_recent(Path("a"))
    second.add_recent(Path("b"))
    assert load_settings() == Settings(Units.DECIMAL, "dark", b"\x00\xff", ("b", "a"))


def test_recent_files_are_distinct_and_few():
    preferences = Preferences()
    for name in "abcdefghijklc":
        preferences.add_recent(Path(name))
    assert "".join(map(str, preferences.recent)) == "clkjihgfed"


@pytest.mark.parametrize("content", [b"", b"[1]", b"\xff\x00{", b'{"theme": 3}', b"[" * 5000], ids=len)
def test_a_damaged_file_gives_the_defaults(content):
    store(content)
    assert load_settings() == Settings()


def test_good_and_unknown_entries_outlive_a_bad_one():
    store(b'{"theme": "mauve", "units": "GB", "future": 1}')
    Preferences().update(geometry=b"x")
    assert load_settings() == Settings(units=Units.DECIMAL, geometry=b"x")
    assert b"future" in settings_path().read_bytes()
