"""vLLM's start-up log."""

import json
import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from kvgui.domain.units import GIB
from kvgui.engines.logs import DECIMAL, Log, base_name, first, last_start, printed_entries
from kvgui.engines.vllm.length import overrides_in
from kvgui.engines.vllm.releases import RELEASES, Rule, rules_of
from kvgui.engines.vllm.settings import VllmSettings

MARKS = (
    "non-default args: {",
    "LLM engine (v",
    "Model loading took ",
    "Loading model weights took ",
    "Available KV cache memory: ",
    " KV cache size: ",
    "# GPU blocks: ",
    "# cuda blocks: ",
)
PHRASES = (
    *MARKS,
    "Maximum concurrency for ",
    " tokens per request: ",
    " tensor_parallel_size=",
    "'tensor_parallel_size': ",
    "'gpu_memory_utilization': ",
    "'max_num_seqs': ",
    " max_seq_len=",
    "Estimated CUDA graph memory: ",
    "Actual usage is ",
    " for peak activation",
    " for non-torch memory",
    " for consumed memory",
    "Graph capturing finished in ",
    " secs, took ",
)
WANTED = "vLLM prints them from “Model loading took” on"

_SIZE = rf"(-?{DECIMAL}) ?Gi?B"
_SIZES = {
    "weights": (f"Model loading took {_SIZE}", f"Loading model weights took {_SIZE}"),
    "available": (
        f"Available KV cache memory: {_SIZE}",
        rf" KV cache blocks \({_SIZE}\) fit within",  # after warm-up; the line above only bounds it
        f"reserved for KV Cache is {_SIZE}",
        rf"available KV cache memory \({_SIZE}",
    ),
    "activation": (
        f"torch peak memory increase: {_SIZE}",
        f"activation peak memory takes {_SIZE}",
        f", {_SIZE} for peak activation",
    ),
    "non_torch": (
        f"non-torch forward increase memory: {_SIZE}",
        f"non_torch_memory takes {_SIZE}",
        f", {_SIZE} for non-torch memory",
    ),
    "consumed": (f"Actual usage is {_SIZE} for consumed memory",),
    "graphs": (f"Estimated CUDA graph memory: {_SIZE}",),
    "captured": (f"Graph capturing finished in [0-9]{{1,6}} secs, took {_SIZE}",),
}
_FAILURES = {
    "To serve at least one request": "the cache cannot hold one request of the longest length",
    "is larger than the maximum number of tokens": "the cache cannot hold one request of the longest length",
    "No available memory for the cache blocks": "no memory was left for the cache",
    "is less than desired GPU memory utilization": "other programs held part of its share of the card",
    "out of memory occurred when warming up": "it ran out of memory while warming up, after sizing the cache",
    "out of memory. Tried to allocate": "it ran out of memory",
    "Engine core initialization failed": "the log does not put it down to memory",
}
# The values in force, which the log prints whether or not they were asked for.
_RESOLVED = {
    "max_model_len": (
        r"Maximum concurrency for ([0-9,]{1,13}) tokens",
        r"max_seq_len=([0-9]{1,10})",
        r"Using max model len ([0-9]{1,10})",
    ),
    "max_num_batched_tokens": (r"is enabled with max_num_batched_tokens=([0-9]{1,10})",),
    "gpu_memory_utilization": (
        rf"GPU memory utilization (?:is )?\(({DECIMAL})",
        rf"The current --gpu-memory-utilization=({DECIMAL})",
        rf"x gpu_memory_utilization \(({DECIMAL})",
    ),
}
_IN_CONFIG = (
    "tensor_parallel_size",
    "pipeline_parallel_size",
    "data_parallel_size",
    "enforce_eager",
    "kv_cache_dtype",
)
_HAS_WORD = re.compile(
    r"\w*dtype(_skip_layers)?|quantization|load_format|performance_mode|runner|convert|task"
    r"|(attention|moe|linear|kv_offloading|mm_encoder_attn)_backend|mm_encoder_tp_mode"
)
_MAX_LINE, _MAX_STAGES = 50_000, 64


class Figures(Struct, frozen=True):
    """Of one GPU; None where the log is silent."""

    weights_bytes: int | None = None
    available_bytes: int | None = None  # negative when the weights overflow
    activation_bytes: int | None = None
    non_torch_bytes: int | None = None
    graphs_bytes: int | None = None  # taken from the budget
    captured_bytes: int | None = None  # what the graphs took in the end

    def overhead_bytes(self, share_bytes: int) -> int | None:
        """Whatever of vLLM's share went neither to the weights nor to the cache."""
        if self.weights_bytes is None or self.available_bytes is None:
            return None
        return share_bytes - self.weights_bytes - self.available_bytes


class VllmLog(Log, frozen=True, kw_only=True):
    cards: tuple[Figures, ...] = ()  # one for each pipeline stage
    on_rocm: bool = False
    capacity_tokens: int | None = None
    concurrency: float | None = None
    blocks: int | None = None  # older releases give these in place of the cache's size
    gives_layout: bool = False
    has_ranks: bool = False  # its workers are named for tensor-parallel ranks


def parse(text: str) -> VllmLog | None:
    opening = "non-default args: " if "non-default args: " in text else r"LLM engine \(v"
    text = last_start(text, opening, "Model loading took |Loading model weights took ")
    version = first(r"LLM engine \(v([0-9]{1,3}\.[0-9]{1,3}(?:\.[0-9]{1,3})?)", text)
    version = version or first(r"API server version ([0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3})", text)
    config = first(rf"LLM engine \(v(.{{1,{_MAX_LINE}}})", text)
    arguments = dict(printed_entries(first(rf"non-default args: \{{(.{{1,{_MAX_LINE}}})", text)))
    named = first(r"[ ,]model='([^']{1,1000})'", config) or arguments.get("model", "").strip("'\"")
    served = first(r"served_model_name=([^\s,]{1,1000})", config)
    rules = rules_of(version or RELEASES[-1])
    graphs_count = "graph memory profiling is enabled" in text or Rule.GRAPHS_IN_BUDGET in rules
    cards = tuple(_figures(sizes, graphs_count) for sizes in _sizes_by_stage(text))
    tokens = first(r" KV cache size: ([0-9][0-9,]{0,16}) tokens", text).replace(",", "")
    concurrency = first(rf"tokens per request: ({DECIMAL})x", text)
    total = first(rf"Free memory on device [\w:]{{0,20}} ?\({DECIMAL}/({DECIMAL}) GiB", text)
    total = total or first(rf"total_gpu_memory \(({DECIMAL})GiB", text)
    blocks = first(r"# (?:GPU|cuda|rocm) blocks: ([0-9]{1,9}),", text)
    started = "Application startup complete" in text
    failure = "" if started else next((why for mark, why in _FAILURES.items() if mark in text), "")
    if not (cards or tokens or blocks or failure):
        return None
    weights = [card.weights_bytes for card in cards if card.weights_bytes is not None]
    return VllmLog(
        engine=VllmSettings.engine,
        source=f"vLLM {version}".strip(),
        used_gpus=bool(cards),
        most_weights_bytes=max(weights, default=None),
        version=version,
        model_names=tuple(dict.fromkeys(filter(None, map(base_name, (named, served))))),
        flags=tuple(_flags(_settings(text, config, arguments))),
        gpu_name=first(r"device_name=([\w-]{1,80})", text).replace("_", " "),
        gpu_bytes=round(float(total) * GIB) if total else None,
        on_rocm="[rocm.py:" in text,
        cards=cards,
        capacity_tokens=int(tokens) if tokens else None,
        concurrency=float(concurrency) if concurrency else None,
        blocks=int(blocks) if blocks else None,
        gives_layout=" tensor_parallel_size=" in config
        or "tensor_parallel_size" in arguments
        or bool(re.search(r"(?m)non-default args: \{.*\}(?:\\n.*)? *$", text)),
        has_ranks=bool(re.search(r"_TP[0-9]{1,4}(?:_EP[0-9]{1,4})? pid=", text)),
        failure=failure,
    )


def _sizes_by_stage(text: str) -> list[dict[str, int]]:
    """Ranks repeat each line. The one with the least room decides the pool."""
    stages: dict[int, dict[str, int]] = {}
    for name, patterns in _SIZES.items():
        for found in (found for pattern in patterns for found in re.finditer(pattern, text)):
            prefix = text[max(0, found.start() - 400) : found.start()].rpartition("\n")[2]
            stage = min(int(first(r"_PP([0-9]{1,4})", prefix) or 0), _MAX_STAGES)
            sizes, size_bytes = stages.setdefault(stage, {}), round(float(found[1]) * GIB)
            worst = min if name == "available" else max
            sizes[name] = worst(size_bytes, sizes.get(name, size_bytes))
    return [stages.get(stage, {}) for stage in range(max(stages, default=-1) + 1)]


def _figures(sizes: dict[str, int], graphs_count: bool) -> Figures:
    activation_bytes, non_torch_bytes = sizes.get("activation"), sizes.get("non_torch")
    if "consumed" in sizes:  # this wording counts the graphs as activations
        activation_bytes = activation_bytes and max(0, activation_bytes - sizes.get("graphs", 0))
        non_torch_bytes = sizes["consumed"] - sizes["weights"] if "weights" in sizes else None
    return Figures(
        weights_bytes=max(0, sizes["weights"]) if "weights" in sizes else None,
        available_bytes=sizes.get("available"),
        activation_bytes=activation_bytes,
        non_torch_bytes=non_torch_bytes,
        graphs_bytes=sizes.get("graphs") if graphs_count else 0,
        captured_bytes=sizes.get("captured"),
    )


def _settings(text: str, config: str, arguments: dict[str, str]) -> dict[str, str]:
    settings = {name: value for name in _IN_CONFIG if (value := first(rf" {name}=(\w{{1,30}}),", config))}
    settings |= {name: value for name, value in arguments.items() if name not in ("model", "model_tag")}
    for name, patterns in _RESOLVED.items():
        if value := next(filter(None, (first(pattern, text) for pattern in patterns)), ""):
            settings[name] = value.replace(",", "")
    return settings


def _speculation(value: str) -> dict[str, object]:
    return {
        "method": first(r"'method': '(\w{1,30})'", value) or None,
        "model": base_name(first(r"'model': '([^']{1,1000})'", value)) or None,
        "num_speculative_tokens": int(first(r"'num_speculative_tokens': ([0-9]{1,2})\b", value) or 1),
    }


def _media_limits(value: str) -> dict[str, object]:
    limits = re.findall(r"'(image|video|audio)': (?:\{'count': |\w{1,30}\(count=)?([0-9]{1,9})", value)
    return {kind: int(count) for kind, count in limits}


def _connector(value: str) -> dict[str, object]:
    host_bytes = first(r"'cpu_bytes_to_use': ([0-9]{1,15})", value)
    return {
        "kv_connector": first(r"kv_connector(?:=|': )'(\w{1,60})'", value),
        "kv_connector_extra_config": {"cpu_bytes_to_use": int(host_bytes) if host_bytes else None},
    }


def _overrides(value: str) -> object:
    """Those of the length. Any others may hold a path, and only stand for something that is not modelled."""
    text = value.replace("'", '"').replace("True", "true").replace("False", "false").replace("None", "null")
    return json.loads(text) if text and overrides_in(text) else {"other": True}


_OBJECTS: dict[str, Callable[[str], object]] = {
    "speculative_config": _speculation,
    "limit_mm_per_prompt": _media_limits,
    "kv_transfer_config": _connector,
    "hf_overrides": _overrides,
}


def _flags(settings: dict[str, str]) -> Iterator[str]:
    """A value that is no number may be a path or a key, so only those that move memory are kept."""
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if value in ("True", "False"):
            yield f"--{flag}" if value == "True" else f"--no-{flag}"
        elif re.fullmatch(r"-?[0-9][0-9.]{0,20}", value):
            yield f"--{flag}={value}"
        elif name in _OBJECTS and value != "None":
            yield f"--{flag}={json.dumps(_OBJECTS[name](value))}"
        elif (
            value != "None" and (word := first(r"(\w{1,30})\W*$", value[-60:])) and _HAS_WORD.fullmatch(name)
        ):
            yield f"--{flag}={word}"
        elif value != "None":
            yield f"--{flag}"
