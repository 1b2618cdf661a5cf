"""Which device holds each layer and each weight."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate

from msgspec import Struct, field

from kvgui.domain.model import Layer, Model
from kvgui.domain.weights import EXPERT_ROLES, IDLE_ROLES, Role
from kvgui.engines.llama_cpp.settings import LlamaCppSettings


class Share(Struct):
    """What one GPU, or the host, holds."""

    weights_bytes: int = 0
    projector_bytes: int = 0
    computed_layers: int = 0
    cached_layers: Counter[Layer] = field(default_factory=Counter)
    has_output: bool = False


def slot_count(model: Model) -> int:
    """The most that `-ngl` can offload: draft blocks take a slot though unloaded, and so does the output."""
    return len(model.layers) + min(1, model.draft_layers) + 1


def place(model: Model, settings: LlamaCppSettings, gpus: int, one_memory: bool) -> list[Share]:
    """A share for each GPU, and last the host's."""
    shares = [Share() for _ in range(gpus + 1)]
    host, homes = shares[-1], [shares[index] for index in _homes(slot_count(model), settings, gpus)]
    for index, (layer, home) in enumerate(zip(model.layers, homes, strict=False)):
        home.computed_layers += 1
        (home if settings.kv_offload else host).cached_layers[layer] += 1
        for weight in layer.weights:
            stays = weight.role in EXPERT_ROLES and index < settings.n_cpu_moe
            (host if stays else home).weights_bytes += weight.stored_bytes
    output = homes[-1]
    output.has_output = True
    for weight in model.weights:
        if weight.role is Role.VISION:
            first = next((share for share in shares if share.computed_layers), host)
            first.projector_bytes += weight.stored_bytes if settings.mmproj else 0
        elif weight.role in (Role.EMBEDDING, Role.LOOKUP):
            host.weights_bytes += weight.stored_bytes
        elif weight.role is Role.MLP:  # a typed size, with no tensors to say where it lies
            for home in homes:
                home.weights_bytes += weight.stored_bytes // len(homes)
        elif weight.role not in IDLE_ROLES:
            output.weights_bytes += weight.stored_bytes
    if model.ties_embeddings and output is not host and not one_memory:
        output.weights_bytes += model.bytes_by_role[Role.EMBEDDING]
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
