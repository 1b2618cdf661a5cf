"""Reading the largest model files, each in a fresh process, alone or beside the format's own library."""

import subprocess
import sys
from statistics import median

from tests.bench.inputs import input_folder
from tests.bench.processes import cost
from tests.bench.table import Row

TIMED = """
import pathlib, sys, time
{}
path, started = pathlib.Path(sys.argv[1]), time.process_time()
{}
print(1000 * (time.process_time() - started))
"""
OURS = TIMED.format("from kvgui.readers.models import read_model", "read_model(path)")
GGUF_PEER = TIMED.format("from gguf import GGUFReader", "sum(t.n_bytes for t in GGUFReader(path).tensors)")
SAFETENSORS_PEER = TIMED.format(
    "import numpy; from safetensors import safe_open",
    """
for shard in path.glob("*.safetensors"):
    with safe_open(shard, "numpy") as file:
        [(part.get_dtype(), part.get_shape()) for part in map(file.get_slice, file.keys())]
""",
)


def files(options):
    gguf, shards = (input_folder(options) / name for name in ("large.gguf", "large"))

    def cpu_ms(python, script, path, rounds=options.rounds):
        return median(float(subprocess.check_output([python, "-c", script, path])) for _ in range(rounds))

    gguf_ms, shards_ms = (cpu_ms(sys.executable, OURS, path) for path in (gguf, shards))
    yield Row("Read a GGUF with 262k tokens and as many merges", gguf_ms, "ms", max_value=200)
    peak_mib = cost([sys.executable, "-c", OURS, gguf]).peak_mib
    yield Row("Peak memory of that process", peak_mib, "MiB", max_value=100)
    yield Row("Read 160 safetensors shards with 89,000 tensors", shards_ms, "ms", max_value=1000)
    if options.peers:
        peer_ms = cpu_ms(options.peers, GGUF_PEER, gguf, rounds=1)
        yield Row("That GGUF, against the `gguf` package", gguf_ms, "ms", peer_ms, max_ratio=0.5)
        peer_ms = cpu_ms(options.peers, SAFETENSORS_PEER, shards)
        yield Row("Those shards, against listing them with `safetensors`", shards_ms, "ms", peer_ms)
