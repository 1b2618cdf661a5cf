"""What to rent: the GPUs page for programs, and the way back from one of its rows to a whole answer."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, replace

from kvgui.api.options import Option, Options, decimal_option, declared_options, spelled
from kvgui.api.scenario import profile_from
from kvgui.domain.base import InputError
from kvgui.domain.hardware import Gpu
from kvgui.domain.scenario import Profile
from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.domain.workload import Workload
from kvgui.engines.registry import engine_of
from kvgui.engines.trial import Layout
from kvgui.planning.cost import Cost
from kvgui.planning.gpu_finder import Search, moved, tuned
from kvgui.reports.gpu_rows import LAYOUT, LEAST_SPEED, GpuRow, compared_gpus, gpu_rows, ordered
from kvgui.storage.gpu_specs import Market
from kvgui.storage.gpus import catalogue, find_gpu
from kvgui.storage.library import user_gpus
from kvgui.storage.settings import load_settings

# Each row settles these for itself, or they belong to a single answer.
_NOT_TAKEN = ("gpus", "vram", "cache_budget", "layout", "trace", "users", "save")


class Rental(Struct, frozen=True, kw_only=True):
    """One row. Where no number of the card will do, `obstacle` says why and the figures are None."""

    gpu: str
    market: Market | None
    memory_bytes: int
    fits: bool
    verdict: Verdict
    obstacle: str | None
    gpus: int | None
    safe_gpus: int | None  # where `gpus` are tight
    layout: str | None
    speed: dict[str, float] | None
    cost: Cost | None
    unverified: list[str]
    arguments: list[str] | None  # with which `kvgui estimate` gives this row's answer

    def as_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = to_builtins(self)
        return plain


class Comparison(Struct, frozen=True):
    options: Options
    rows: list[GpuRow]
    doubts: list[str]  # about whether the scenario is the one that was meant

    @property
    def rentals(self) -> list[Rental]:
        findable = {*user_gpus(), *catalogue()}
        return [self._rental(row, row.gpu in findable) for row in self.rows]

    def _rental(self, row: GpuRow, has_name: bool) -> Rental:
        """A card that no name would find came with the profile, and so needs none."""
        gpu, price = (row.gpu.name,) if has_name else None, row.cost.per_gpu_hour if row.cost else None
        arguments = _words(replace(self.options, gpu=gpu, layout=row.layout, price=price))
        keys = ("tokens_per_s", "low", "high", "total_tokens_per_s", "is_ceiling")
        return Rental(
            gpu=row.gpu.name,
            market=row.market,
            memory_bytes=row.gpu.memory_bytes,
            fits=row.layout is not None,
            verdict=row.verdict,
            obstacle=row.obstacle or None,
            gpus=row.layout.count if row.layout else None,
            safe_gpus=row.safe_count,
            layout=row.cells.get(LAYOUT),
            speed={key: getattr(row.speed, key) for key in keys} if row.speed else None,
            cost=row.cost,
            unverified=[*row.doubts, *self.doubts],
            arguments=arguments if row.layout else None,
        )


def renting_options() -> dict[str, Option]:
    shared = {name: option for name, option in declared_options().items() if name not in _NOT_TAKEN}
    return shared | {
        "gpu": replace(shared["gpu"], help="Compare only this card; repeat it for several."),
        "least_speed": decimal_option(LEAST_SPEED),
        "market": Option("NAME", "Only data-centre, workstation or consumer cards.", _market),
    }


def compared(given: Mapping[str, Any], units: Units = Units.BINARY) -> Comparison:
    declared = renting_options()
    if unknown := [name for name in given if name not in (*declared, "model", "online", "flags")]:
        raise InputError(f"{spelled(unknown[0])} is not an option of kvgui gpus.")
    options = Options.parsed(given)
    least_speed, market = (_parsed(name, declared[name], given) for name in ("least_speed", "market"))
    profile, doubts = profile_from(replace(options, gpu=None))
    gpus = list(dict.fromkeys(map(_named, options.gpu))) if options.gpu else compared_gpus(profile.scenario)
    prices = load_settings().prices
    rows = (
        row.priced(prices.get(row.gpu.name) if options.price is None else options.price)
        for row in gpu_rows(profile.scenario, gpus, units, least_speed)
        if row.matches("", market)
    )
    return Comparison(options, ordered(rows), doubts)


def laid_out_profile(options: Options, layout: Layout) -> tuple[Profile, list[str]]:
    """By the same steps as a row, so that the two cannot differ."""
    profile, doubts = profile_from(replace(options, gpu=None))
    gpu = _named(options.gpu[0]) if options.gpu else profile.scenario.hardware.gpu
    scenario = moved(profile.scenario, gpu)
    if not Search(scenario).offers(layout):
        engine = engine_of(scenario).label
        raise InputError(
            f"--layout: {engine} has no such layout for this model; kvgui gpus gives those it has."
        )
    return replace(profile, scenario=tuned(scenario, layout).scenario), doubts


def _named(name: str) -> Gpu:
    return find_gpu(name, user_gpus())


def _parsed(name: str, option: Option, given: Mapping[str, Any]) -> Any:
    try:
        return None if given.get(name) is None else option.parse(given[name])
    except InputError as error:
        raise InputError(f"{spelled(name)}: {error}") from error


def _market(name: Any) -> Market:
    try:
        return Market(str(name).lower().replace("-", " ").replace("center", "centre"))
    except ValueError as error:
        raise InputError(f"{name!r:.40} is not one of data-centre, workstation, consumer.") from error


def _words(options: Options) -> list[str]:
    """Without `--online`: what was looked up has been kept."""
    words = [] if options.model is None else [options.model]
    for name, option in declared_options().items():
        if (value := getattr(options, name)) is not None:
            for each in value if option.repeats else [value]:
                words += [spelled(name), f"{each}B" if option.placeholder == "SIZE" else _spelling(each)]
    return [*words, "--", *options.flags] if options.flags else words


def _spelling(value: object) -> str:
    match value:
        case Layout():
            return (
                ",".join(f"{name}={size}" for name, size in asdict(value).items() if size > 1) or "tensor=1"
            )
        case Workload():
            return ",".join(f"{length.count}x{length.tokens}" for length in value.lengths)
        case float():
            return f"{value:.10f}".rstrip("0").removesuffix(".")
    return str(value)
