"""Launch commands, both ways: printed from a scenario, and read into one."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from kvgui.domain.scenario import EngineName, Scenario

if TYPE_CHECKING:
    from kvgui.launch.dialect import Dialect

# Modules, each with a DIALECT. Only the one in use is imported: their patterns take long to compile.
DIALECTS: dict[EngineName, str] = {"transformers": "transformers", "vllm": "vllm", "llama.cpp": "llama_cpp"}


@cache
def dialect_for(engine: EngineName) -> "Dialect":
    dialect: Dialect = import_module(f"{__name__}.{DIALECTS[engine]}").DIALECT
    return dialect


def command_for(scenario: Scenario) -> str | None:
    return dialect_for(scenario.engine).command(scenario) if scenario.engine in DIALECTS else None
