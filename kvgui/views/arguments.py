"""The command line that opens the window."""

import argparse
import re
from pathlib import Path
from typing import NoReturn, get_args

from kvgui import __version__
from kvgui.domain.base import InputError
from kvgui.storage.settings import Theme


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}.")


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="kvgui",
        description="How much GPU memory an LLM's KV cache needs, and whether a workload fits.",
        epilog="For the same answer in the terminal, see: kvgui estimate --help",
    )
    add = parser.add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help="a profile, a model file or a model folder")
    add("--screenshot", type=Path, metavar="PNG", help="save a picture of the window and exit")
    add("--theme", choices=get_args(Theme), help="the colours, for this run only")
    add("--size", type=_size, metavar="WxH", help="the size of the window, such as 1280x720")
    add("--tab", metavar="NAME", help="the tab to show, such as breakdown")
    add("-platform", metavar="NAME", help="Qt's platform plugin, such as offscreen")
    add("--version", action="version", version=f"kvgui {__version__}")
    return parser.parse_args(argv)


def _size(text: str) -> tuple[int, int]:
    if found := re.fullmatch(r"([1-9][0-9]{2,3})[x×]([1-9][0-9]{2,3})", text.lower()):
        return int(found[1]), int(found[2])
    raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 1280x720")
