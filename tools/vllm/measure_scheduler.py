"""Run fixed request traces through vLLM's real engine loop, scheduler and block pool.

    python measure_scheduler.py MODELS_DIR SCHEDULER.jsonl

The engine starts as in measure.py; a stand-in for the model then answers every finished
prompt or decode step with one token. A step is one call of the engine's step function,
numbered from 0. A request is added just before the step it arrives in, and runs until it
has produced output_tokens. Requests with the same prefix_id share their first
prefix_tokens prompt tokens (counted in prompt_tokens); every other token is unique.
Blocks in use are read after scheduling and exclude the null block and freed blocks that
the prefix cache still remembers.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import measure
from measure import Json

TOKEN_SPACE = 100_000
STEP_LIMIT = 20_000
TIMELINE_COLUMNS = ["blocks_used", "running", "waiting", "tokens_scheduled"]


@dataclass(frozen=True)
class Arrival:
    arrival_step: int
    prompt_tokens: int
    output_tokens: int
    prefix_id: int = 0
    prefix_tokens: int = 0


@dataclass(frozen=True)
class Trace:
    name: str
    model: str
    settings: Json
    requests: list[Arrival]


def trace(name: str, model: str, blocks: int, requests: list[Arrival], **flags: Any) -> Trace:
    settings = {
        "num_gpu_blocks_override": blocks,
        "block_size": 16,
        "max_model_len": 512,
        "max_num_batched_tokens": 512,
        "max_num_seqs": 16,
        "enable_prefix_caching": False,
        "async_scheduling": False,
        "scheduler_reserve_full_isl": True,
        "watermark": 0.0,
    }
    return Trace(name, model, settings | flags, requests)


def traces() -> list[Trace]:
    dense, sliding, hybrid = "qwen3-0.6b", "gpt-oss-20b", "nemotron-3-nano-30b-a3b"
    equal = [Arrival(0, 64, 96)] * 6
    mixed = [Arrival(3 * i, 40 + 37 * i % 150, 20 + 53 * i % 90) for i in range(12)]
    long = [Arrival(0, 400, 12), Arrival(0, 300, 20), Arrival(1, 30, 40), Arrival(2, 350, 8)]
    shared = [Arrival(2 * i, 200 + 5 * i, 48, i % 2, 168) for i in range(8)]
    repeat = [Arrival(12 * i, 128, 4, group, 128) for i, group in enumerate([0, 0, 1, 2, 0, 2])]
    windowed = [Arrival(4 * i, 420, 80) for i in range(4)]
    stateful = [Arrival(i, 4100 + 20 * i, 60) for i in range(5)]
    cached = {"enable_prefix_caching": True}
    chunked = {"max_num_batched_tokens": 128}
    large = {"max_model_len": 8192, "max_num_batched_tokens": 2048, "max_num_seqs": 8}
    return [
        trace("one-request", dense, 33, [Arrival(0, 100, 29)]),
        trace("roomy", dense, 128, equal),
        trace("seat-limit", dense, 128, equal, max_num_seqs=4),
        trace("preempt", dense, 41, equal),
        trace("preempt-cached", dense, 41, equal, **cached),
        trace("preempt-async", dense, 41, equal, async_scheduling=True),
        trace("mixed", dense, 48, mixed),
        trace("mixed-watermark", dense, 48, mixed, watermark=0.25),
        trace("mixed-defaults", dense, 48, mixed, async_scheduling=True, **cached),
        trace("chunked", dense, 40, long, **chunked),
        trace("chunked-no-reserve", dense, 40, long, scheduler_reserve_full_isl=False, **chunked),
        trace("shared-prefix-off", dense, 56, shared),
        trace("shared-prefix", dense, 56, shared, **cached),
        trace("evict", dense, 21, repeat, max_model_len=256, **cached),
        trace("sliding", sliding, 110, windowed, **chunked),
        trace("mamba", hybrid, 20, stateful, **large),
    ]


def random_traces(count: int) -> Iterator[Trace]:
    """Tight pools, so that most are preempted; with and without caching, async steps and shared prefixes."""
    draw = random.Random(1)
    models = ["qwen3-0.6b"] * 3 + ["gpt-oss-20b", "gemma-3-1b", "mistral-7b-v0.1", "lfm2-8b-a1b"]
    for number in range(count):
        model, shares = draw.choice(models), draw.random() < 0.4
        prefixes = [draw.randrange(10, 200) * shares for _ in range(3)]
        requests = []
        for _ in range(draw.randrange(10, 50)):
            kind = draw.randrange(3)
            lengths = prefixes[kind] + draw.randrange(1, 500), draw.randrange(1, 300)
            requests.append(Arrival(0, *lengths, kind, prefixes[kind]))
        flags = {
            "max_model_len": 1024,
            "max_num_batched_tokens": draw.choice([64, 200, 1024]),
            "max_num_seqs": draw.choice([4, 16, 40]),
            "enable_prefix_caching": draw.random() < 0.6,
            "async_scheduling": draw.random() < 0.6,
        }
        blocks = draw.randrange(70, 400) * {"gpt-oss-20b": 2, "gemma-3-1b": 7, "lfm2-8b-a1b": 2}.get(model, 1)
        yield trace(f"random-{number}", model, blocks, requests, **flags)


def prompt(index: int, arrival: Arrival) -> list[int]:
    prefix = [-1 - arrival.prefix_id] * arrival.prefix_tokens
    own = [index] * (arrival.prompt_tokens - arrival.prefix_tokens)
    return [TOKEN_SPACE // 2 + token for token in prefix + own]


def run(folder: Path, case: Trace) -> Json:
    from vllm import SamplingParams
    from vllm.v1.engine.core import EngineCore
    from vllm.v1.outputs import ModelRunnerOutput
    from vllm.v1.request import Request

    class Executor(measure.meta_executor()):  # type: ignore[misc]
        def execute_model(self, batch: Any, non_block: bool = False) -> Future[Any]:
            ids = list(batch.num_scheduled_tokens)
            tokens = [[] if scheduler.requests[i].is_prefill_chunk else [int(i)] for i in ids]
            self.answer: Future[Any] = Future()
            self.answer.set_result(ModelRunnerOutput(ids, {i: n for n, i in enumerate(ids)}, tokens))
            used = pool.num_gpu_blocks - 1 - pool.get_num_free_blocks()
            timeline[-1] = [used, *scheduler.get_request_counts(), batch.total_num_scheduled_tokens]
            for new in batch.scheduled_new_reqs:
                results[int(new.req_id)].setdefault("first_scheduled_step", len(timeline) - 1)
                results[int(new.req_id)].setdefault("cached_tokens", new.num_computed_tokens)
            return self.answer

        def sample_tokens(self, grammar: Any, non_block: bool = False) -> Future[Any]:
            return self.answer

    config = measure.engine_config(folder, case.settings | {"kv_cache_memory_bytes": 1 << 30})
    core = EngineCore(config, Executor, log_stats=False)
    scheduler = core.scheduler
    pool = scheduler.kv_cache_manager.block_pool
    requests = [
        Request(
            str(index),
            prompt(index, arrival),
            SamplingParams(max_tokens=arrival.output_tokens, ignore_eos=True),
            None,
            block_hasher=core.request_block_hasher,
        )
        for index, arrival in enumerate(case.requests)
    ]
    results: list[Json] = [{} for _ in requests]
    timeline: list[list[int]] = []
    for step in range(STEP_LIMIT):
        for arrival, request in zip(case.requests, requests, strict=True):
            if arrival.arrival_step == step:
                scheduler.add_request(request)
        timeline.append([0, 0, 0, 0])
        core.step_fn()
        for request, result in zip(requests, results, strict=True):
            if request.num_output_tokens:
                result.setdefault("first_token_step", step)
            if request.is_finished():
                result.setdefault("finish_step", step)
                result["preemptions"] = request.num_preemptions
        if all(request.is_finished() for request in requests):
            break
    assert [r.num_output_tokens for r in requests] == [a.output_tokens for a in case.requests]
    blocks, running, _, tokens = zip(*timeline, strict=True)
    return {
        "groups": measure.describe_groups(config, core.model_executor.plans[0]),
        "requests": [asdict(arrival) for arrival in case.requests],
        "expect": {
            "steps": len(timeline),
            "peak_blocks_used": max(blocks),
            "peak_running": max(running),
            "preemptions": sum(request.num_preemptions for request in requests),
            "tokens_computed": sum(tokens),
        },
        "per_request": results,
        "timeline_columns": TIMELINE_COLUMNS,
        "timeline": timeline,
    }


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("models", type=Path)
    cli.add_argument("output", type=Path)
    args = cli.parse_args()
    os.environ["VLLM_LOGGING_STREAM"] = "ext://sys.stderr"
    measure.pretend_gpu(measure.GPUS["h100"])
    import vllm

    measure.parser()
    with args.output.open("w") as file:
        for case in [*traces(), *random_traces(70)]:
            result = measure.attempt(run, args.models / case.model, case)
            if isinstance(result, measure.Failure):
                sys.exit(result.args[1])
            line: Json = {
                "id": f"vllm-scheduler/{case.name}",
                "model": case.model,
                "engine": "vllm",
            }
            line |= {"engine_version": vllm.__version__, "settings": case.settings, **result}
            line["method"] = "vLLM's EngineCore step loop and scheduler; the model is a stand-in"
            print(json.dumps(line, separators=(",", ":")), file=file, flush=True)
            print(case.name, result["expect"], flush=True)


if __name__ == "__main__":
    main()
