"""Measure kvgui's speed targets and print them as a Markdown table. Exit status 1 means one was missed."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from pkgutil import resolve_name

from tests.bench.table import HEADER

# Each takes the options and yields rows. Those that load Qt here come last and are imported late,
# because a child's peak memory counts the process it was forked from.
BENCHMARKS = {
    "estimate": "tests.bench.processes:estimate",
    "models": "tests.bench.processes:models",
    "gpus": "tests.bench.processes:gpus",
    "api": "tests.bench.api:api",
    "start": "tests.bench.processes:start",
    "files": "tests.bench.files:files",
    "replay": "tests.bench.replay:replay",
    "actions": "tests.bench.actions:actions",
    "finder": "tests.bench.finder:finder",
    "models-tab": "tests.bench.models_tab:models_tab",
    "picker": "tests.bench.picker:picker",
    "edit": "tests.bench.window:edit",
}
LARGE_INPUTS_ONLY = ("files", "replay")
FOLDER_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")


def parse_options():
    parser = argparse.ArgumentParser(prog="dev.py bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, help="what to measure")
    parser.add_argument("--quick", action="store_true", help="the largest models only, and no large inputs")
    parser.add_argument("--rounds", type=int, help="more is slower and steadier (default: 9, or 3 if quick)")
    parser.add_argument("--executable", help="a frozen kvgui for estimate and start: dist/kvgui/kvgui")
    parser.add_argument("--traces", type=Path, help="a folder with the public traces of vllm/replay.jsonl")
    parser.add_argument(
        "--peers", help="a Python that has the gguf and safetensors packages, to compare with"
    )
    options = parser.parse_args()
    options.rounds = options.rounds or (3 if options.quick else 9)
    skipped = LARGE_INPUTS_ONLY if options.quick else ()
    options.only = options.only or [name for name in BENCHMARKS if name not in skipped]
    return options


def main():
    options = parse_options()
    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        os.environ.update(dict.fromkeys(FOLDER_VARIABLES, scratch), QT_QPA_PLATFORM="offscreen")
        os.environ["QT_LOGGING_RULES"] = "default.warning=false"  # they would break the table
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed app has its bytecode
        print(HEADER)
        for name in (name for name in BENCHMARKS if name in options.only):
            for row in resolve_name(BENCHMARKS[name])(options):
                print(row, flush=True)
                all_met &= row.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
