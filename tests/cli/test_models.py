import pytest

from kvgui.cli.models import run

ASSUMPTIONS = ("Assumes 32 GiB of RAM", "Assumes that the RAM is DDR5, two channels")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--gpu rtx-4060", ASSUMPTIONS),
        ("--gpu rtx-4060 --host-ram 64GiB", ASSUMPTIONS[1:]),
        ("--gpu rtx-4060 --host-ram 64GiB --host-bandwidth 50", ()),
        ("--gpu h100", ()),
    ],
)
def test_rows_that_offload_say_what_ram_was_assumed(capsys, words, said):
    assert run([*words.split(), "--engine", "llama.cpp", "--matching", "qwen3 30b", "--top", "1"]) == 0
    printed = capsys.readouterr().out
    assert tuple(each for each in ASSUMPTIONS if each in printed) == said
