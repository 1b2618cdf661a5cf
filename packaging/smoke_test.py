"""Start a built or installed kvgui as a user would: `python packaging/smoke_test.py [EXECUTABLE]`."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from product import DIST
from PySide6.QtGui import QImage

PROGRAMS = DIST / ("kvgui.app/Contents/MacOS" if sys.platform == "darwin" else "kvgui")
FOLDER_VARIABLES = (
    *("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
    *("WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"),
)
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 12,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "vocab_size": 32000,
    "max_position_embeddings": 8192,
}
# 2 × layers × KV heads × head dimension × tokens × 2 bytes
EXPECTED_KV_BYTES = {(): 2_147_483_648, ("config.json",): 2 * 12 * 4 * 64 * 4096 * 2}
COMPOSE = """
services:
  llm:
    image: lmsysorg/sglang
    command: sglang serve --model-path Qwen/Qwen3-8B --tp-size 2
"""
MIN_COLOURS = 50  # a blank window has a handful


def start(executable: Path, folder: Path, *arguments: str) -> str:
    environment = os.environ | dict.fromkeys(FOLDER_VARIABLES, str(folder))
    done = subprocess.run(
        [executable, *arguments], cwd=folder, env=environment, capture_output=True, timeout=120
    )
    errors = done.stderr.decode(errors="replace")
    if done.returncode or "Traceback" in errors:
        sys.exit(f"kvgui {' '.join(arguments)} failed with status {done.returncode}:\n{errors}")
    return done.stdout.decode()


def check(executable: Path, folder: Path) -> None:
    (folder / "config.json").write_text(json.dumps(CONFIG))
    for model, expected in EXPECTED_KV_BYTES.items():
        found = json.loads(start(executable, folder, "estimate", *model, "--json"))["kv_bytes"]
        if found != expected:
            sys.exit(f"kvgui estimate {' '.join(model)} gave {found:,} bytes, not {expected:,}")

    (folder / "compose.yml").write_text(COMPOSE)
    launched = json.loads(start(executable, folder, "estimate", "--launch", "compose.yml", "--json"))
    if launched["gpus"] != 2 or not launched["speed"]:
        sys.exit("The compose file did not give two GPUs and a speed")
    for question in (["models"], ["gpus", "qwen3-8b"]):
        if not json.loads(start(executable, folder, *question, "--engine", "vllm", "--json")):
            sys.exit(f"kvgui {question[0]} listed nothing")

    window = executable.with_suffix(".exe") if sys.platform == "win32" else executable  # not kvgui.com
    start(window, folder, "config.json", "--screenshot", "window.png", "-platform", "offscreen")
    image = QImage(str(folder / "window.png"))
    colours = {image.pixel(x, y) for x in range(0, image.width(), 3) for y in range(0, image.height(), 3)}
    if len(colours) < MIN_COLOURS:
        sys.exit("The window's screenshot is missing or blank")


def main(executable: str | None = None) -> None:
    found = shutil.which(executable) if executable else shutil.which("kvgui", path=PROGRAMS)
    if not found:
        sys.exit(f"There is no executable at {executable or PROGRAMS}")
    with tempfile.TemporaryDirectory() as folder:
        check(Path(found).absolute(), Path(folder))
    print(f"Smoke test passed: {found}")


if __name__ == "__main__":
    main(*sys.argv[1:])
