"""kvgui's answers to the cases measured on vLLM, and to start-up logs from real cards."""

from kvgui.domain.units import GIB, TIB
from kvgui.engines.dialect import Given
from kvgui.engines.registry import ENGINES
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import with_flags
from tests.reference.flags import flags
from tests.reference.records import Outcome, model_of, records
from tests.scenarios import scenario

USUAL_VERSION = "0.33.0"  # of a record that names no `engine_version`
RELEASE_CASES = "vllm/releases.jsonl"  # the same questions, put to several releases
CARDS = {"a100": "A100-SXM4-80GB"}
AMPLE_BYTES = 4 * TIB  # the cases fix the cache's size, and do not ask whether the weights fit beside it


def started(record, **fields):
    card = CARDS.get(record["gpu"], record["gpu"])
    release = ENGINES["vllm"].release_named(record.get("engine_version", USUAL_VERSION))
    base = scenario(
        model_of(record), gpu=card, engine="vllm", settings=VllmSettings(release=release), **fields
    )
    return Estimate(with_flags(base, flags(record["settings"]), Given()))


def answer(record):
    return started(record, vram=AMPLE_BYTES)


def figures(record):
    """What kvgui says and what vLLM said, in the same form."""
    got, expect = answer(record), record["expect"]
    if "refused" in expect or got.usage.will_not_start:
        longest = expect.get("estimated_max_model_len") if "refused" in expect else None
        return (bool(got.usage.will_not_start), longest and got.plan.longest_request()), (
            "refused" in expect,
            longest,
        )
    facts, keys = (
        {fact.key: fact.value for fact in got.facts},
        ("num_blocks", "kv_capacity_tokens", "max_concurrency"),
    )
    return [facts.get(key) for key in keys], [expect[key] for key in keys]


def outcomes():
    for record in records("vllm/cases.jsonl") + records(RELEASE_CASES):
        got, expected = figures(record)
        yield Outcome(answer(record).plan, got == expected, "refused" in record["expect"])


def field_answer(record):
    """Where the checkpoint was quantized otherwise than our model, its size or precision is typed in."""
    record = record | {"engine_version": record["version"]}
    if record["same_weights"]:
        return started(record)
    if "weights_gib" not in record:
        return started(record, weight_precision=record["weight_precision"])
    tensor_gpus = record["settings"].get("tensor_parallel_size", 1)
    return started(record, weights_bytes=round(record["weights_gib"] * tensor_gpus * GIB))
