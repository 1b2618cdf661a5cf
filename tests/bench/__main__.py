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
    "start": "tests.bench.processes:start",
    "files": "tests.bench.files:files",
    "replay": "tests.bench.replay:replay",
    "actions": "tests.bench.actions:actions",
    "finder": "tests.bench.finder:finder",
    "models-tab": "tests.bench.models_tab:models_tab",
    "picker": "tests.bench.picker:picker",
    "edit": "tests.bench.window:edit",
}
FOLDER_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")


def parse_options():
    parser = argparse.ArgumentParser(prog="dev.py bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS, help="what to measure")
    parser.add_argument("--rounds", type=int, default=9, help="more is slower and steadier (default: 9)")
    parser.add_argument("--executable", help="a frozen kvgui for estimate and start: dist/kvgui/kvgui")
    parser.add_argument("--traces", type=Path, help="a folder with the public traces of vllm/replay.jsonl")
    parser.add_argument(
        "--peers", help="a Python that has the gguf and safetensors packages, to compare with"
    )
    return parser.parse_args()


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
