"""Fit resources/vllm_overhead.json to the start-up logs in startups.jsonl, and print the errors.

    python -m tools.vllm.fit_overhead

Least squares, on the error as a share of what a card can bear. A prior holds each constant near what its
cause suggests, since some rest on one or two logs. Release 0.19 left CUDA graphs outside the budget, so its
records have the logged graph estimate taken off, and count a quarter as much as newer ones.
"""

import json
from typing import NamedTuple

import numpy as np

from kvgui.domain.units import GIB, MIB
from kvgui.engines.vllm.overhead import causes, rotary_tables
from kvgui.storage.bundled import RESOURCES
from tests.reference.records import records
from tests.reference.vllm.compare import field_answer

PRIOR = {
    "libraries": 256 * MIB,
    "communication": 1.75 * GIB,
    "logits": 14,
    "activations": 0.5,
    "media": 256 * MIB,
    "graphs": 0.4 * MIB,
    "host": 1.5 * GIB,
}
PRIOR_WEIGHT = 0.5
OLD_WEIGHT = 0.5  # squared by the fit


class Observation(NamedTuple):
    amounts: list[int]  # of each cause
    overhead_bytes: float  # what they have to explain
    tolerance_bytes: float


def is_old(record):
    return record["version"].startswith("0.19")


def observation(record):
    plan = field_answer(record).plan
    card = plan.cards[0]
    unfitted_bytes = card.weights.size_bytes + rotary_tables(plan.config).size_bytes
    budget_bytes = card.fixed_bytes + card.available_bytes
    overhead_bytes = budget_bytes - unfitted_bytes - record["kv_available_gib"] * GIB
    amounts = [cause.amount for cause in causes(plan.config, len(plan.model.layers)).values()]
    return Observation(amounts, overhead_bytes, max(0.5 * GIB, 0.0125 * plan.hardware.card_bytes))


def solve(amounts, overheads, weights):
    prior = np.array(list(PRIOR.values()))
    rows = np.vstack([amounts * prior * weights[:, None], PRIOR_WEIGHT * np.eye(len(prior))])
    wanted = np.concatenate([overheads * weights, np.full(len(prior), PRIOR_WEIGHT)])
    return np.linalg.lstsq(rows, wanted)[0] * prior


class Fit:
    """The constants that best explain some logs, and how far those logs lie from them."""

    def __init__(self, logs, observations):
        amounts, overheads, tolerances = (
            np.array(column, float) for column in zip(*observations, strict=True)
        )
        weights = np.array([OLD_WEIGHT if is_old(log) else 1 for log in logs]) / tolerances
        self.constants = solve(amounts, overheads, weights)
        ratios = overheads / (amounts @ self.constants)
        self.lowest_ratio, self.highest_ratio = min(ratios), max(ratios)


class Score(NamedTuple):
    error_bytes: float
    tolerable: bool
    within_range: bool


def score(fit, seen):
    predicted_bytes = seen.amounts @ fit.constants
    error_bytes = abs(predicted_bytes - seen.overhead_bytes)
    within_range = fit.lowest_ratio <= seen.overhead_bytes / predicted_bytes <= fit.highest_ratio
    return Score(error_bytes, error_bytes <= seen.tolerance_bytes, within_range)


def left_out_scores(logs):
    """Each log against the constants and the range that the other logs give."""
    seen = [observation(log) for log in logs]
    return [
        score(Fit(logs[:at] + logs[at + 1 :], seen[:at] + seen[at + 1 :]), seen[at])
        for at in range(len(logs))
    ]


def resource(logs):
    fit = Fit(logs, [observation(log) for log in logs])
    return {
        "method": "tools/vllm/fit_overhead.py: weighted least squares on public start-up logs",
        "bytes_per_unit": {
            name: float(f"{value:.3g}") for name, value in zip(PRIOR, fit.constants, strict=True)
        },
        "below": round(1 - fit.lowest_ratio, 2),
        "above": round(fit.highest_ratio - 1, 2),
    }


def main():
    logs = records("vllm/startups.jsonl")
    scores = left_out_scores(logs)
    for release, old in (("0.19", True), ("newer", False)):
        chosen = [result for log, result in zip(logs, scores, strict=True) if is_old(log) == old]
        errors_gib = [result.error_bytes / GIB for result in chosen]
        print(
            f"{release}, {len(chosen)} logs, each left out: "
            f"{sum(result.tolerable for result in chosen)} tolerable, "
            f"{sum(result.within_range for result in chosen)} within the range; "
            f"median error {np.median(errors_gib):.2f} GiB, worst {max(errors_gib):.2f} GiB"
        )
    (RESOURCES / "vllm_overhead.json").write_text(json.dumps(resource(logs), indent=2) + "\n")


if __name__ == "__main__":
    main()
