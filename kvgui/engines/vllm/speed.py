"""The route of a token through vLLM's GPUs."""

from msgspec.structs import replace

from kvgui.domain.hardware import Hardware
from kvgui.engines.speed.constants import maker_of
from kvgui.engines.speed.route import PCIE_BYTES_PER_S, Route, Stop, even_stop
from kvgui.engines.vllm.resolved import Resolved


def route_of(config: Resolved, hardware: Hardware, offloaded_bytes: int) -> Route | None:
    """Drafts that are accepted can beat even the ceiling, so speculation gets no figure."""
    if config.draft or config.settings.draft_tokens:
        return None
    stop = even_stop(
        config.model,
        hardware,
        config.cache.format,
        config.tensor_gpus,
        expert_gpus=config.tensor_gpus * config.replicas,
        context_gpus=config.settings.decode_context_parallel_size,
    )
    if stop is None:
        return None
    return Route(
        stops=_with_offloading(stop, offloaded_bytes) if offloaded_bytes else (stop,),
        back_end="" if offloaded_bytes else f"vllm {maker_of(config.gpu)}",  # no offloading was measured
        tensor_gpus=config.tensor_gpus,
        stages=config.stages,
        replicas=config.replicas,
        expert_replicas=config.replicas,
        is_server=True,
    )


def _with_offloading(stop: Stop, offloaded_bytes: int) -> tuple[Stop, Stop]:
    """The GPU reads offloaded weights over PCIe in every step."""
    share = min(1, offloaded_bytes / max(1, stop.dense_bytes + stop.experts_bytes))
    over_pcie = replace(stop.rates, bytes_per_s=PCIE_BYTES_PER_S, is_ram=True)
    away = Stop(over_pcie, share * stop.dense_bytes, share * stop.experts_bytes)
    kept = Stop(stop.rates, (1 - share) * stop.dense_bytes, (1 - share) * stop.experts_bytes, stop.caches)
    return kept, away
