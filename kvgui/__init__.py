"""How much GPU memory an LLM's KV cache needs, and whether a workload fits."""

__version__ = "1.0.0"
