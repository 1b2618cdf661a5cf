"""Which device holds each layer and each weight."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate

from msgspec import Struct, field

from kvgui.domain.model import Layer, Model
from kvgui.domain.weights import EXPERT_ROLES, IDLE_ROLES, Role
from kvgui.engines.llama_cpp.overrides import Overrides
from kvgui.engines.llama_cpp.settings import LlamaCppSettings


class Share(Struct):
    """What one GPU, or the host, holds."""

    weights_bytes: int = 0
    experts_bytes: int = 0  # among the weights
    projector_bytes: int = 0
    computed_layers: int = 0
    cached_layers: Counter[Layer] = field(default_factory=Counter)
    has_output: bool = False
    expert_layers: int = 0  # offloaded layers whose experts, or some of their matrices, are here


def slot_count(model: Model) -> int:
    """The most that `-ngl` can offload: draft blocks take a slot though unloaded, and so does the output."""
    return len(model.layers) + min(1, model.draft_layers) + 1


class Slot(Struct):
    """The weights that move together: a layer's, or the output's."""

    weights_bytes: int = 0  # less the experts
    experts_bytes: int = 0
    overridden_bytes: int = 0  # on the host wherever the slot is
    overridden_experts_bytes: int = 0  # among those


class Pieces:
    """A model's weights, cut as llama.cpp can place them."""

    def __init__(self, model: Model, overrides: Overrides, one_memory: bool, mtp_bytes: int) -> None:
        self.model = model
        self.slots = [Slot() for _ in range(slot_count(model))]
        self.host_bytes = 0
        self.output_copy_bytes = (
            model.bytes_by_role[Role.EMBEDDING] if model.ties_embeddings and not one_memory else 0
        )
        first_alike: dict[int, Slot] = {}
        for index, (layer, slot) in enumerate(zip(model.layers, self.slots, strict=False)):
            first = first_alike.setdefault(model.layer_order[index], slot)
            if first is not slot and overrides.is_empty:  # equal layers are cut equally
                slot.weights_bytes, slot.experts_bytes = first.weights_bytes, first.experts_bytes
                continue
            for weight in layer.weights:
                kept_bytes = overrides.host_bytes(index, layer, weight)
                slot.overridden_bytes += kept_bytes
                if weight.role in EXPERT_ROLES:
                    slot.experts_bytes += weight.stored_bytes - kept_bytes
                    slot.overridden_experts_bytes += kept_bytes
                else:
                    slot.weights_bytes += weight.stored_bytes - kept_bytes
        output = self.slots[-1]
        output.weights_bytes += mtp_bytes
        for weight in model.weights:
            if weight.role in (Role.EMBEDDING, Role.LOOKUP):
                self.host_bytes += weight.stored_bytes
            elif weight.role is Role.MLP:  # a typed size, with no tensors to say where it lies
                for slot in self.slots:
                    slot.weights_bytes += weight.stored_bytes // len(self.slots)
            elif weight.role not in (*IDLE_ROLES, Role.VISION):
                output.weights_bytes += weight.stored_bytes

    def place(self, settings: LlamaCppSettings, gpus: int, projector_bytes: int) -> list[Share]:
        """A share for each GPU, and last the host's."""
        shares = [Share() for _ in range(gpus + 1)]
        host, homes = shares[-1], [shares[index] for index in _homes(len(self.slots), settings, gpus)]
        host.weights_bytes = self.host_bytes
        for index, (slot, home) in enumerate(zip(self.slots, homes, strict=True)):
            stays = index < settings.n_cpu_moe and slot.experts_bytes > 0
            home.weights_bytes += slot.weights_bytes
            (host if stays else home).weights_bytes += slot.experts_bytes
            (host if stays else home).experts_bytes += slot.experts_bytes
            host.weights_bytes += slot.overridden_bytes
            host.experts_bytes += slot.overridden_experts_bytes
            if home is not host and (stays or slot.overridden_experts_bytes):
                host.expert_layers += 1
        for layer, home in zip(self.model.layers, homes, strict=False):
            home.computed_layers += 1
            (home if settings.kv_offload else host).cached_layers[layer] += 1
        output = homes[-1]
        output.has_output = True
        if output is not host:
            output.weights_bytes += self.output_copy_bytes
        first = next((share for share in shares if share.computed_layers), host)
        (first if settings.mmproj_offload else host).projector_bytes = projector_bytes
        return shares


def _homes(slots: int, settings: LlamaCppSettings, gpus: int) -> list[int]:
    """For each slot a GPU's index, or -1 for the host. The last slots are the ones offloaded."""
    offloaded = slots if settings.n_gpu_layers is None else min(settings.n_gpu_layers, slots)
    given = settings.shares[:gpus]
    ends = list(accumulate(given if any(given) else [1.0] * gpus))
    fractions = [end / ends[-1] for end in ends]
    return [-1] * (slots - offloaded) + [
        bisect_right(fractions, slot / offloaded) for slot in range(offloaded)
    ]
