"""The overhead as kvgui 1.0 estimated it. Frozen: measurements saved in format 1 are anchored to it."""

from kvgui.domain.stores import Part
from kvgui.domain.usage import Term
from kvgui.engines.vllm.overhead_causes import LARGEST_GRAPH_TOKENS, graph_sizes, rotary_tables, step_width
from kvgui.engines.vllm.resolved import Resolved


def terms(config: Resolved, layers: int) -> list[Term]:
    largest_graph_tokens = min(2 * config.max_sequences, LARGEST_GRAPH_TOKENS)
    graphs = 0 if config.settings.enforce_eager else graph_sizes(largest_graph_tokens)
    sizes_bytes = {
        "Libraries": 535_000_000,
        "Communication buffers": 1_890_000_000 if config.gpus > 1 else 0,
        "Sampling peak": round(config.model.vocabulary * config.max_sequences * 15.5),
        "Activation peak": round(step_width(config) * config.step_tokens * 0.365),
        "Image encoder’s peak": 398_000_000 if config.sees_media else 0,
        "CUDA graphs": graphs * layers * 377_000,
        "Host’s share of the memory": 1_530_000_000 if config.gpu.unified_ram_bytes else 0,
    }
    fitted = [
        Term(Part.RUNTIME, label, size_bytes, lambda: "as kvgui 1.0 fitted it")
        for label, size_bytes in sizes_bytes.items()
    ]
    return [*fitted, rotary_tables(config)]
