"""Opening the largest model files, each in a fresh process."""

import subprocess
import sys
from pathlib import Path
from statistics import median

from tests.bench.processes import cost
from tests.bench.table import Row

ROOT = Path(__file__).parents[2]
READ = """
import pathlib, sys, time
from kvgui.readers.models import read_model
started = time.process_time()
read_model(pathlib.Path(sys.argv[1]))
print(1000 * (time.process_time() - started))
"""


def write_files(folder):
    from tests.readers.gguf_files import write_gguf
    from tests.readers.model_files import GGUF_METADATA, TINY, TINY_TENSORS, write_sharded

    tokens = [f"token{index}" for index in range(2**18)]
    vocabulary = {"tokens": tokens, "merges": tokens, "token_type": [1] * len(tokens)}
    metadata = GGUF_METADATA | {f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()}
    tensors = [(f"blk.{i // 13}.tensor{i}.weight", (256, 256), "q4_k") for i in range(62 * 13)]
    write_gguf(folder / "model.gguf", metadata | {"llama.block_count": 62}, tensors)

    # DeepSeek-V3's count: three matrices and their scales for each of 256 experts in 58 layers.
    experts = {
        f"model.layers.{layer}.mlp.experts.{expert}.{matrix}_proj.{part}": (8, 8)
        for layer in range(58)
        for expert in range(256)
        for matrix in ("gate", "up", "down")
        for part in ("weight", "weight_scale_inv")
    }
    attention = {f"model.layers.{layer}.self_attn.q_proj.weight": (64, 64) for layer in range(58)}
    config = TINY | {"model_type": "mixtral", "num_hidden_layers": 58, "num_local_experts": 256}
    write_sharded(folder / "sharded", config, TINY_TENSORS | attention | experts, 160)


def files(options):
    # Written by a child, or this process would grow and its later children would seem larger.
    subprocess.run([sys.executable, "-m", __name__, options.scratch], cwd=ROOT, check=True)
    gguf, sharded = (
        [sys.executable, "-c", READ, options.scratch / name] for name in ("model.gguf", "sharded")
    )

    def cpu_ms(command):
        return median(float(subprocess.check_output(command)) for _ in range(options.rounds))

    yield Row("Open a GGUF with 262k tokens and as many merges", cpu_ms(gguf), "ms", max_value=200)
    yield Row("Peak memory of that process", cost(gguf).peak_mib, "MiB", max_value=100)
    yield Row("Open 160 safetensors shards with 89,000 tensors", cpu_ms(sharded), "ms", max_value=1000)


if __name__ == "__main__":
    write_files(Path(sys.argv[1]))
