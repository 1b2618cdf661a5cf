"""What the first launch shows."""

from kvgui.domain.hardware import Hardware
from kvgui.domain.scenario import Scenario
from kvgui.storage.gpus import find_gpu
from kvgui.storage.presets import preset

DEFAULT_PRESET = "llama-2-7b"
DEFAULT_GPU = "NVIDIA GeForce RTX 4090"


def default_scenario() -> Scenario:
    return Scenario(model=preset(DEFAULT_PRESET), hardware=Hardware.of(find_gpu(DEFAULT_GPU)))
