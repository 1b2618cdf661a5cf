"""Whole commands, from process start to exit, each against a baseline command."""

import os
import subprocess
import sys
import venv
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.bench.inputs import input_folder
from tests.bench.table import Row

FOLDER = Path(__file__).parent
MAXRSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10
# @ stands for the folder of inputs.
ESTIMATES = (
    "llama-2-7b",
    "deepseek-v4-pro --engine transformers --gpus 8",
    "kimi-k3 --engine vllm --gpu b200 --gpus 16 --json",
    "kimi-k3 --engine llama.cpp --weight-precision Q4_K_M",
    *(f"qwen3-32b --engine {engine} --gpu h100" for engine in ("sglang", "ollama", "lm-studio")),
    "qwen3-32b --engine mlx",
    "qwen3-32b --engine vllm --gpu h100 --context 8k --batch 32 --prefix 4k --response 512",
    "--launch @launch.txt --gpu h100",
    *("@config.json", "@small.gguf", "@small", "@small.kvprofile"),
)
FILE_ESTIMATES = (  # their time follows the file, so they have no target here
    *("@large.gguf", "@large", "@large.kvprofile --markdown"),
    *(f"qwen3-30b-a3b --gpu h100 --log @{size}.log" for size in ("small", "large")),
    *(f"llama-3.1-8b --gpu h100 --trace @{size}.csv" for size in ("small", "large")),
)
MODEL_SEARCHES = (
    "models",
    "models --engine llama.cpp --json",
    "models --engine vllm --gpu h100 --json",
    "models --engine llama.cpp --all --json",
)
GPU_SEARCHES = ("gpus llama-3.1-8b --engine vllm --batch 32", "gpus kimi-k3 --engine vllm --batch 64 --json")


class Cost(NamedTuple):
    cpu_ms: float
    peak_mib: float


def cost(command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(1000 * (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / MAXRSS_PER_MIB)


def median_costs(*commands, rounds):
    """The commands take turns, so a busy spell hits all alike. An extra first round warms the caches."""
    _, *costs = ([cost(command) for command in commands] for _ in range(rounds + 1))
    return [Cost(*map(median, zip(*runs, strict=True))) for runs in zip(*costs, strict=True)]


def against_python(options, words, max_ratio):
    # An empty environment: this one's start-up hooks would slow the baseline and flatter the ratio.
    if not (empty := options.scratch / "empty").exists():
        venv.create(empty, symlinks=True)
    kvgui, folder = options.executable or Path(sys.executable).with_name("kvgui"), input_folder(options)
    command = [kvgui, *(word.replace("@", f"{folder}/") for word in words.split())]
    ours, floor = median_costs(command, [empty / "bin" / "python", "-c", "pass"], rounds=options.rounds)
    return Row(f"`{words.replace('@', '')}`", ours.cpu_ms, "ms", floor.cpu_ms, max_ratio)


def estimate(options):
    for words in ESTIMATES:
        yield against_python(options, f"estimate {words}", 10)
    for words in () if options.quick else FILE_ESTIMATES:
        yield against_python(options, f"estimate {words}", None)


def models(options):
    for words in MODEL_SEARCHES:
        yield against_python(options, words, None if "--all" in words else 24)


def gpus(options):
    for words in GPU_SEARCHES:
        yield against_python(options, words, None)


def start(options):
    measure, command = "Start to finished window", [sys.executable, FOLDER / "first_paint.py"]
    if options.executable:  # a screenshot is the only way to make it quit by itself
        measure += ", with a second paint and a PNG"
        command = [options.executable, "--screenshot", options.scratch / "window.png"]
    empty_plot = [sys.executable, FOLDER / "floor.py"]
    to_verdict = [sys.executable, FOLDER / "first_paint.py", "verdict"]
    ours, floor, verdict = median_costs(command, empty_plot, to_verdict, rounds=options.rounds)
    if not options.executable:
        title = "Start to form and verdict, against an empty plot"
        yield Row(title, verdict.cpu_ms, "ms", floor.cpu_ms, max_ratio=0.6)
    yield Row(f"{measure}, against an empty plot", ours.cpu_ms, "ms", floor.cpu_ms, max_ratio=1.1)
    yield Row("Peak memory of that start", ours.peak_mib, "MiB", floor.peak_mib, max_value=160)
