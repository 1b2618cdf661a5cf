"""Start the real llama-server once per case and record the buffer sizes it logs.

    measure.py PLAN.jsonl OUT.jsonl --server PATH/llama-server --engine-version LABEL

A plan line needs "id", "model" and "settings", so an earlier cases.jsonl is a plan too. Models are
the heads in --gguf, extended to sparse files in a temporary folder. The server listens on loopback
and is ended as soon as it has reserved its buffers.

By default probe.c is compiled and preloaded (Linux, needs cc): sizes are then exact to the byte and
no buffer is touched. With --plain the server runs as shipped: the log gives 0.01 MiB, and the
weights and the cache must fit in RAM.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any

Settings = dict[str, bool | int | str]
Record = dict[str, Any]

HERE = Path(__file__).resolve().parent
UNITS = {"MiB": 2**20, "GiB": 2**30}
TIMEOUT_SECONDS = 180
FIXED_FLAGS = [
    "--fit",
    "off",
    "--no-warmup",
    "--no-repack",
    "--offline",
    "--no-webui",
    "--threads",
    "1",
    "--log-verbosity",
    "4",
]
NO_NEGATIVE_FLAG = {"swa_full", "cpu_moe"}

RESERVED = re.compile(r"reserve took")
BUFFER = re.compile(
    r"(\S+) +(model|KV|RS|DSV4 \w+ state|rotation|output|compute) buffer size = +([\d.]+) MiB"
)
FILE_SIZE = re.compile(r"file size += +([\d.]+) (MiB|GiB)")
UNUSED = re.compile(r"unused tensor \S+ \(size = (\d+) bytes\)")
CACHE = re.compile(r"llama_kv_cache: size = .*\( *(\d+) cells, +(\d+) layers, +\d+/(\d+) seqs\)")
CONTEXT = re.compile(r"llama_context: (n_ctx|n_ctx_seq|n_ubatch|n_outputs_max) += (\d+)")
FAILURE = re.compile(r"(?:llama_init_from_model: |error loading model: |(?=GGML_ASSERT))(.+)")


def to_bytes(number: str, unit: str = "MiB") -> int:
    return round(Decimal(number) * UNITS[unit])


def flags(settings: Settings) -> list[str]:
    """{"ctx_size": 8, "kv_unified": False} -> ["--ctx-size", "8", "--no-kv-unified"]."""
    result: list[str] = []
    for key, value in settings.items():
        name = key.replace("_", "-")
        if not isinstance(value, bool):
            result += [f"--{name}", str(value)]
        elif value:
            result.append(f"--{name}")
        elif key not in NO_NEGATIVE_FLAG:
            result.append(f"--no-{name}")
    return result


def extend_heads(heads: Path, folder: Path) -> None:
    with (heads / "INDEX.tsv").open(newline="") as index:
        for row in csv.DictReader(index, delimiter="\t"):
            with (folder / row["file"].removesuffix(".head")).open("wb") as file:
                file.write((heads / row["file"]).read_bytes())
                file.truncate(int(row["full_bytes"]))


def build_probe(folder: Path) -> Path:
    library = folder / "probe.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", str(library), str(HERE / "probe.c"), "-ldl"], check=True)
    return library


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def run_server(server: Path, arguments: list[str], folder: Path, probe: Path | None) -> str:
    """Return the log up to the reservation of the compute buffer, or all of it if the server gives up."""
    environment = {
        "HOME": str(folder),
        "LLAMA_CACHE": str(folder),
        "PATH": os.defpath,
        "GGML_NO_BACKTRACE": "1",
    }
    if probe:
        environment["LD_PRELOAD"] = str(probe)
    command = [str(server), "--host", "127.0.0.1", "--port", str(free_port()), *FIXED_FLAGS, *arguments]
    lines: list[str] = []
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        assert process.stdout is not None
        watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        try:
            for line in process.stdout:
                lines.append(line)
                if RESERVED.search(line):
                    break
        finally:
            watchdog.cancel()
            process.kill()
    return "".join(lines)


def parse(log: str, exact: bool) -> Record:
    """The "expect" and "observed" parts of a case, or "error" if the server did not get that far."""
    finished, weights = RESERVED.search(log), FILE_SIZE.search(log)
    if not finished or not weights:
        failure = FAILURE.search(log)
        return {"error": failure[1].strip() if failure else "no sizes in the log: " + log[-300:]}
    log = log[: finished.start()]
    devices: defaultdict[str, defaultdict[str, int]] = defaultdict(lambda: defaultdict(int))
    for device, kind, size in BUFFER.findall(log):
        if exact and len(size.partition(".")[2]) < 12:
            raise RuntimeError("the probe had no effect on this binary; use --plain")
        devices["state" if kind == "RS" or kind.endswith("state") else kind.lower()][device] += to_bytes(size)

    def total(kind: str) -> int:
        return sum(devices[kind].values()) if kind in devices else 0

    observed: Record = {
        **{name: int(value) for name, value in CONTEXT.findall(log)},
        "caches": [
            {"cells": int(cells), "layers": int(layers), "streams": int(streams)}
            for cells, layers, streams in CACHE.findall(log)
        ],
        "output_bytes": total("output"),
        "rotation_bytes": total("rotation"),
        "unused_weights_bytes": sum(map(int, UNUSED.findall(log))),
    }
    if any(not device.startswith("CPU") for sizes in devices.values() for device in sizes):
        observed["by_device"] = devices
    expect = {
        "kv_bytes": total("kv"),
        "state_bytes": total("state"),
        "weights_bytes": to_bytes(*weights.groups()),
        "compute_bytes": total("compute"),
    }
    return {"expect": expect, "observed": observed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("plan", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--server", type=Path, required=True)
    parser.add_argument("--engine-version", required=True, help="packaged builds often misreport their own")
    parser.add_argument(
        "--gguf", type=Path, default=HERE / "gguf", help="folder with the heads and INDEX.tsv"
    )
    parser.add_argument("--logs", type=Path, help="keep each log here as ID.log")
    parser.add_argument("--rpc", help="ggml-rpc-server addresses on loopback, to stand in for GPUs")
    parser.add_argument("--plain", action="store_true", help="run without the probe")
    args = parser.parse_args()

    plan = [json.loads(line) for line in args.plan.read_text().splitlines() if line.strip()]
    back_end = "CPU-backed RPC devices" if args.rpc else "CPU back end"
    method = f"llama-server start-up log, {back_end}, zero-filled sparse weights, " + (
        "as shipped (each line to 0.01 MiB, weights to 0.01 GiB)"
        if args.plain
        else "sizes printed in full by probe.c"
    )
    with tempfile.TemporaryDirectory() as name, args.out.open("w") as out:
        folder = Path(name)
        extend_heads(args.gguf, folder)
        probe = None if args.plain else build_probe(folder)
        for case in plan:
            arguments = [
                *(["--rpc", args.rpc] if args.rpc else []),
                "--model",
                case["model"],
                *flags(case["settings"]),
            ]
            log = run_server(args.server.resolve(), arguments, folder, probe).replace(name, ".")
            for number, address in enumerate(args.rpc.split(",") if args.rpc else []):
                log = log.replace(f"RPC0[{address}]", f"device{number}")
            record = {
                "id": case["id"],
                "model": case["model"],
                "engine": "llama.cpp",
                "engine_version": args.engine_version,
                "settings": case["settings"],
                **parse(log, exact=probe is not None),
                "resolution_bytes": to_bytes("0.01") if args.plain else 1,
                "method": method,
            }
            print(json.dumps(record), file=out, flush=True)
            print(case["id"], record.get("error", "ok"), file=sys.stderr)
            if args.logs:
                args.logs.mkdir(parents=True, exist_ok=True)
                (args.logs / f"{case['id']}.log").write_text(log)


if __name__ == "__main__":
    main()
