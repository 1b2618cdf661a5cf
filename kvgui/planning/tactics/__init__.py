"""What each engine lets a user change to make a workload fit."""

from kvgui.domain.scenario import EngineName, Scenario
from kvgui.planning.tactics.base import Tactics
from kvgui.planning.tactics.formula import FormulaTactics
from kvgui.planning.tactics.llama_cpp import LlamaCppTactics
from kvgui.planning.tactics.vllm import VllmTactics

_TACTICS: dict[EngineName, Tactics] = {
    "formula": FormulaTactics(),
    "vllm": VllmTactics(),
    "llama.cpp": LlamaCppTactics(),
}


def tactics_for(scenario: Scenario) -> Tactics:
    return _TACTICS.get(scenario.engine, Tactics())
