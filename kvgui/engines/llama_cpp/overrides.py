"""Which tensors the patterns of `--override-tensor` keep in the host's RAM."""

import re

from kvgui.domain.model import Layer
from kvgui.domain.weights import EXPERT_ROLES, Role, Weight

# The tensors that make up a role are equal in size.
_TENSORS = {
    Role.EXPERTS: ("ffn_gate_exps", "ffn_up_exps"),
    Role.EXPERTS_DOWN: ("ffn_down_exps",),
    Role.MLP: ("ffn_gate", "ffn_up"),
    Role.MLP_DOWN: ("ffn_down",),
    Role.ROUTER: ("ffn_gate_inp",),
}
_BESIDE_EXPERTS = _TENSORS | {
    Role.MLP: ("ffn_gate_shexp", "ffn_up_shexp"),
    Role.MLP_DOWN: ("ffn_down_shexp",),
}
_ON_HOST_ANYWAY = "per_layer_token_embd.weight"
_NOT_FOLLOWED = ("output.weight", *(f"blk.0.attn_{name}.weight" for name in ("q", "k", "v", "output")))
# A search must end quickly, whatever was typed.
_MOST_PATTERNS, _MOST_CHARACTERS, _MOST_REPEATS, _MOST_BRANCHES = 64, 1000, 3, 8


class Overrides:
    def __init__(self, text: str, layers: int) -> None:
        entries = [entry.strip() for entry in text.split(",") if entry.strip()]
        self._patterns: list[re.Pattern[str]] = []
        self.unfollowed = entries[_MOST_PATTERNS:]
        tensors = {
            name for table in (_TENSORS, _BESIDE_EXPERTS) for names in table.values() for name in names
        }
        for entry in entries[:_MOST_PATTERNS]:
            pattern = _compiled(entry)
            names = (_name(index, tensor) for index in range(layers) for tensor in tensors)
            if pattern and any(map(pattern.search, names)) and not any(map(pattern.search, _NOT_FOLLOWED)):
                self._patterns.append(pattern)
            elif not (pattern and pattern.search(_ON_HOST_ANYWAY) and "embd" in entry):
                self.unfollowed.append(entry)

    @property
    def is_empty(self) -> bool:
        return not self._patterns

    def host_bytes(self, index: int, layer: Layer, weight: Weight) -> int:
        if not self._patterns:
            return 0
        has_experts = any(each.role in EXPERT_ROLES for each in layer.weights)
        names = [
            _name(index, tensor)
            for tensor in (_BESIDE_EXPERTS if has_experts else _TENSORS).get(weight.role, ())
        ]
        kept = [name for name in names if any(pattern.search(name) for pattern in self._patterns)]
        return weight.stored_bytes * len(kept) // len(names) if kept else 0


def _name(index: int, tensor: str) -> str:
    return f"blk.{index}.{tensor}.weight"


def _compiled(entry: str) -> re.Pattern[str] | None:
    """None for a place other than the CPU, and for a pattern that is broken or could take long."""
    pattern, _, place = entry.rpartition("=")
    repeats, branches = len(re.findall(r"[*+{]", pattern)), len(re.findall(r"[(?]", pattern))
    if place != "CPU" or len(pattern) > _MOST_CHARACTERS or re.search(r"\)[*+{]|\[\[|--|&&|~~", pattern):
        return None
    if repeats > _MOST_REPEATS or branches > _MOST_BRANCHES:
        return None
    try:
        return re.compile(pattern)
    except (re.error, OverflowError):
        return None
