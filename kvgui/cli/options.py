"""The arguments of `kvgui estimate`, and the parser that the commands share."""

import argparse
from collections.abc import Iterable
from typing import NoReturn

from kvgui.api.options import declared_options, spelled
from kvgui.cli.output import write_output
from kvgui.domain.base import InputError
from kvgui.domain.units import Units
from kvgui.recipes.writing.forms import Form


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, usage: str, description: str) -> None:
        super().__init__(
            prog,
            usage,
            description,
            allow_abbrev=False,
            # A fixed width spares argparse from importing shutil, and the archive modules behind it.
            formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=28, width=100),
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}; see {self.prog} --help.")

    def print_help(self, file: object = None) -> None:
        raise SystemExit(write_output(self.format_help()))

    def parse_with_flags(self, words: list[str]) -> argparse.Namespace:
        """Options that were not given are None; the words after `--` are in `flags`."""
        split = words.index("--") if "--" in words else len(words)
        arguments = self.parse_args(words[:split])
        arguments.flags = words[split + 1 :]
        return arguments


def add_declared(parser: Parser, names: Iterable[str]) -> None:
    declared = declared_options()
    for name in names:
        option = declared[name]
        action = "append" if option.repeats else "store"
        parser.add_argument(spelled(name), action=action, metavar=option.placeholder, help=option.help)


def parse_arguments(words: list[str]) -> argparse.Namespace:
    return _parser().parse_with_flags(words)


def _parser() -> Parser:
    parser = Parser(
        prog="kvgui estimate",
        usage="%(prog)s [MODEL | FILE | FOLDER | PROFILE] [options] [-- the engine's own flags]",
        description="How much GPU memory the KV cache needs, and whether the workload fits.",
    )
    add = parser.add_argument
    add(
        "model",
        nargs="?",
        help="A preset, repository, URL, Ollama tag, file or folder; Llama 2 7B unless given.",
    )
    add_declared(parser, declared_options())
    add("--online", action="store_true", help="Look the model up on Hugging Face, and keep what is found.")
    add(
        "--replay",
        action="store_true",
        help="Replay the workload or a profile’s traffic, and find its limits too.",
    )
    add("--units", type=Units, choices=list(Units), default=Units.BINARY, help="How sizes are printed.")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="Print the answer as JSON.")
    formats.add_argument("--markdown", action="store_true", help="Print it as a Markdown summary.")
    formats.add_argument(
        "--copy-as", type=Form, choices=list(Form), help="Print only the launch, in this form."
    )
    add("--list", choices=("presets", "gpus"), help="Print a catalogue and exit.")
    return parser
