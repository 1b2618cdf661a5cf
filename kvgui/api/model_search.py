"""`kvgui models` and `kvgui.models`: the model finder, from plain values."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from kvgui.api.options import Options, spelled
from kvgui.api.scenario import profile_from
from kvgui.domain.base import InputError
from kvgui.domain.inputs import inputs
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Given
from kvgui.engines.registry import engine_of
from kvgui.engines.trial import Trial
from kvgui.planning.launch import with_flags
from kvgui.planning.model_candidates import candidates
from kvgui.planning.model_finder import Found, ModelFinder, question
from kvgui.reports.model_row import ModelRow
from kvgui.reports.models import doubts, weight_type

OPTIONS = (
    *("context", "batch", "lengths", "precision"),
    *("gpu", "gpus", "vram", "host_ram", "host_bandwidth", "reserve", "engine", "release"),
)


class ModelSearch(Struct, frozen=True):
    options: Options
    asked: Scenario  # with any model
    doubts: list[str]  # about whether that is the machine that was meant
    words: str = ""
    least_speed: float = 0
    top: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.words, str):
            raise InputError(f"--matching: {self.words!r:.40} is not text.")
        if not isinstance(self.least_speed, int | float) or not 0 <= self.least_speed < float("inf"):
            raise InputError(f"--least-speed: {self.least_speed!r:.40} is not a number of tokens a second.")
        if self.top is not None and (not isinstance(self.top, int) or self.top < 1):
            raise InputError(f"--top: {self.top!r:.40} is not a whole number above 0.")


def search_from(given: Mapping[str, Any]) -> ModelSearch:
    """The workload is spelled out, since an engine's flags would otherwise take it from each model."""
    options = Options.parsed({name: given.get(name) for name in (*OPTIONS, "flags")})
    profile, machine_doubts = profile_from(options)
    if not options.lengths:
        workload = profile.scenario.workload
        options = replace(options, context=workload.context, batch=workload.batch)
    return ModelSearch(
        options, profile.scenario, machine_doubts, given["matching"], given["least_speed"], given["top"]
    )


def found_by(search: ModelSearch) -> list[Found]:
    """Those that run. Candidates come largest first, so the search ends with the last usable one wanted."""
    matching = (each for each in candidates() if each.matches(search.words))
    rows, usable = [], 0
    for found in _finder(search.options, search.asked).find_all(matching):
        if found.trial and found.reaches(search.least_speed):
            rows.append(found)
            usable += 1 if found.is_usable else 0
            if usable == search.top:
                break
    return sorted(rows, key=lambda found: found.rank)[: search.top]


def model_rows(search: ModelSearch) -> list[ModelRow]:
    return [_row(found, found.trial, search) for found in found_by(search) if found.trial]


def _finder(options: Options, asked: Scenario) -> ModelFinder:
    if not options.flags:
        return ModelFinder(asked)
    unflagged, _doubts = profile_from(replace(options, flags=()))
    plain = unflagged.scenario
    is_fitted = question(asked, asked.model).settings != asked.with_model(asked.model).settings
    if is_fitted or asked.weight_precision != plain.weight_precision:
        raise InputError(
            "The weights’ type, the offloading and the cache’s size are worked out for each model; "
            "leave out the flags that set them."
        )

    def with_model(model: Model) -> Scenario:
        return with_flags(plain.with_model(model), list(options.flags), Given(context=True, batch=True))

    return ModelFinder(asked, with_model)


def _row(found: Found, trial: Trial, search: ModelSearch) -> ModelRow:
    candidate, scenario, speed = found.candidate, trial.scenario, found.speed
    arguments = [candidate.name, *_option_words(search.options)]
    arguments += [spelled("weight_precision"), scenario.weight_precision]
    if flags := [*search.options.flags, *_changed_flags(search.asked.with_model(scenario.model), scenario)]:
        arguments += ["--", *flags]
    is_ceiling = bool(speed and speed.is_ceiling)
    return ModelRow(
        model=candidate.title,
        source=candidate.name,
        variants=list(candidate.variants),
        kept_by=candidate.kept_by or None,
        parameters=trial.plan.model.parameters,
        weight_type=weight_type(trial),
        weights_bytes=trial.plan.model.weights_bytes,
        verdict=trial.usage.verdict,
        in_ram=found.in_ram or None,
        max_context=found.max_context,
        tokens_per_s=speed.tokens_per_s if speed else None,
        tokens_per_s_range=(speed.low, speed.high) if speed and not is_ceiling else None,
        speed_is_ceiling=is_ceiling,
        unverified=[*doubts(trial), *search.doubts],
        arguments=arguments,
    )


def _option_words(options: Options) -> Iterator[str]:
    for name in OPTIONS:
        if (value := getattr(options, name)) is None:
            continue
        if name == "lengths":
            value = ",".join(f"{group.count}x{group.tokens}" for group in value.lengths)
        elif name in ("vram", "host_ram", "reserve"):
            value = f"{value}B"
        for each in value if isinstance(value, tuple) else [value]:
            yield from (spelled(name), str(each))


def _changed_flags(before: Scenario, after: Scenario) -> Iterator[str]:
    engine = engine_of(after)
    old, new = engine.settings(before), engine.settings(after)
    for name, declared in inputs(engine.settings_type).items():
        if declared.flags and (value := getattr(new, name)) != getattr(old, name):
            yield from (declared.flags[0], str(value))
