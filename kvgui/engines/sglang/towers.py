"""The size that SGLang finds for a vision tower, by which it lowers the default memory share.

It reads the tower's `num_hidden_layers` and `hidden_size`, and assumes a ViT-L's where a config names them
otherwise. A `Model` has only the tower's parameters, so those tell a family's towers apart.
"""

from msgspec import Struct

from kvgui.domain.model import Model
from kvgui.domain.weights import Role

_MILLION = 1_000_000
_LIKENESS = 0.1  # how far a known tower's parameters may be off
_PARAMETERS_PER_SQUARE = 12  # in a layer, for each square of its width


class Tower(Struct, frozen=True):
    layers: int
    width: int
    millions: int = 0  # of parameters, projector included; 0 if the family has no other

    @property
    def size(self) -> int:
        return self.layers * self.width**2


_VIT_L = Tower(24, 1024)
_SIGLIP = Tower(27, 1152)
_QWEN3_5 = (Tower(24, 768, 99), Tower(24, 1024, 332), Tower(24, 1152, 452))
_QWEN3_VL = (Tower(24, 1024, 410), Tower(24, 1152, 570))
# None: SGLang finds no vision config, and leaves the share alone.
_TOWERS: dict[str, tuple[Tower, ...] | None] = {
    "deepseek_v3": (Tower(27, 1152, 421),),
    "deepseek_v41": None,
    "gemma3": (_SIGLIP,),
    "gemma3n": (Tower(24, 2048),),
    "gemma4": (Tower(16, 768, 160), Tower(27, 1152, 563)),
    "gemma4_unified": (Tower(16, 768),),
    "glm4v_moe": (Tower(24, 1536),),
    "glm5_next": (_VIT_L,),
    "kimi_k3": (Tower(27, 1024),),
    "llama": (Tower(24, 1024, 307),),
    "llama4": (Tower(34, 1408),),
    "minimax_m3_vl": (_VIT_L,),
    "ministral3": (Tower(24, 1024, 409),),
    "mistral": (Tower(24, 1024, 409),),
    "mllama": (Tower(32, 1280),),
    "muse_glimmer": (Tower(50, 1536),),
    "qwen2": (Tower(24, 1280, 675),),
    "qwen3_5": _QWEN3_5,
    "qwen3_5_moe": _QWEN3_5,
    "qwen3_moe": (Tower(24, 1152, 570),),
    "qwen3_vl": _QWEN3_VL,
    "qwen4_exp": (Tower(24, 1152),),
    "whisper": None,
}


def served_family(model: Model) -> str:
    """Qwen3-VL with experts is read as its decoder's family, but SGLang has rules for the whole."""
    is_qwen3_vl = model.family == "qwen3_moe" and "audio" not in model.modalities and _known_tower(model)
    return "qwen3_vl_moe" if is_qwen3_vl else model.family


def is_known(model: Model) -> bool:
    return _TOWERS.get(model.family, ()) is None or _known_tower(model) is not None


def share_factor(model: Model) -> float:
    """This follows adjust_mem_fraction_for_vlm in arg_groups/memory_hook.py."""
    if _TOWERS.get(model.family, ()) is None:
        return 1.0
    tower = _known_tower(model)
    size = tower.size if tower else _parameters(model) / _PARAMETERS_PER_SQUARE
    return 0.95 * max(0.8, min(1.05, 1.0 - 0.1 * (size / _VIT_L.size - 1.0)))


def _known_tower(model: Model) -> Tower | None:
    found = _parameters(model) / _MILLION
    for tower in _TOWERS.get(model.family) or ():
        if not tower.millions or abs(found - tower.millions) <= _LIKENESS * tower.millions:
            return tower
    return None


def _parameters(model: Model) -> int:
    encoders = sum(weight.parameters for weight in model.weights if weight.role is Role.VISION)
    return encoders - model.audio_parameters
