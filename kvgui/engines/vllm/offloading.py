"""What vLLM keeps in the host's RAM: weights, and a second tier of cache."""

from collections.abc import Mapping

from kvgui.domain.model import Grade
from kvgui.domain.stores import Part
from kvgui.domain.units import GIB, ceil_div, counted
from kvgui.domain.usage import Term
from kvgui.engines.vllm.pages import Retention
from kvgui.engines.vllm.pool import Demand
from kvgui.engines.vllm.resolved import Resolved


class HostCache:
    """It follows vLLM's v1/kv_offload/cpu/spec.py. Each replica has one."""

    def __init__(self, config: Resolved, block_bytes: int, groups: Mapping[Demand, int]) -> None:
        self._config, self._groups = config, groups
        # Tensor-parallel GPUs all hold the same latents, so the host keeps those once.
        copies_alike = (
            config.latent and not config.recurrent and config.settings.decode_context_parallel_size == 1
        )
        self.block_bytes = block_bytes * config.stages * (1 if copies_alike else config.tensor_gpus)
        self.blocks = int(config.settings.kv_offloading_size * GIB) // self.block_bytes if block_bytes else 0

    def tokens(self, request_tokens: int) -> int:
        """As the log has it: so many requests of the longest length, times that length."""
        blocks = sum(count * self._blocks(demand, request_tokens) for demand, count in self._groups.items())
        return self.blocks * request_tokens // blocks if blocks else 0

    def term(self) -> Term:
        """It holds prefixes that no request is using, so it is no part of the workload's cache."""
        replicas = self._config.replicas

        def working() -> str:
            text = f"{counted(self.blocks, 'block')} × {self.block_bytes:,} B"
            return text if replicas == 1 else f"{text} × {replicas} replicas"

        return Term(
            Part.RUNTIME,
            "Second tier of cache",
            self.blocks * self.block_bytes * replicas,
            working,
            Grade.GIVEN,
        )

    def _blocks(self, demand: Demand, tokens: int) -> int:
        if demand.retention in (Retention.SLIDING, Retention.CHUNKED):
            return ceil_div(min(demand.window, tokens), demand.block_tokens)
        return 1 if demand.retention is Retention.STATE else demand.held(tokens, self._config)


def offloaded_weights(bytes_by_gpu: list[int]) -> Term:
    def working() -> str:
        if len(bytes_by_gpu) == 1:
            return f"{bytes_by_gpu[0]:,} B from the GPU"
        return f"up to {max(bytes_by_gpu):,} B from each of {counted(len(bytes_by_gpu), 'GPU')}"

    return Term(Part.WEIGHTS, "Offloaded weights", sum(bytes_by_gpu), working, Grade.GIVEN)
