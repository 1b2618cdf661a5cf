"""What vLLM's overhead grows with, in each release. resources/vllm_overhead.json has the cost of each."""

from msgspec import Struct

from kvgui.domain.generations import Generation
from kvgui.domain.model import Grade
from kvgui.domain.stores import KeyValue, Latent, Part
from kvgui.domain.usage import Term
from kvgui.engines.vllm.releases import Rule
from kvgui.engines.vllm.resolved import Resolved

PEAKS = ("sorted_logits", "logits", "activations", "compiler")  # one after another, so the highest counts
OUTSIDE_PYTORCH = ("libraries", "rocm", "peers", "nvlink", "host", "host_draft")

LARGEST_GRAPH_TOKENS = 512
_PEERS_IN_A_HOST = 7
_SLIGHT_DOUBT = 0.3  # for a cause whose cost many logs give directly
_LIBRARIES_DOUBT = 4  # whatever no other cause explains falls here
_HOST_DOUBT = 4  # the server's own processes and the page cache differ by gigabytes between logs


class Cause(Struct, frozen=True):
    """There is `amount` of it, each unit costing a fitted number of bytes."""

    label: str
    amount: int
    unit: str
    doubt: float = 1  # the width of its range, beside that of the others


def causes(config: Resolved, layers: int) -> dict[str, Cause]:
    large_buffers = on_nvlink(config) and Rule.LARGE_NVLINK_BUFFERS in config.rules
    # ROCm's logs show no more on two GPUs than on one.
    peers = 0 if large_buffers or on_rocm(config) else min(config.gpus - 1, _PEERS_IN_A_HOST)
    captures = graph_captures(config, layers) if Rule.GRAPHS_IN_BUDGET in config.rules else 0
    unified = config.gpu.unified_ram_bytes is not None
    speculates = config.settings.draft_tokens > 0 and not config.settings.draft_by_ngram
    return {
        "libraries": Cause("Libraries", 1, "set of kernels and workspaces", _LIBRARIES_DOUBT),
        "rocm": Cause("ROCm’s scratch memory", int(on_rocm(config)), "set of kernels", doubt=2),
        "peers": Cause("Communication buffers", peers, "other GPU" if peers == 1 else "other GPUs"),
        "nvlink": Cause("Communication buffers", int(large_buffers), "set for NVLink", doubt=0.5),
        **_peaks(config),
        "media": Cause("Image encoder’s peak", int(config.sees_media), "profiling pass", doubt=2),
        "graphs": Cause(
            "CUDA graphs", captures, f"captures (one for each batch size and each of {layers} layers)"
        ),
        "host": Cause("Host’s share of the memory", int(unified), "server process", _HOST_DOUBT),
        "host_draft": Cause(
            "Host’s share for speculation", int(unified and speculates), "drafter", _HOST_DOUBT
        ),
    }


def _peaks(config: Resolved) -> dict[str, Cause]:
    model, sequences = config.model, config.max_sequences
    logits = 0 if config.pools else model.vocabulary * sequences
    of_logits = f"logits ({model.vocabulary:,} tokens × {sequences:,} requests)"
    sorts = Rule.SAMPLER_DOES_NOT_SORT not in config.rules
    logged_often = Rule.GRAPHS_IN_BUDGET not in config.rules  # newer logs have too few requests to show it
    width = step_width(config)
    compiles = Rule.COMPILER_PEAKS in config.rules and not config.settings.enforce_eager
    embedding = model.vocabulary * model.hidden_size // config.tensor_gpus
    return {
        "sorted_logits": Cause("Sampling peak", logits if sorts else 0, of_logits, _SLIGHT_DOUBT),
        "logits": Cause(
            "Sampling peak", 0 if sorts else logits, of_logits, _SLIGHT_DOUBT if logged_often else 1
        ),
        "activations": Cause(
            "Activation peak",
            width * config.step_tokens,
            f"values ({width:,} wide × {config.step_tokens:,} tokens per step)",
        ),
        "compiler": Cause(
            "Compiler’s peak", embedding if compiles else 0, "values in a copy of the embedding table"
        ),
    }


def step_width(config: Resolved) -> int:
    """The values that one token holds at once: three of the MLP's and four hidden states."""
    return 3 * config.model.mlp_width // config.tensor_gpus + 4 * config.model.hidden_size


def graph_captures(config: Resolved, layers: int) -> int:
    if config.settings.enforce_eager:
        return 0
    decode_tokens = config.max_sequences * (1 + config.settings.draft_tokens)
    return layers * graph_sizes(min(2 * decode_tokens, LARGEST_GRAPH_TOKENS))


def graph_sizes(largest_tokens: int) -> int:
    """Batches of 1, 2 and 4 tokens, then in steps of 8 up to 256 and of 16 beyond."""
    return 3 + min(largest_tokens, 256) // 8 + max(0, largest_tokens - 256) // 16


def on_nvlink(config: Resolved) -> bool:
    """Several data-centre cards from Hopper on, which are taken to be linked."""
    return config.gpus > 1 and config.generation in (Generation.HOPPER, Generation.BLACKWELL)


def on_rocm(config: Resolved) -> bool:
    return config.gpu.architecture.startswith("gfx")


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
