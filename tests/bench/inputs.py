"""A small and a large file of each kind that kvgui opens."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
TRACE_REQUESTS = {"small": 1_000, "large": 100_000}


def sizes_of(options):
    return ("small",) if options.quick else ("small", "large")


def input_folder(options):
    """Written by a child, or this process would grow and its later children would seem larger."""
    folder = options.scratch / "inputs"
    if not folder.exists():
        folder.mkdir()
        subprocess.run([sys.executable, "-m", __name__, folder], cwd=ROOT, check=True)
    return folder


def request_lengths(count):
    draw = random.Random(0)
    return [
        (int(draw.lognormvariate(6.5, 1)) + 1, int(draw.lognormvariate(5, 0.8)) + 1) for _ in range(count)
    ]


def write_models(folder):
    from tests.readers.gguf_files import write_gguf
    from tests.readers.model_files import GGUF_METADATA, TINY, TINY_TENSORS, write_sharded

    (folder / "config.json").write_text(json.dumps(TINY))
    for size, vocabulary_size, blocks in (("small", 2**12, 4), ("large", 2**18, 62)):
        tokens = [f"token{index}" for index in range(vocabulary_size)]
        vocabulary = {"tokens": tokens, "merges": tokens, "token_type": [1] * len(tokens)}
        metadata = GGUF_METADATA | {f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()}
        tensors = [(f"blk.{i // 13}.tensor{i}.weight", (256, 256), "q4_k") for i in range(blocks * 13)]
        write_gguf(folder / f"{size}.gguf", metadata | {"llama.block_count": blocks}, tensors)
        os.truncate(folder / f"{size}.gguf", 2**26)  # room for the tensors, which the peer insists on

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
    write_sharded(folder / "large", config, TINY_TENSORS | attention | experts, 160)
    write_sharded(folder / "small", TINY, TINY_TENSORS, 2)


def write_workloads(folder):
    from kvgui.domain.scenario import Profile
    from kvgui.domain.traffic import Traffic
    from kvgui.profiles.files import save_profile
    from kvgui.readers.traces import read_trace
    from kvgui.storage.presets import preset_names
    from tests.readers.logs import OLD_MOE
    from tests.scenarios import scenario

    served = "INFO 01-02 10:00:00 [loggers.py:123] Engine 000: Avg prompt throughput: 812.4 tokens/s\n"
    (folder / "launch.txt").write_text("vllm serve Qwen/Qwen3-32B -tp 2 --max-model-len 32768")
    (folder / "small.log").write_text(OLD_MOE)
    (folder / "large.log").write_text(f"{OLD_MOE}\n{served * 100_000}")
    for size, count in TRACE_REQUESTS.items():
        rows = "".join(f"{prompt},{response}\n" for prompt, response in request_lengths(count))
        (folder / f"{size}.csv").write_text(f"prompt_tokens,response_tokens\n{rows}")
    save_profile(folder / "small.kvprofile", Profile(scenario()))
    pinned = tuple(
        scenario(name, 32_768, 8, "b200", 8, engine="vllm") for name in [*preset_names()][::8][:12]
    )
    largest = scenario("deepseek-v4-pro", 32_768, 8, "b200", 8, engine="vllm")
    traffic = Traffic(trace=read_trace(folder / "large.csv"))
    save_profile(folder / "large.kvprofile", Profile(largest, pinned, traffic))


if __name__ == "__main__":
    write_models(Path(sys.argv[1]))
    write_workloads(Path(sys.argv[1]))
