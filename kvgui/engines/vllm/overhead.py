"""What vLLM measures on the card and takes from the budget. resources/vllm_overhead.json has the fit."""

from functools import cache

import msgspec

from kvgui.domain.model import Grade
from kvgui.domain.stores import KeyValue, Latent, Part
from kvgui.domain.units import Units
from kvgui.domain.usage import Term
from kvgui.engines.vllm.resolved import Resolved
from kvgui.storage.bundled import RESOURCES

_LARGEST_GRAPH_TOKENS = 512


class Cause(msgspec.Struct, frozen=True):
    """Something that overhead grows with: `amount` of it, each unit costing a fitted number of bytes."""

    label: str
    amount: int
    unit: str


class Fit(msgspec.Struct, frozen=True):
    bytes_per_unit: dict[str, float]
    below: float  # the shares by which the real overhead was under and over the fit
    above: float


@cache
def _fit() -> Fit:
    return msgspec.json.decode((RESOURCES / "vllm_overhead.json").read_bytes(), type=Fit)


def causes(config: Resolved, layers: int) -> dict[str, Cause]:
    model, sequences = config.model, config.max_sequences
    width = 3 * model.mlp_width // config.tensor_gpus + 4 * model.hidden_size
    graphs = 0 if config.settings.enforce_eager else _graph_count(min(2 * sequences, _LARGEST_GRAPH_TOKENS))
    shared_memory = config.gpu.unified_ram_bytes is not None
    return {
        "libraries": Cause("Libraries", 1, "set of kernels and workspaces"),
        "communication": Cause("Communication buffers", int(config.gpus > 1), "set of buffers"),
        "logits": Cause(
            "Sampling peak",
            model.vocabulary * sequences,
            f"logits ({model.vocabulary:,} tokens × {sequences:,} requests)",
        ),
        "activations": Cause(
            "Activation peak",
            width * config.step_tokens,
            f"values ({width:,} wide × {config.step_tokens:,} tokens per step)",
        ),
        "media": Cause("Image encoder’s peak", int(config.sees_media), "profiling pass"),
        "graphs": Cause("CUDA graphs", graphs * layers, f"captures ({graphs} sizes × {layers} layers)"),
        "host": Cause("Host’s share of the memory", int(shared_memory), "server process"),
    }


def overhead_terms(config: Resolved, layers: int) -> list[Term]:
    terms = [_term(name, cause) for name, cause in causes(config, layers).items()]
    return [term for term in (*terms, rotary_tables(config)) if term.size_bytes]


def _graph_count(largest_tokens: int) -> int:
    """Batches of 1, 2 and 4 tokens, then in steps of 8 up to 256 and of 16 beyond."""
    return 3 + min(largest_tokens, 256) // 8 + max(0, largest_tokens - 256) // 16


def _term(name: str, cause: Cause) -> Term:
    fit = _fit()
    unit_bytes = fit.bytes_per_unit[name]
    size_bytes = round(cause.amount * unit_bytes)

    def working() -> str:
        each = f"{unit_bytes:.3g} B" if unit_bytes < 1000 else Units.BINARY.size(round(unit_bytes))
        return f"{cause.amount:,} {cause.unit} × {each}, fitted to start-up logs"

    margins = round(size_bytes * fit.below), round(size_bytes * fit.above)
    return Term(Part.RUNTIME, cause.label, size_bytes, working, Grade.ESTIMATED, *margins, key=name)


def rotary_tables(config: Resolved) -> Term:
    """Sines and cosines for every position up to the model's own limit, whatever the context."""
    widths = {
        store.key_dim if isinstance(store, KeyValue) else store.rope_dim
        for store in config.model.store_counts
        if isinstance(store, KeyValue | Latent)
    }
    positions, width = config.model.max_context or 0, sum(widths)
    size_bytes = positions * width * 2

    def working() -> str:
        return f"{positions:,} positions × {width} wide × 2 B"

    return Term(Part.RUNTIME, "Rotary tables", size_bytes, working, Grade.ESTIMATED, size_bytes // 2)
