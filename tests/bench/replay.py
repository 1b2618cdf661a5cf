"""The trace replay: how it grows with the trace, and how it compares with vLLM's own scheduler."""

import time
import tracemalloc

from kvgui.domain.traffic import Request, Traffic
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.traffic import replay_of
from kvgui.readers.traces import read_trace
from tests.bench.inputs import request_lengths
from tests.bench.table import Row
from tests.reference.records import records
from tests.reference.vllm.compare import answer
from tests.scenarios import scenario

SMALL, LARGE = 10_000, 100_000


def cpu_ms(work):
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def peak_mib(work):
    tracemalloc.start()
    work()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes / 2**20


def replay(options):
    requests = [Request(*lengths) for lengths in request_lengths(LARGE)]
    tight = scenario(
        "llama-3.1-8b", 32_768, gpu="h100", engine="vllm", settings=VllmSettings(num_gpu_blocks_override=6000)
    )
    for measure, what, unit in ((cpu_ms, "time", "ms"), (peak_mib, "memory", "MiB")):
        small, large = (
            measure(lambda count=count: replay_of(tight, requests[:count]).run()) for count in (SMALL, LARGE)
        )
        yield Row(f"Replay {what}, 100,000 requests against 10,000", large, unit, small, max_ratio=11)
    for case in records("vllm/replay.jsonl") if options.traces else ():
        published = Traffic(trace=read_trace(options.traces / case["trace"])).requests()[: case["rows"]]
        ours = cpu_ms(replay_of(answer(case).scenario, published).run)
        yield Row(
            f"Replay of {case['trace']} against vLLM", ours, "ms", 1000 * case["scheduler_seconds"], 1 / 20
        )
