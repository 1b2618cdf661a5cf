"""The route of a token through SGLang's GPUs."""

from kvgui.domain.hardware import Hardware
from kvgui.engines.sglang.resolved import Resolved
from kvgui.engines.speed.constants import maker_of
from kvgui.engines.speed.route import Route, even_stop


def route_of(config: Resolved, hardware: Hardware) -> Route | None:
    """Drafts that are accepted can beat even the ceiling, so speculation gets no figure."""
    if config.speculation:
        return None
    stop = even_stop(
        config.model,
        hardware,
        config.cache,
        config.tensor_gpus,
        attention_gpus=config.attention_gpus,
        context_gpus=config.settings.dcp_size,
    )
    if stop is None:
        return None
    return Route(
        stops=(stop,),
        back_end=f"sglang {maker_of(config.gpu)}",
        tensor_gpus=config.tensor_gpus,
        stages=config.stages,
        replicas=config.replicas * config.attention_groups,
        expert_replicas=config.attention_groups,
        is_server=True,
    )
