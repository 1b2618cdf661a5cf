import pytest

from kvgui.cli.estimate import run
from kvgui.domain.units import GIB


@pytest.mark.parametrize("name", ["config.json", "damaged.kvprofile"])
def test_save_replaces_nothing_but_a_sound_profile(tmp_path, capsys, name):
    (path := tmp_path / name).write_text('{"model_type": "llama"')
    assert run(["--save", str(path)]) == 2
    assert name in capsys.readouterr().err
    assert path.read_text() == '{"model_type": "llama"'


def test_a_profile_can_be_updated_in_place(answer, tmp_path):
    answer("--save", path := tmp_path / "a.kvprofile")
    answer(path, "--batch", 4, "--save", path)
    assert answer(path)["kv_bytes"] == 8 * GIB


@pytest.mark.parametrize("lengths", ["8,192", "32,768", "2x8,192", "4k,16,384"])
def test_a_thousands_comma_is_not_read_as_two_lengths(capsys, lengths):
    assert run(["--lengths", lengths]) == 2
    assert "one length or two" in capsys.readouterr().err


@pytest.mark.parametrize(("lengths", "tokens"), [("8,1x192", 200), ("128,256,512", 896), ("8,100x2", 208)])
def test_short_lengths_can_still_be_listed(answer, lengths, tokens):
    assert answer("--lengths", lengths)["kv_bytes"] == tokens * 2 * 32 * 32 * 128 * 2


def test_options_win_over_what_a_profile_holds(answer, tmp_path):
    answer("--weights", "1GiB", "--cache-budget", "40GiB", "--save", path := tmp_path / "a.kvprofile")
    assert answer(path, "--weight-precision", "bf16")["weights_bytes"] == 2 * 6_738_415_616
    assert answer(path, "--vram", "8GiB")["devices"][0]["budget_bytes"] == 8 * GIB
    assert answer(path, "--gpu", "l4")["devices"][0]["budget_bytes"] < 24 * GIB


@pytest.mark.parametrize("words", [["--users", "4"], ["--reserve", "4GiB", "--engine", "vllm"]])
def test_an_option_that_would_change_nothing_is_refused(capsys, words):
    assert run(words) == 2
    assert capsys.readouterr().err.startswith(words[0])


def test_the_reserve_is_the_formula_s_overhead(answer):
    assert answer("--reserve", "4GiB")["devices"][0]["overhead_bytes"] == 4 * GIB
