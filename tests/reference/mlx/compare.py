"""kvgui's answers to the cases measured on mlx-lm."""

from kvgui.domain.workload import Workload
from kvgui.engines.mlx.settings import MlxSettings
from tests.reference.records import Outcome, model_of, records
from tests.scenarios import estimate

CASES = records("mlx/cases.jsonl")


def answer(record):
    given = record["settings"]
    choices = {name: str(given[name]) for name in ("kv_bits", "kv_group_size") if name in given}
    return estimate(
        model_of(record),
        record["context"],
        gpu="m2 ultra",
        engine="mlx",
        settings=MlxSettings(**given | choices),
        weight_precision=f"mlx-{record['weight_bits']}bit" if "weight_bits" in record else "bf16",
    )


def outcome(record):
    got, expect = answer(record), record["expect"]
    if "refused" in expect:
        return Outcome(got.plan, bool(got.usage.will_not_start), refused=True)
    (peak,) = got.plan.facts(Workload.uniform(record["context"], 1))
    sizes = expect["kv_bytes"], expect["state_bytes"], expect["peak_cache_bytes"]
    return Outcome(
        got.plan, not got.usage.will_not_start and (got.kv_bytes, got.state_bytes, peak.value) == sizes
    )


def outcomes():
    return map(outcome, CASES)
