"""The engines that kvgui has, and the ways from a scenario to its own."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.hardware import CPU
from kvgui.domain.precision import AUTO, FORMATS
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import BARE_ENGINE, Scenario
from kvgui.domain.workload import Workload
from kvgui.engines.formula import Formula
from kvgui.engines.llama_cpp import LlamaCpp, LmStudio, Ollama
from kvgui.engines.mlx import Mlx
from kvgui.engines.protocol import Engine
from kvgui.engines.sglang import Sglang
from kvgui.engines.transformers import Transformers
from kvgui.engines.vllm import Vllm

if TYPE_CHECKING:
    from kvgui.engines.plan import Plan
    from kvgui.engines.tactics import Tactics

ENGINES: dict[str, Engine] = {
    engine.name: engine
    for engine in (Formula(), Transformers(), Vllm(), Sglang(), LlamaCpp(), Ollama(), LmStudio(), Mlx())
}


def engine_of(scenario: Scenario) -> Engine:
    return ENGINES[scenario.engine]


def tactics_for(scenario: Scenario) -> "Tactics":
    return engine_of(scenario).tactics()


def command_for(scenario: Scenario) -> str | None:
    return engine_of(scenario).dialect().command(scenario)


def plan_for(scenario: Scenario) -> "Plan":
    """The plan that all scenarios share which differ only in workload."""
    return _cached_plan(replace(scenario, workload=Workload()))


@lru_cache(maxsize=64)
def _cached_plan(scenario: Scenario) -> "Plan":
    return engine_of(scenario).plan(scenario)


def with_settings(scenario: Scenario, **changes: Any) -> Scenario:
    """Changes to the settings of the scenario's own engine."""
    return scenario.with_settings(replace(engine_of(scenario).settings(scenario), **changes))


def switch_engine(scenario: Scenario, engine: str) -> Scenario:
    """Keep the model and workload, and the nearest cache precision that the new engine has."""
    precision, offered = scenario.cache_precision, ENGINES[engine].cache_precisions
    if precision not in offered:
        bits = FORMATS[precision].bits if precision in FORMATS else 16
        near = (name for name in offered if name in FORMATS and abs(FORMATS[name].bits - bits) <= 0.5)
        precision = AUTO if bits == 16 else next(near, AUTO)
    switched = replace(scenario, engine=engine, cache_precision=precision)
    return switched if engine == scenario.engine else with_starting_weights(switched)


def with_starting_weights(scenario: Scenario) -> Scenario:
    """Another engine's file type gives way to the checkpoint, and that to what this engine would download."""
    engine, kind = engine_of(scenario), _file_kind(scenario.weight_precision)
    if kind and engine.name != BARE_ENGINE and kind not in map(_file_kind, engine.file_types):
        scenario = replace(scenario, weight_precision=PUBLISHED)
    return replace(scenario, weight_precision=engine.starting_weights(scenario))


def _file_kind(weight_precision: str) -> str:
    """Empty for a format that any engine can be asked about."""
    return "gguf" if weight_precision in MIXES else "mlx" if weight_precision.startswith("mlx-") else ""


def on_able_engine(scenario: Scenario) -> Scenario:
    """A computer without a GPU gets an engine that runs on it."""
    if scenario.hardware.gpu.architecture != CPU or engine_of(scenario).runs_without_gpu:
        return scenario
    return switch_engine(scenario, next(name for name, engine in ENGINES.items() if engine.runs_without_gpu))
