"""Fit the constants of the speed model to measurements.tsv, and score them leaving one publisher out.

    python tools/speed/fit.py [--write]

docs/speed.md explains the method and credits the measurements.
"""

import argparse
import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from kvgui.api.options import Options
from kvgui.api.scenario import profile_from
from kvgui.engines.registry import plan_for
from kvgui.engines.speed.constants import FILE, Constants
from kvgui.engines.speed.timing import speed_of
from kvgui.engines.speed.work import Work

MEASUREMENTS = Path(__file__).with_name("measurements.tsv")
Values = dict[str, float]

# Where each fit starts, and what it is pulled back to.
_READING = {"weights_share": 0.82, "experts_share": 0.8, "cache_share": 0.8}
_LOCAL = _READING | {"ram_share": 0.63, "compute_share": 0.4, "attention_share": 0.4}
_LOCAL |= {"layer_us": 45, "expert_us": 7, "recurrent_layer_us": 45, "handover_us": 60}
_LOCAL |= {"idle_rows": 4}
_SERVER = _READING | {"compute_share": 0.55, "attention_share": 0.7, "prefill_share": 0.55, "link_share": 0.8}
_SERVER |= {"layer_us": 45, "expert_layer_us": 45, "recurrent_layer_us": 20}
_SERVER |= {"exchange_us": 8, "sequence_us": 15, "idle_rows": 24}
PHYSICAL = {"llama.cpp": _LOCAL, "vllm": _SERVER, "sglang": _SERVER}

_MOST_SHARE = 0.95
# How far a constant is expected to stray, as a logarithm. Shares of the bandwidth are the best known.
_READING_LEEWAY, _OTHER_LEEWAY = 0.05, 0.3
_NOISE = 0.15  # of one measurement, as a logarithm; those much further off count for little
_FULL_SAY_ROWS = 20  # a publisher’s runs err together, so more of them than this add no weight
_ROUNDS, _NUDGE = 6, 1e-3
_ENDS = 0.1, 0.9


class Run(Struct, frozen=True):
    publisher: str
    engine: str
    back_end: str
    deployment: tuple[str, ...]
    work: Work
    tokens_per_s: float
    is_total: bool

    def miss(self, constants: Constants) -> float:
        """Measured ÷ predicted, as a logarithm."""
        speed = speed_of(self.work, constants)
        predicted = speed.total_tokens_per_s if self.is_total else speed.tokens_per_s
        return float(np.log(self.tokens_per_s / predicted))


def read_runs() -> Iterator[Run]:
    """Rows are left out where kvgui says that the engine does not start."""
    with MEASUREMENTS.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            given = {name: value for name, value in row.items() if value} | {"host_ram": "512GiB"}
            scenario = profile_from(Options.parsed(given))[0].scenario
            if found := plan_for(scenario).decode_work(scenario.workload):
                deployment = row["publisher"], *scenario.speed_basis
                figure = float(row["tokens_per_s"] or row["total_tokens_per_s"])
                back_end, work = found
                is_total = not row["tokens_per_s"]
                yield Run(row["publisher"], row["engine"], back_end, deployment, work, figure, is_total)


def constants_of(values: Values) -> Constants:
    return msgspec.convert(values, Constants)


def fit(runs: list[Run], prior: Values) -> Values:
    """Gauss-Newton on logarithms, with Cauchy weights for the runs and a pull towards the prior."""
    if not runs:
        return prior
    is_share = np.array([name.endswith("_share") for name in prior])
    pull = np.diag(
        np.array([_READING_LEEWAY if name in (*_READING, "ram_share") else _OTHER_LEEWAY for name in prior])
        ** -2.0
    )
    most = np.where(is_share, np.log(_MOST_SHARE), np.inf)
    rows = Counter(run.publisher for run in runs)
    say = np.array([min(1, _FULL_SAY_ROWS / rows[run.publisher]) for run in runs]) / _NOISE**2

    def values(logs: np.ndarray) -> Values:
        return dict(zip(prior, np.exp(logs).tolist(), strict=True))

    def misses(logs: np.ndarray) -> np.ndarray:
        constants = constants_of(values(logs))
        return np.array([run.miss(constants) for run in runs])

    logs = start = np.log(list(prior.values()))
    for _ in range(_ROUNDS):
        now = misses(logs)
        slopes = np.array([misses(logs + nudge) - now for nudge in _NUDGE * np.eye(len(logs))]) / _NUDGE
        weighted = slopes * say / (1 + (now / _NOISE) ** 2)
        move = np.linalg.solve(weighted @ slopes.T + pull, weighted @ now + pull @ (logs - start))
        logs = np.minimum(logs - move, most)
    return values(logs)


def fit_back_ends(runs: list[Run], back_ends: set[str], physical: Values) -> dict[str, Values]:
    """First all the runs together, so that a back end with few of its own stays near the others."""
    pooled = fit(runs, physical)
    return {name: fit([run for run in runs if run.back_end == name], pooled) for name in sorted(back_ends)}


def left_out_misses(runs: list[Run], kin: list[Run], physical: Values) -> list[float]:
    """Each run by a fit that saw nothing of its publisher."""
    fits = {}
    for publisher in {run.publisher for run in runs}:
        wanted = {run.back_end for run in runs if run.publisher == publisher}
        fits[publisher] = fit_back_ends([run for run in kin if run.publisher != publisher], wanted, physical)
    return [run.miss(constants_of(fits[run.publisher][run.back_end])) for run in runs]


def rescaled_misses(runs: list[Run], misses: list[float]) -> list[float]:
    """Each run, rescaled by each other run of the same publisher, model and cards."""
    deployments = defaultdict(list)
    for run, miss in zip(runs, misses, strict=True):
        deployments[run.deployment].append(miss)
    return [one - other for alike in deployments.values() for one, other in permutations(alike, 2)]


def spread(misses: list[float]) -> tuple[float, float]:
    low, high = np.exp(np.quantile(misses, _ENDS)).tolist()
    return min(1, round(low, 2)), max(1, round(high, 2))


def score(misses: list[float]) -> str:
    errors = np.abs(np.exp(-np.array(misses)) - 1)
    return f"{len(errors)}, median error {np.median(errors):.1%}, {np.mean(errors <= 0.25):.0%} within 25%"


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the constants of the speed model.")
    parser.add_argument("--write", action="store_true", help=f"replace {FILE.name}")
    arguments = parser.parse_args()
    all_runs, fitted = list(read_runs()), {}
    for engine, physical in PHYSICAL.items():
        runs = [run for run in all_runs if run.engine == engine]
        kin = [run for run in all_runs if PHYSICAL[run.engine] is physical]
        misses = left_out_misses(runs, kin, physical)
        rescaled = rescaled_misses(runs, misses)
        print(f"{engine}, left out: {score(misses)}; range {spread(misses)}")
        print(f"  rescaled: {score(rescaled)}; range {spread(rescaled)}")
        for publisher in sorted({run.publisher for run in runs}):
            own = [miss for run, miss in zip(runs, misses, strict=True) if run.publisher == publisher]
            print(f"  {publisher}: {score(own)}")
        for name, values in fit_back_ends(kin, {run.back_end for run in runs}, physical).items():
            constants = constants_of({key: float(f"{value:.3g}") for key, value in values.items()})
            fitted[name] = replace(constants, spread=spread(misses), rescaled_spread=spread(rescaled))
    if arguments.write:
        FILE.write_bytes(msgspec.json.format(msgspec.json.encode(fitted), indent=1) + b"\n")


if __name__ == "__main__":
    main()
