"""The scenarios to set side by side: the pinned ones, or the current one varied in one respect."""

from collections.abc import Iterable
from functools import lru_cache
from string import ascii_uppercase

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.scenario import MAX_PIN_NAME, MAX_PINNED, Profile, Scenario
from kvgui.domain.usage import Verdict
from kvgui.engines.registry import ENGINES, switch_engine
from kvgui.planning.estimate import Estimate
from kvgui.planning.pin_names import cache_name, telling_name

CURRENT = "Current"


class Column(Struct, frozen=True):
    label: str
    scenario: Scenario
    estimate: Estimate | None
    problem: str = ""  # why there is no estimate


def why_not_pin(profile: Profile, scenario: Scenario) -> str:
    if scenario in profile.pinned:
        return "This scenario is already pinned."
    if len(profile.pinned) >= MAX_PINNED:
        return f"A profile holds {MAX_PINNED} pinned scenarios; unpin one first."
    return ""


def pin(profile: Profile, scenario: Scenario) -> Profile:
    if reason := why_not_pin(profile, scenario):
        raise InputError(reason)
    return replace(profile, pinned=(*profile.pinned, scenario))


def unpin(profile: Profile, scenario: Scenario) -> Profile:
    return _with_pins(profile, [(other, name) for other, name in _named_pins(profile) if other != scenario])


def rename(profile: Profile, scenario: Scenario, name: str) -> Profile:
    """An empty name brings back the automatic one."""
    name = " ".join(name.split())
    if len(name) > MAX_PIN_NAME:
        raise InputError(f"A pin’s name can have at most {MAX_PIN_NAME} characters.")
    pins = [(other, name if other == scenario else old) for other, old in _named_pins(profile)]
    return _with_pins(profile, pins)


def alone(current: Estimate) -> list[Column]:
    return _beside(current, CURRENT, ())


def with_pins(current: Estimate, profile: Profile) -> list[Column]:
    everyone = [current.scenario, *profile.pinned]
    pins = [
        (name or telling_name(scenario, everyone, f"Pin {letter}"), scenario)
        for letter, (scenario, name) in zip(ascii_uppercase, _named_pins(profile), strict=False)
    ]
    is_pinned = current.scenario in profile.pinned
    return _beside(current, CURRENT if is_pinned else telling_name(current.scenario, everyone, CURRENT), pins)


def across_engines(current: Estimate) -> list[Column]:
    others = [name for name in ENGINES if name != current.scenario.engine]
    switched = ((ENGINES[name].label, switch_engine(current.scenario, name)) for name in others)
    return _beside(current, current.plan.engine.label, switched)


def across_precisions(current: Estimate) -> list[Column]:
    """Those of the same size are shown once, and none that would stop a working engine from starting."""
    scenario, starts = current.scenario, not current.usage.will_not_start
    others = [name for name in current.plan.engine.cache_precisions if name != scenario.cache_precision]
    distinct: dict[tuple[int, Verdict], Column] = {}
    varied = [replace(scenario, cache_precision=name) for name in others]
    for column in _beside(current, cache_name(scenario), ((cache_name(one), one) for one in varied)):
        if (estimate := column.estimate) and not (starts and estimate.usage.will_not_start):
            distinct.setdefault((estimate.kv_bytes, estimate.usage.verdict), column)
    return list(distinct.values())


def cache_copies(estimate: Estimate) -> int:
    """How many times over the GPUs hold the cache: a latent, or too few KV heads, cannot be split."""
    on_one_card, _ = _answer(estimate.scenario.with_count(1))
    if not (on_one_card and on_one_card.kv_bytes):
        return 1
    return max(1, round(estimate.kv_bytes / on_one_card.kv_bytes))


def _named_pins(profile: Profile) -> list[tuple[Scenario, str]]:
    unnamed = [""] * (len(profile.pinned) - len(profile.pin_names))
    return list(zip(profile.pinned, [*profile.pin_names, *unnamed], strict=True))


def _with_pins(profile: Profile, pins: list[tuple[Scenario, str]]) -> Profile:
    names = [name for _, name in pins]
    while names and not names[-1]:  # so that profiles that mean the same are equal
        names.pop()
    return replace(profile, pinned=tuple(scenario for scenario, _ in pins), pin_names=tuple(names))


def _beside(current: Estimate, label: str, others: Iterable[tuple[str, Scenario]]) -> list[Column]:
    rest = (Column(name, scenario, *_answer(scenario)) for name, scenario in others)
    return [Column(label, current.scenario, current), *rest]


@lru_cache(maxsize=64)
def _answer(scenario: Scenario) -> tuple[Estimate | None, str]:
    """The estimate, or why there is none."""
    try:
        return Estimate(scenario), ""
    except InputError as error:
        return None, str(error)
