"""Fit resources/sglang_free_memory.json to the start-up logs in startups.jsonl, and print the errors.

    python -m tools.sglang.fit_free_memory

See docs/sglang-logs.md.
"""

from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from kvgui.domain.hardware import Hardware
from kvgui.domain.units import GIB, MIB
from kvgui.engines.registry import plan_for, switch_engine, with_settings
from kvgui.engines.sglang.free_memory import CAUSES, LOADING_KEY, Fit, causes, loading, taken_before
from kvgui.storage.bundled import RESOURCES
from kvgui.storage.defaults import default_scenario
from kvgui.storage.gpus import find_gpu
from tests.reference.records import model_of, records

RANGE_MARGIN = 1.1  # so few logs will not have shown the extremes


class Machine(NamedTuple):
    causes: list[str]
    taken_bytes: float


class Load(NamedTuple):
    weights: list  # kvgui's terms
    logged_bytes: float

    @property
    def weights_bytes(self):
        return sum(term.size_bytes for term in self.weights)


def machines(logs):
    """Logs from as many of the same card repeat one reading, so they count once."""
    readings = {}
    for log in logs:
        readings.setdefault((find_gpu(log["gpu"]), log["gpus"]), []).append(log["free_before_gib"] * GIB)
    return [
        Machine(causes(gpu, gpus), gpu.memory_bytes - np.mean(free)) for (gpu, gpus), free in readings.items()
    ]


def loads(logs):
    """Of the logs that name a model: those that ran the very checkpoint that kvgui knows."""
    distinct = {(log["model"], log["gpus"], log["attention_groups"]): log for log in logs if "model" in log}
    return [Load(weights_of(log), log["weights_gib"] * GIB) for log in distinct.values()]


def weights_of(log):
    scenario = switch_engine(default_scenario().with_model(model_of(log)), "sglang")
    scenario = replace(scenario, hardware=Hardware.of(find_gpu(log["gpu"]), log["gpus"]))
    plan = plan_for(with_settings(scenario, attn_dp_size=log["attention_groups"]))
    return [term for term in plan.free[0].loaded if term.key != LOADING_KEY]


def fitted(seen_machines, seen_loads):
    """Least squares, weighted since larger readings scatter more."""
    present = np.array([[cause in machine.causes for cause in CAUSES] for machine in seen_machines], float)
    taken = np.array([machine.taken_bytes for machine in seen_machines])
    scale = np.sqrt(taken)
    sizes = np.linalg.lstsq(present / scale[:, None], taken / scale, rcond=None)[0].clip(0)
    multiples = taken / (present @ sizes)
    excesses = np.array([load.logged_bytes - load.weights_bytes for load in seen_loads]).clip(0)
    shares = excesses / [load.weights_bytes for load in seen_loads]
    return Fit(
        cause_bytes={cause: round(size / MIB) * MIB for cause, size in zip(CAUSES, sizes, strict=True)},
        lowest=round(float(multiples.min()) / RANGE_MARGIN, 2),
        highest=round(float(multiples.max()) * RANGE_MARGIN, 2),
        loading_bytes=round(np.median(excesses) / MIB) * MIB,
        highest_loading_share=round(float(np.quantile(shares, 0.75)), 4),
    )


def score(terms, logged_bytes):
    """The error, and whether the logged figure is within the range."""
    error_bytes = logged_bytes - sum(term.size_bytes for term in terms)
    below, above = sum(term.below_bytes for term in terms), sum(term.above_bytes for term in terms)
    return abs(error_bytes), -below <= error_bytes <= above


def scores_left_out(seen_machines, seen_loads):
    """For each reading, a fit that has not seen it is scored on it."""
    before, loaded = [], []
    for machine in seen_machines:
        fit = fitted([other for other in seen_machines if other is not machine], seen_loads)
        before.append(score([taken_before(fit, machine.causes)], machine.taken_bytes))
    for load in seen_loads:
        fit = fitted(seen_machines, [other for other in seen_loads if other is not load])
        loaded.append(score([*load.weights, loading(fit, load.weights_bytes)], load.logged_bytes))
    return {"Free before loading": before, "Taken by loading": loaded}


def main():
    logs = records("sglang/startups.jsonl")
    seen = machines(logs), loads(logs)
    print(f"{len(logs)} logs")
    for name, scores in scores_left_out(*seen).items():
        errors, within = zip(*scores, strict=True)
        print(
            f"{name}, each left out: {sum(within)} of {len(scores)} within the range; "
            f"median error {np.median(errors) / GIB:.2f} GiB, worst {max(errors) / GIB:.2f} GiB"
        )
    text = msgspec.json.format(msgspec.json.encode(fitted(*seen)), indent=2)
    (RESOURCES / "sglang_free_memory.json").write_bytes(text + b"\n")


if __name__ == "__main__":
    main()
