"""What can be asked, each option declared once for the command line and for Python."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import MAX_GPUS, Cards, Hardware, Host
from kvgui.domain.inputs import Input, Quantity, inputs
from kvgui.domain.quantization import WEIGHT_PRECISIONS
from kvgui.domain.scenario import Scenario
from kvgui.domain.settings import RESERVE
from kvgui.domain.shape import Shape
from kvgui.domain.speed import MeasuredSpeed
from kvgui.domain.traffic import Traffic
from kvgui.domain.workload import MAX_LENGTHS, Sequences, Workload
from kvgui.engines.registry import ENGINES
from kvgui.engines.trial import Layout
from kvgui.planning.cost import PRICE


class Options(Struct, frozen=True, kw_only=True):
    """None stands for an option that was not given."""

    model: str | None = None
    online: bool = False
    layers: int | None = None
    kv_heads: int | None = None
    head_dim: int | None = None
    context: int | None = None
    batch: int | None = None
    lengths: Workload | None = None
    response: int | None = None
    prefix: int | None = None
    precision: str | None = None
    weight_precision: str | None = None
    weights: int | None = None
    gpu: tuple[str, ...] | None = None
    gpus: int | None = None
    vram: int | None = None
    host_ram: int | None = None
    host_bandwidth: float | None = None
    cache_budget: int | None = None
    layout: Layout | None = None
    price: float | None = None
    reserve: int | None = None
    engine: str | None = None
    release: str | None = None
    launch: Path | None = None
    server: str | None = None
    log: Path | None = None
    measured_speed: float | None = None
    trace: Path | None = None
    replay: bool = False
    users: int | None = None
    save: Path | None = None
    flags: tuple[str, ...] = ()

    @classmethod
    def parsed(cls, given: Mapping[str, Any]) -> Self:
        """From text as it is typed, or from Python's own numbers and paths."""
        values = {}
        for name, option in declared_options().items():
            try:
                values[name] = None if given.get(name) is None else option.parse(given[name])
            except InputError as error:
                raise InputError(f"{spelled(name)}: {error}") from error
        model = None if given.get("model") is None else _text(given["model"])
        return cls(
            model=model,
            replay=bool(given.get("replay")),
            online=bool(given.get("online")),
            flags=_words(given.get("flags")),
            **values,
        )

    def __post_init__(self) -> None:
        if self.server is not None and not self.launch:
            raise InputError("--server chooses among the servers of a file; add --launch.")
        if self.users and not (self.trace or self.replay):
            raise InputError("--users belongs to a replay; add --trace or --replay, or use --batch.")
        if self.gpu and len(self.gpu) > 1 and self.vram:
            raise InputError("--vram is for one kind of card; give it with a single --gpu.")
        if self.layout and (self.gpus or self.vram or self.cache_budget or len(self.gpu or ()) > 1):
            raise InputError("--layout takes one --gpu, and neither --gpus, --vram nor --cache-budget.")
        if self.lengths and (self.context or self.batch):
            raise InputError("--lengths takes the place of --context and --batch; give one or the other.")


class Option(Struct, frozen=True):
    placeholder: str
    help: str
    parse: Callable[[Any], Any]
    repeats: bool = False


def spelled(name: str) -> str:
    """As on the command line."""
    return "--" + name.replace("_", "-")


def declared_options() -> dict[str, Option]:
    """Those that take a value. Ranges and help come from the inputs' own declarations."""
    shape, sequences, scenario = inputs(Shape), inputs(Sequences), inputs(Scenario)
    engine = replace(scenario["engine"], choices=tuple(ENGINES))
    return {
        "layers": _number(shape["layers"]),
        "kv_heads": _number(shape["kv_heads"]),
        "head_dim": _number(shape["head_dim"]),
        "context": _number(sequences["tokens"]),
        "batch": _number(sequences["count"]),
        "lengths": Option(
            "A,B,…", "Sequences of different lengths; 8x4k is eight of 4,096 tokens.", _lengths
        ),
        "response": _number(inputs(Workload)["response_tokens"]),
        "prefix": _number(inputs(Workload)["prefix_tokens"]),
        "precision": Option(
            "NAME", "The cache’s format: fp16, fp8, q8_0, nvfp4, …", lambda name: _text(name).lower()
        ),
        "weight_precision": Option(
            "NAME", "The weights’ format: bf16, fp8, int4, Q4_K_M, …", _weight_precision
        ),
        "weights": _number(scenario["weights_bytes"]),
        "gpu": Option(
            "NAME",
            "A card such as h100, “this” computer or “none”; an RTX 4090 unless given. "
            "Repeat for unlike cards.",
            _names,
            repeats=True,
        ),
        "gpus": _number(inputs(Cards)["count"]),
        "vram": _number(inputs(Cards)["vram_bytes"]),
        "host_ram": _number(inputs(Host)["ram_bytes"]),
        "host_bandwidth": decimal_option(inputs(Host)["bandwidth_gb_s"]),
        "cache_budget": _number(inputs(Hardware)["cache_budget_bytes"]),
        "layout": Option("tensor=N,…", "Use whole cards of one --gpu as a row of kvgui gpus does.", _layout),
        "price": decimal_option(PRICE),
        "reserve": _number(RESERVE),
        "engine": Option(
            "NAME", f"{engine.help} One of: {', '.join(ENGINES)}.", lambda name: engine.parse(_text(name))
        ),
        "release": Option("N.N", "The engine’s release; its newest unless given.", _text),
        "launch": Option("FILE", "Take the model and settings from a command, script or deployment.", _path),
        "server": Option("NAME", "Which one, if the --launch file starts several.", _text),
        "log": Option("FILE", "Take settings, weights and overhead from a start-up log.", _path),
        "measured_speed": decimal_option(inputs(MeasuredSpeed)["tokens_per_s"]),
        "trace": Option("FILE", "Replay a CSV or JSON Lines trace of requests.", _path),
        "users": _number(inputs(Traffic)["users"]),
        "save": Option("FILE", "Also write the scenario as a profile.", _path),
    }


def _number(declared: Input) -> Option:
    def parse(value: Any) -> Any:
        if isinstance(value, str):
            return declared.parse(value)
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise InputError(f"{value!r:.40} is not a whole number.")
        return declared.checked(int(value))

    return Option("SIZE" if declared.quantity is Quantity.BYTES else "N", declared.help, parse)


def decimal_option(declared: Input) -> Option:
    def parse(value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise InputError(f"{value!r:.40} is not a number.")
        return float(declared.parse(value if isinstance(value, str) else f"{value:f}"))

    return Option("N", declared.help, parse)


def _text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{value!r:.40} is not text.")
    text = os.fsdecode(value)
    if "\0" in text:
        raise InputError(f"{text[:40]!r} holds a null character, which no name or path can.")
    return text


def _names(given: Any) -> tuple[str, ...]:
    names = tuple(map(_text, given if _is_list(given) and not isinstance(given, str) else [given]))
    if not 1 <= len(names) <= MAX_GPUS:
        raise InputError(f"Name from 1 to {MAX_GPUS:,} cards.")
    return names


def _path(value: Any) -> Path:
    return Path(_text(value))


def _is_list(value: Any) -> bool:
    """A dictionary would give its keys alone, and bytes their codes."""
    return isinstance(value, Iterable) and not isinstance(value, Mapping | bytes | bytearray)


def _words(flags: Any) -> tuple[str, ...]:
    if flags is None:
        return ()
    if not _is_list(flags):
        raise InputError(f"The engine’s flags must be text or a list of words, not {flags!r:.40}.")
    try:
        return tuple(shlex.split(flags) if isinstance(flags, str) else map(str, flags))
    except ValueError as error:
        raise InputError("The engine’s flags have a quotation that is never closed.") from error


def _weight_precision(name: Any) -> str:
    return str(
        replace(inputs(Scenario)["weight_precision"], choices=tuple(WEIGHT_PRECISIONS)).parse(_text(name))
    )


def _layout(given: Any) -> Layout:
    size, sizes = _number(inputs(Cards)["count"]).parse, {}
    for item in _text(given).split(","):
        name, _, number = item.strip().partition("=")
        if name not in Layout.__struct_fields__:
            raise InputError(f"{name[:40]!r} is not one of {', '.join(Layout.__struct_fields__)}.")
        sizes[name] = size(number)
    return Layout(**sizes)


def _lengths(given: Any) -> Workload:
    length, count = (_number(inputs(Sequences)[name]).parse for name in ("tokens", "count"))
    counts: Counter[int] = Counter()
    if isinstance(given, str):
        for times, tokens in _listed_lengths(given):
            counts[length(tokens)] += count(times)
    elif _is_list(given):
        counts.update(map(length, given))
    if not counts:
        raise InputError(f"{given!r:.40} is not a list of lengths.")
    if len(counts) > MAX_LENGTHS:
        raise InputError(f"{len(counts)} different lengths are more than the limit of {MAX_LENGTHS}.")
    return Workload(tuple(Sequences(tokens, count(times)) for tokens, times in counts.items()))


def _listed_lengths(text: str) -> list[tuple[str, str]]:
    """Each as how many, and how long."""
    if found := re.search(r"(?<![\d.])(\d\d?),([1-9]\d\d)(?=,|$)", text):
        first, second = found.groups()
        raise InputError(
            f"{found[0]!r} may be one length or two; write {first}{second} or {first},1x{second}."
        )
    listed = []
    for item in text.lower().strip(", ").split(","):
        times, _, tokens = item.strip().rpartition("x")
        if tokens.startswith("0") and tokens.isdigit():
            raise InputError(f"{item!r} is no length; commas separate lengths, not thousands.")
        listed.append((times or "1", tokens))
    return listed
