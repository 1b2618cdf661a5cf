"""A replay of traffic, on an engine whose scheduler kvgui follows."""

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Scenario
from kvgui.domain.traffic import Request
from kvgui.engines.protocol import Engine
from kvgui.engines.registry import ENGINES, engine_of
from kvgui.engines.replay import Replay


def replaying_engine() -> Engine:
    return next(engine for engine in ENGINES.values() if engine.replays_traffic)


def replay_of(scenario: Scenario, requests: list[Request], users: int | None = None) -> Replay:
    engine = engine_of(scenario)
    if not engine.replays_traffic:
        label = replaying_engine().label
        raise InputError(f"A replay follows {label}’s scheduler, so it needs {label} as the engine.")
    return engine.replay(scenario, requests, users)
