import subprocess
import sys

from tests.readers.hub_mock import GGUF_REPOSITORY, SAFETENSORS_REPOSITORY, hub  # noqa: F401

# Python reports each socket to an audit hook. Qt would not, so its network module must stay unloaded.
SCRIPT = """
import contextlib, sys

events = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and events.append(event))

import kvgui
from kvgui.cli import estimate
from kvgui.domain.base import InputError
from kvgui.readers.hub import look_up
from kvgui.readers.local_models import find_models, locations
from kvgui.storage.looked_up import all_kept
from kvgui.views import app

unknown, unknown_gguf, picture = sys.argv[1:]
for model in ("qwen3-8b", unknown, f"https://huggingface.co/{unknown}", f"{unknown_gguf}:Q4_K_M"):
    for engine in ("vllm", "llama.cpp", "transformers"):
        with contextlib.suppress(InputError):
            kvgui.estimate(model, engine=engine, gpu="h100")
        with contextlib.suppress(SystemExit):
            estimate.run([model, "--engine", engine, "--gpu", "h100"])
all_kept()
for location in locations():
    find_models(location)
assert app.run(["--screenshot", picture]) == 0
assert not events, events
assert not {"huggingface_hub", "PySide6.QtNetwork"} & set(sys.modules)

look_up(unknown)
assert "socket.connect" in events, "the hook would have missed a connection"
"""


def test_only_a_look_up_opens_a_socket(hub, tmp_path):  # noqa: F811
    words = [SAFETENSORS_REPOSITORY, GGUF_REPOSITORY, tmp_path / "window.png"]
    result = subprocess.run([sys.executable, "-c", SCRIPT, *words], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    assert (tmp_path / "window.png").exists()
