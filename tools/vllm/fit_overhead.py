"""Fit resources/vllm_overhead.json to the start-up logs in startups.jsonl, and print the errors.

    python -m tools.vllm.fit_overhead

Least squares, on the error as a share of what a card can bear. A prior holds each constant near what its
cause suggests, since some rest on one or two logs. Release 0.19 left CUDA graphs outside the budget, so its
records have the logged graph estimate taken off, and count a quarter as much as newer ones.
"""

import json

import numpy as np

from kvgui.domain.stores import Part
from kvgui.domain.units import GIB, MIB
from kvgui.engines.vllm.overhead import causes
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


def is_old(record):
    return record["version"].startswith("0.19")


def observation(record):
    """Each cause's amount, the overhead that they have to explain, and the error that is tolerable."""
    plan = field_answer(record).plan
    card = plan.cards[0]
    unfitted = [t for t in card.fixed if t.part is Part.WEIGHTS or t.label == "Rotary tables"]
    budget_bytes = card.fixed_bytes + card.available_bytes
    overhead_bytes = budget_bytes - sum(t.size_bytes for t in unfitted) - record["kv_available_gib"] * GIB
    amounts = [cause.amount for cause in causes(plan.config, len(plan.model.layers)).values()]
    return amounts, overhead_bytes, max(0.5 * GIB, 0.0125 * plan.hardware.card_bytes)


def solve(amounts, overheads, weights):
    prior = np.array(list(PRIOR.values()))
    rows = np.vstack([amounts * prior * weights[:, None], PRIOR_WEIGHT * np.eye(len(prior))])
    wanted = np.concatenate([overheads * weights, np.full(len(prior), PRIOR_WEIGHT)])
    return np.linalg.lstsq(rows, wanted)[0] * prior


def main():
    logs = records("vllm/startups.jsonl")
    amounts, overheads, tolerances = (
        np.array(column, float) for column in zip(*map(observation, logs), strict=True)
    )
    old = np.array([is_old(record) for record in logs])
    weights = np.where(old, 0.5, 1) / tolerances
    constants = solve(amounts, overheads, weights)
    others = ~np.eye(len(logs), dtype=bool)
    held_out = np.array(
        [amounts[i] @ solve(amounts[k], overheads[k], weights[k]) for i, k in enumerate(others)]
    )
    for name, predicted in (("fitted", amounts @ constants), ("left out", held_out)):
        for release, chosen in (("0.19", old), ("newer", ~old)):
            errors = abs(predicted - overheads)[chosen]
            good = f"{sum(errors <= tolerances[chosen])} of {sum(chosen)}"
            print(
                f"{name}, {release}: {good}; median, worst GiB:", np.quantile(errors / GIB, [0.5, 1]).round(2)
            )
    ratios = overheads / (amounts @ constants)
    fit = {
        "method": "tools/vllm/fit_overhead.py: weighted least squares on public start-up logs",
        "bytes_per_unit": {name: float(f"{value:.3g}") for name, value in zip(PRIOR, constants, strict=True)},
        "below": round(1 - min(ratios), 2),
        "above": round(max(ratios) - 1, 2),
    }
    (RESOURCES / "vllm_overhead.json").write_text(json.dumps(fit, indent=2) + "\n")


if __name__ == "__main__":
    main()
