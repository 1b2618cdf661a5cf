"""The options of `kvgui estimate`. Ranges and help come from the inputs' own declarations."""

import argparse
import re
from collections import Counter
from typing import Any, NoReturn

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Hardware
from kvgui.domain.inputs import Input, Quantity, inputs
from kvgui.domain.scenario import Scenario
from kvgui.domain.settings.formula import FormulaSettings
from kvgui.domain.shape import Shape
from kvgui.domain.traffic import Traffic
from kvgui.domain.units import Units
from kvgui.domain.workload import MAX_LENGTHS, Sequences, Workload

_DECLARED = {
    "--layers": inputs(Shape)["layers"],
    "--kv-heads": inputs(Shape)["kv_heads"],
    "--head-dim": inputs(Shape)["head_dim"],
    "--context": inputs(Sequences)["tokens"],
    "--batch": inputs(Sequences)["count"],
    "--weights": inputs(Scenario)["weights_bytes"],
    "--reserve": inputs(FormulaSettings)["reserve_bytes"],
    "--gpus": inputs(Hardware)["count"],
    "--vram": inputs(Hardware)["vram_bytes"],
    "--host-ram": inputs(Hardware)["host_ram_bytes"],
    "--cache-budget": inputs(Hardware)["cache_budget_bytes"],
    "--engine": inputs(Scenario)["engine"],
    "--users": inputs(Traffic)["users"],
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}; see kvgui estimate --help.")


def parse_options(words: list[str]) -> argparse.Namespace:
    """Options that were not given are None; the words after `--` are in `engine_flags`."""
    split = words.index("--") if "--" in words else len(words)
    options = _parser().parse_args(words[:split])
    options.engine_flags = words[split + 1 :]
    for flag, declared in _DECLARED.items():
        name = flag[2:].replace("-", "_")
        if (text := getattr(options, name)) is not None:
            setattr(options, name, _value(flag, declared, text))
    if options.trace and not options.engine:
        options.engine = "vllm"
    if options.users and not (options.trace or options.replay):
        raise InputError("--users belongs to a replay; add --trace or --replay, or use --batch.")
    if options.lengths is not None:
        if options.context or options.batch:
            raise InputError("--lengths takes the place of --context and --batch; give one or the other.")
        options.lengths = _lengths(options.lengths)
    return options


def _parser() -> _Parser:
    parser = _Parser(
        prog="kvgui estimate",
        usage="%(prog)s [PRESET | MODEL FILE | MODEL FOLDER | PROFILE] [options] [-- the engine's own flags]",
        description="How much GPU memory the KV cache needs, and whether the workload fits.",
        allow_abbrev=False,
        # A fixed width spares argparse from importing shutil, and the archive modules behind it.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=28, width=100),
    )
    add = parser.add_argument
    add("model", nargs="?", help="What to estimate; Llama 2 7B unless given.")
    for flag, declared in _DECLARED.items():
        choices = f" One of: {', '.join(declared.choices)}." if declared.choices else ""
        metavar = "NAME" if choices else "SIZE" if declared.quantity is Quantity.BYTES else "N"
        add(flag, metavar=metavar, help=declared.help + choices)
    add("--lengths", metavar="A,B,…", help="Sequences of different lengths; 8x4k is eight of 4,096 tokens.")
    add("--precision", metavar="NAME", type=str.lower, help="The cache’s format: fp16, fp8, q8_0, nvfp4, …")
    add("--weight-precision", metavar="NAME", help="The weights’ format: bf16, fp8, int4, Q4_K_M, …")
    add("--gpu", metavar="NAME", help="A card such as h100, or “this” computer; an RTX 4090 unless given.")
    add("--log", metavar="FILE", help="Take settings, weights and overhead from a start-up log.")
    add("--trace", metavar="FILE", help="Replay a CSV or JSON Lines trace of requests through vLLM’s rules.")
    add("--replay", action="store_true", help="Replay a profile’s traffic, and find its limits too.")
    add("--units", type=Units, choices=list(Units), default=Units.BINARY, help="How sizes are printed.")
    add("--save", metavar="FILE", help="Also write the scenario as a profile.")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="Print the answer as JSON.")
    formats.add_argument("--markdown", action="store_true", help="Print it as a Markdown summary.")
    add("--list", choices=("presets", "gpus"), help="Print a catalogue and exit.")
    return parser


def _value(flag: str, declared: Input, text: str) -> Any:
    try:
        return declared.parse(text)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from error


def _lengths(text: str) -> Workload:
    if found := re.search(r"(?<![\d.])(\d\d?),([1-9]\d\d)(?=,|$)", text):
        first, second = found.groups()
        raise InputError(
            f"--lengths: {found[0]!r} may be one length or two; write {first}{second} or {first},1x{second}."
        )
    counts: Counter[int] = Counter()
    for item in text.lower().strip(", ").split(","):
        count, _, tokens = item.strip().rpartition("x")
        if tokens.startswith("0") and tokens.isdigit():
            raise InputError(f"--lengths: {item!r} is no length; commas separate lengths, not thousands.")
        counts[_value("--lengths", _DECLARED["--context"], tokens)] += _value(
            "--lengths", _DECLARED["--batch"], count or "1"
        )
    if len(counts) > MAX_LENGTHS:
        raise InputError(
            f"--lengths: {len(counts)} different lengths are more than the limit of {MAX_LENGTHS}."
        )
    return Workload(tuple(Sequences(tokens, count) for tokens, count in counts.items()))
