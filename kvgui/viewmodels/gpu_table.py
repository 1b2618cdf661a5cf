"""What the GPUs page asks, says and remembers."""

from kvgui.domain.scenario import Scenario
from kvgui.engines.registry import engine_of, tactics_for
from kvgui.planning.cost import HOURS_PER_MONTH
from kvgui.planning.gpu_finder import moved, unfitted
from kvgui.reports.cost import cost_sentence
from kvgui.reports.gpu_rows import (
    COUNT,
    HEADROOM,
    LAYOUT,
    MONTH,
    PRICE,
    SPEED,
    TOKENS_COST,
    USABLE,
    VERDICT,
    GpuRow,
)
from kvgui.reports.speed import rate
from kvgui.storage.gpus import shortlist

HELP = {
    USABLE: "Memory that a program can really use on each card.",
    COUNT: "The fewest that hold this workload, at the least speed if you gave one.",
    HEADROOM: "What is left on the fullest GPU.",
    SPEED: "Tokens a second for each user. ≤ marks the ceiling that bandwidth sets.",
    PRICE: "Your price for one GPU for an hour, in any currency. Click a cell, or type on a row.",
    MONTH: f"All the GPUs for {HOURS_PER_MONTH} hours.",
    TOKENS_COST: "The cost of a million generated tokens, with every user busy and no time spent on prompts.",
    LAYOUT: "TP: tensor parallel. PP: pipeline stages. DP: replicas, each with a share of the users. "
    "DCP: decode context parallel, among the TP GPUs.",
}


def question(scenario: Scenario) -> Scenario:
    """All that the rows depend on: choosing one of them changes nothing here."""
    gpu = scenario.hardware.gpu
    return moved(scenario, shortlist()[0] if gpu in shortlist() else gpu)


def caption(scenario: Scenario) -> str:
    _, set_aside = unfitted(scenario)
    if set_aside:
        return f"Whole cards, without your {' and '.join(set_aside)}; a row clears that."
    if caveat := tactics_for(scenario).caveat:
        return f"Click a row to use it. {caveat}"
    return f"The fewest of each card that {engine_of(scenario).label} needs. Click a row to use it."


def details(row: GpuRow) -> str:
    """All of a row, since a narrow table hides some columns."""
    card = f"{row.gpu.name}, {row.cells[USABLE]}"
    if not row.scenario:
        return f"{card}\n{row.obstacle}"
    lines = [f"{card}, {row.cells[HEADROOM]} free", row.cells[LAYOUT], row.cells[VERDICT]]
    if speed := row.speed:
        each = f"{rate(speed.low)} to {rate(speed.high)}"
        if speed.is_ceiling:
            each = f"At most {rate(speed.tokens_per_s)}"
        lines.append(f"{each} tokens a second for each user; {rate(speed.total_tokens_per_s)} for all.")
    if row.cost:
        lines.append(cost_sentence(row.cost))
    return "\n".join((*lines, *row.doubts))
