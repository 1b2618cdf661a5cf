"""The Python API: its first answer, which pays for the imports, and a later one."""

import subprocess
import sys
from statistics import median

from tests.bench.table import Row

TIMED = """
import time
for context in (4096, 4000):
    started = time.process_time()
    import kvgui
    kvgui.{}
    print(1000 * (time.process_time() - started))
"""
CALLS = (
    'estimate("qwen3-32b", engine="vllm", gpu="h100", context=context)',
    'models(engine="llama.cpp", context=context)',
    'gpus("llama-3.1-8b", engine="vllm", batch=32, context=context)',
)


def api(options):
    for call in CALLS:
        command = [sys.executable, "-c", TIMED.format(call)]
        runs = [map(float, subprocess.check_output(command).split()) for _ in range(options.rounds)]
        first_ms, later_ms = map(median, zip(*runs, strict=True))
        name = call.partition("(")[0]
        yield Row(f"`kvgui.{name}`, first call", first_ms, "ms")
        yield Row(f"`kvgui.{name}`, with another context", later_ms, "ms")
