"""Fit resources/vllm_overhead.json to the start-up logs in startups.jsonl, and print the errors.

    python -m tools.vllm.fit_overhead

Robust least squares, on the error as a share of what a card can bear. A prior holds each constant near what
its cause suggests, since some rest on two or three logs. See docs/vllm-overhead.md.
"""

import json
from typing import NamedTuple

import numpy as np

from kvgui.domain.units import GIB, MIB
from kvgui.engines.vllm.overhead_causes import PEAKS, causes, graph_captures, rotary_tables
from kvgui.engines.vllm.releases import Rule
from kvgui.storage.bundled import RESOURCES
from tests.reference.records import records
from tests.reference.vllm.compare import field_answer

PRIOR = {
    "libraries": 256 * MIB,
    "rocm": 512 * MIB,
    "peers": 384 * MIB,
    "nvlink": 1.75 * GIB,
    "sorted_logits": 38,
    "logits": 14,
    "activations": 2,
    "compiler": 2,
    "media": 512 * MIB,
    "graphs": 0.56 * MIB,  # the mean of the estimates that 0.19 logs without subtracting them
    "host": 0.75 * GIB,
    "host_draft": 2.5 * GIB,
}
PRIOR_WEIGHT = 1.5  # doubling a constant costs as much as missing one log by 1.5 tolerances
ROUNDS = 20
IS_PEAK = np.array([name in PEAKS for name in PRIOR])


class Observation(NamedTuple):
    amounts: np.ndarray  # of each cause
    doubts: np.ndarray
    overhead_bytes: float  # what they have to explain
    tolerance_bytes: float
    graphs_in_budget: bool
    late_graph_bytes: float | None  # for each capture, where the log has them outside the budget
    source: str


def observation(record):
    plan = field_answer(record).plan
    config, card, layers = plan.config, plan.cards[0], len(plan.model.layers)
    unfitted_bytes = card.fixed_bytes - card.overhead_bytes + rotary_tables(config).size_bytes
    found = causes(config, layers)
    in_budget, captures = Rule.GRAPHS_IN_BUDGET in config.rules, graph_captures(config, layers)
    logged_late = captures and not in_budget and "graphs_gib" in record
    return Observation(
        amounts=np.array([found[name].amount for name in PRIOR], float),
        doubts=np.array([found[name].doubt for name in PRIOR]),
        overhead_bytes=plan.share_bytes - unfitted_bytes - record["kv_available_gib"] * GIB,
        tolerance_bytes=max(0.5 * GIB, 0.0125 * plan.hardware.card_bytes),
        graphs_in_budget=in_budget,
        late_graph_bytes=record["graphs_gib"] * GIB / captures if logged_late else None,
        source=record["source"].removeprefix("https://github.com/").partition("/")[0],
    )


def counted(amounts, constants):
    """A row of amounts for each log, without the peaks that a higher one hides."""
    peaks = np.where(IS_PEAK, amounts * constants, 0)
    return np.where(IS_PEAK & (peaks < peaks.max(axis=-1, keepdims=True)), 0, amounts)


def solve(seen):
    """Each round picks the peaks by the last one's constants, and gives its outliers less weight."""
    prior = constants = np.array(list(PRIOR.values()))
    amounts = np.array([log.amounts / log.tolerance_bytes for log in seen])
    overheads = np.array([log.overhead_bytes / log.tolerance_bytes for log in seen])
    for _ in range(ROUNDS):
        active = counted(amounts, constants)
        weights = (1 + (active @ constants - overheads) ** 2) ** -0.25
        rows = np.vstack([active * prior * weights[:, None], PRIOR_WEIGHT * np.eye(len(prior))])
        wanted = np.concatenate([overheads * weights, np.full(len(prior), PRIOR_WEIGHT)])
        constants = np.linalg.lstsq(rows, wanted)[0] * prior
    return constants


class Score(NamedTuple):
    error_bytes: float
    tolerable: bool
    within_range: bool


class Fit:
    """The constants that best explain some logs, and how far those logs lie from them."""

    def __init__(self, seen):
        self.constants = solve(seen)
        strays = [self.excess_bytes(log) / (self.sizes_bytes(log) @ log.doubts) for log in seen]
        self.below, self.above = -min(strays), max(strays)

    def sizes_bytes(self, log):
        return counted(log.amounts, self.constants) * self.constants

    def excess_bytes(self, log):
        return log.overhead_bytes - self.sizes_bytes(log).sum()

    def score(self, log):
        sizes_bytes, excess_bytes = self.sizes_bytes(log), self.excess_bytes(log)
        below_bytes = sizes_bytes @ np.minimum(1, log.doubts * self.below)
        above_bytes = sizes_bytes @ log.doubts * self.above
        error_bytes = abs(excess_bytes)
        return Score(
            error_bytes, error_bytes <= log.tolerance_bytes, -below_bytes <= excess_bytes <= above_bytes
        )


def scores_without_the_log(seen):
    return [Fit([other for other in seen if other is not log]).score(log) for log in seen]


def scores_without_the_source(seen):
    sources = {log.source for log in seen}
    fits = {source: Fit([log for log in seen if log.source != source]) for source in sources}
    return [fits[log.source].score(log) for log in seen]


def resource(seen):
    fit = Fit(seen)
    late_graphs = [log.late_graph_bytes for log in seen if log.late_graph_bytes is not None]
    return {
        "method": "tools/vllm/fit_overhead.py: robust least squares on public start-up logs",
        "bytes_per_unit": dict(zip(PRIOR, map(rounded, fit.constants), strict=True)),
        "below": round(fit.below, 2),
        "above": round(fit.above, 2),
        "late_graph_bytes": rounded(np.quantile(late_graphs, 0.75)),
    }


def rounded(value):
    return float(f"{value:.3g}")


def main():
    seen = [observation(record) for record in records("vllm/startups.jsonl")]
    print(f"{len(seen)} logs from {len({log.source for log in seen})} sources")
    for left_out, scores in (
        ("log", scores_without_the_log(seen)),
        ("source", scores_without_the_source(seen)),
    ):
        for releases, in_budget in (("through 0.19", False), ("from 0.20", True)):
            chosen = [
                score for log, score in zip(seen, scores, strict=True) if log.graphs_in_budget == in_budget
            ]
            errors_gib = [score.error_bytes / GIB for score in chosen]
            print(
                f"{releases}, {len(chosen)} logs, each without its {left_out}: "
                f"{sum(score.within_range for score in chosen)} within the range, "
                f"{sum(score.tolerable for score in chosen)} tolerable; "
                f"median error {np.median(errors_gib):.2f} GiB, worst {max(errors_gib):.2f} GiB"
            )
    (RESOURCES / "vllm_overhead.json").write_text(json.dumps(resource(seen), indent=2) + "\n")


if __name__ == "__main__":
    main()
