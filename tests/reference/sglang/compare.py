"""kvgui's answers to the cases measured on SGLang, given the free memory that SGLang was given."""

from msgspec.structs import replace

from kvgui.domain.measured import Measured, MeasuredCard
from kvgui.engines.registry import ENGINES
from kvgui.engines.sglang.settings import SglangSettings
from kvgui.planning.estimate import Estimate
from tests.reference.records import Outcome, model_of, records
from tests.scenarios import scenario

SGLANG = ENGINES["sglang"]
CASES = {"1.0": records("sglang/cases.jsonl"), "0.5": records("sglang/releases.jsonl")}
USUAL_VERSION = "1.0.1"  # of a record that names no `engine_version`
CARDS = {"a100": "A100-SXM4-80GB"}
CACHE_NAMES = {"fp8_e4m3": "fp8", "bfloat16": "bf16"}
ONLY_FOR_MEASURING = {"json_model_override_args", "ple_offload_embedding"}
FIGURES = ("max_total_num_tokens", "max_running_requests", "mem_fraction_static", "swa_tokens", "mamba_slots")


def unaided(record):
    """The scenario, with kvgui's own estimate of the free memory."""
    release = SGLANG.release_named(record.get("engine_version", USUAL_VERSION))
    settings = {key: value for key, value in record["settings"].items() if key not in ONLY_FOR_MEASURING}
    settings = respelled(settings, release)
    gpus = settings.pop("tp_size", 1) * settings.get("pp_size", 1) * settings.get("dp_size", 1)
    cache, draft = settings.pop("kv_cache_dtype", "auto"), settings.pop("speculative_draft_model_path", None)
    return scenario(
        model_of(record),
        context=1,
        gpu=CARDS.get(record["gpu"], record["gpu"]),
        gpus=gpus,
        engine="sglang",
        cache_precision=CACHE_NAMES.get(cache, cache),
        draft=draft and model_of({"model": draft}),
        settings=SglangSettings(release=release, **settings),
    )


def respelled(settings, release):
    """With the settings that stand for the two flags that 1.0 removed."""
    settings, removed = dict(settings), []
    if settings.pop("enable_dp_attention", False):
        settings["attn_dp_size"] = settings.pop("dp_size")
        removed.append("--enable-dp-attention")
    if settings.pop("disable_cuda_graph", False):
        settings |= {"disable_decode_cuda_graph": True, "disable_prefill_cuda_graph": True}
        removed.append("--disable-cuda-graph")
    return settings if release == "0.5" else settings | {"removed_flags": " ".join(removed)}


def answer(record):
    typed, given = unaided(record), record["given"]
    if "free_after_load_bytes" not in given:  # it refused before loading
        return Estimate(typed)
    cards = tuple(
        MeasuredCard(
            weights_bytes=given["free_before_load_bytes"] - given["free_after_load_bytes"],
            overhead_bytes=free.card_bytes - given["free_before_load_bytes"],
        )
        for free in SGLANG.plan(typed).free
    )
    return Estimate(replace(typed, measured=Measured("SGLang", SGLANG.basis(typed), cards)))


def figures(record):
    """What kvgui says and what SGLang said, in the same form."""
    got, expect = answer(record), record["expect"]
    if "refused" in expect or got.usage.will_not_start:
        return {"refused": bool(got.usage.will_not_start)}, {"refused": "refused" in expect}
    facts, keys = {fact.key: fact.value for fact in got.facts}, [key for key in FIGURES if key in expect]
    return {key: facts.get(key) for key in keys}, {key: expect[key] for key in keys}


def outcomes(release):
    for record in CASES[release]:
        got, expected = figures(record)
        yield Outcome(answer(record).plan, got == expected, "refused" in record["expect"])
