"""The longest request that vLLM accepts."""

from kvgui.engines.vllm.resolved import Resolved


def length_limit(config: Resolved) -> int | None:
    """Above it vLLM refuses `--max-model-len`; None where there is no limit."""
    return config.model.max_context
