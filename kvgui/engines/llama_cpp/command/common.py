"""What the three apps' commands share: llama.cpp's words, and the workload that its cells stand for."""

from typing import cast

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.inputs import inputs
from kvgui.domain.scenario import Scenario
from kvgui.domain.workload import Sequences
from kvgui.engines.dialect import FlagReader, Given, Reading
from kvgui.engines.llama_cpp.cells import Cells
from kvgui.engines.llama_cpp.plan import LlamaCppPlan
from kvgui.engines.llama_cpp.settings import CACHE_TYPES, LlamaCppSettings
from kvgui.engines.registry import plan_for, with_settings
from kvgui.recipes.words import Flag

FOLDERS = r"(\w:)?([^:=]*[/\\])?"  # before a program's name
_TYPE_NAMES = {"fp32": "f32", "fp16": "f16", "fp8": "f8_e4m3"}
_FLASH_WORDS = {"1": "on", "true": "on", "enabled": "on", "0": "off", "false": "off", "disabled": "off"}


def plan_of(scenario: Scenario) -> LlamaCppPlan:
    return cast(LlamaCppPlan, plan_for(scenario))


def cells_of(scenario: Scenario) -> Cells:
    return plan_of(scenario).cells(scenario.workload)


def type_name(precision: str) -> str:
    return _TYPE_NAMES.get(precision, precision)


def cache_type(side: str) -> FlagReader:
    types = {type_name(name): name for name in CACHE_TYPES}

    def read(flag: Flag, reading: Reading) -> None:
        if flag.value.lower() not in types:
            raise InputError(f"{flag.value[:40]!r} is not one of {', '.join(types)}.")
        reading.extras[side] = types[flag.value.lower()]

    return read


def flash_attention(flag: Flag, reading: Reading) -> None:
    said = flag.values[0].lower() if flag.values else "on"  # older releases took no value
    reading.settings["flash_attn"] = inputs(LlamaCppSettings)["flash_attn"].parse(
        _FLASH_WORDS.get(said, said)
    )


def with_load(scenario: Scenario, given: Given, tokens: int | None, batch: int | None) -> Scenario:
    """The flags set whichever parts of the workload the user did not give."""
    workload = scenario.workload
    if batch and not given.batch:
        workload = workload.with_batch(batch)
    if tokens and not given.context:
        workload = replace(workload, lengths=(Sequences(tokens, workload.batch),))
    return replace(scenario, workload=workload)


def led_by_workload(scenario: Scenario, *names: str) -> Scenario:
    """These settings stay only where the workload would not lead to the same cells without them."""

    def sizes(scenario: Scenario) -> tuple[int, ...]:
        cells = cells_of(scenario)
        return cells.slots, cells.per_stream, cells.ubatch

    for name in names:
        if sizes(led := with_settings(scenario, **{name: None})) == sizes(scenario):
            scenario = led
    return scenario
