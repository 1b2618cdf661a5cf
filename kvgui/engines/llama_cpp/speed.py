"""The route of a token through llama.cpp's devices, which take their layers in turn."""

from collections.abc import Sequence

from kvgui.domain.hardware import Hardware
from kvgui.domain.model import Model
from kvgui.domain.weights import Role
from kvgui.engines.llama_cpp.placement import Pieces, Share
from kvgui.engines.speed.constants import maker_of
from kvgui.engines.speed.reads import cache_reads
from kvgui.engines.speed.route import Route, Stop, card_rates, ram_rates


def route_of(
    model: Model, hardware: Hardware, pieces: Pieces, shares: Sequence[Share], element_bytes: float
) -> Route | None:
    """`shares` are each GPU's, and last the host's."""
    host, gpus = shares[-1], [cards.gpu for cards in hardware.each_card]
    all_rates = [*(card_rates(gpu, hardware) for gpu in gpus), ram_rates(hardware)]
    stops = []
    for share, rates in zip(shares, all_rates, strict=True):
        if rates is None:
            return None
        dense_bytes = share.weights_bytes - share.experts_bytes - (pieces.host_bytes if share is host else 0)
        has_copy = share is not host and pieces.output_copy_bytes
        if share.has_output and model.ties_embeddings and not has_copy:
            dense_bytes += model.bytes_by_role[Role.EMBEDDING]
        caches = cache_reads(model, share.cached_layers, element_bytes)
        stops.append(Stop(rates, dense_bytes, share.experts_bytes, caches))
    makers = {maker_of(gpu) for gpu in gpus}
    # Cards of two makers need Vulkan, as many of AMD's measurements did.
    maker = "amd" if makers == {"amd", "nvidia"} else min(makers)
    return Route(stops=tuple(stops), back_end=f"llama.cpp {maker}", handovers=host.expert_layers)
