"""SGLang's start-up log."""

import re
from collections.abc import Iterator

from msgspec import Struct

from kvgui.domain.units import GIB
from kvgui.engines.logs import DECIMAL, Log, base_name, first, last_start, printed_entries
from kvgui.engines.sglang.settings import SglangSettings

MARKS = (
    "server_args=ServerArgs(",
    "server_args={'model_path'",
    "Load weight begin. ",
    "Load weight end. ",
    "KV Cache is allocated.",
    "max_total_num_tokens=",
)
PHRASES = (
    *MARKS,
    "avail mem=",
    ", mem usage=",
    ", max_running_requests=",
    ", swa_layer_tokens=",
    "is allocated. max_mamba_cache_size: ",
    ", mem_fraction_static=",
    ", 'mem_fraction_static': ",
    ", tp_size=",
    ", 'tp_size': ",
)
WANTED = "SGLang prints them from “Load weight begin” on"

_MAX_LINE, _MAX_STAGES, _MAX_PREFIX = 50_000, 64, 400
_OPENING = r"server_args=(?:ServerArgs\(|\{)"
# SGLang prints "GB" and means GiB.
_LOAD = re.compile(
    rf"Load weight (?P<step>begin|end)\. [^\n]{{0,400}}?avail mem=(?P<free>{DECIMAL}) GB"
    rf"(?:, mem usage=(?P<usage>{DECIMAL}) GB)?"
)
_FAILURES = {
    "Loaded weights leave no GPU memory": "no memory was left for the cache",
    "Not enough memory. Please try to increase": "no memory was left for the cache",
    "Not enough GPU memory for hybrid": "no memory was left for the recurrent state",
    "state cache is too small": "the recurrent state cannot hold one request",
    "cannot hold even one request": "the sliding pool cannot hold one request",
    "leaves no room for the full KV pool": "the sliding pool left no room for the full one",
    "memory capacity is unbalanced": "other programs held part of a card",
    "out of memory. Tried to allocate": "it ran out of memory",
    "Scheduler hit an exception": "the log does not put it down to memory",
}
# The log prints hundreds of arguments, asked for or not. These move memory, unless they have this value.
_NEUTRAL = {
    **dict.fromkeys(("tp_size", "pp_size", "attn_dp_size", "dcp_size", "ep_size", "attn_cp_size"), "1"),
    **dict.fromkeys(("dtype", "kv_cache_dtype", "mamba_radix_cache_strategy"), "auto"),
    **dict.fromkeys(
        (
            "mem_fraction_static",
            "max_total_tokens",
            "max_running_requests",
            "context_length",
            "chunked_prefill_size",
            "page_size",
            "quantization",
            "attention_backend",
            "swa_full_tokens_ratio",
            "mamba_full_memory_ratio",
            "max_mamba_cache_size",
            "mamba_ssm_dtype",
            "cuda_graph_max_bs_decode",
            "speculative_algorithm",
            "speculative_num_steps",
            "speculative_eagle_topk",
            "speculative_num_draft_tokens",
            "speculative_draft_model_path",
        ),
        "None",
    ),
    **dict.fromkeys(
        (
            "disable_radix_cache",
            "disable_overlap_schedule",
            "disable_hybrid_swa_memory",
            "disable_decode_cuda_graph",
            "disable_prefill_cuda_graph",
            "enable_multimodal",
            "language_model_only",
            "enable_hierarchical_cache",
            "enable_unified_memory",
            "enable_lora",
        ),
        "False",
    ),
    "mm_feature_transport": "cpu",
    "cpu_offload_gb": "0",
    "disaggregation_mode": "null",
    "json_model_override_args": "{}",
}
_FORMER_NAMES = {
    "cuda_graph_max_bs": "cuda_graph_max_bs_decode",
    "disable_cuda_graph": "disable_decode_cuda_graph",
    "mamba_scheduler_strategy": "mamba_radix_cache_strategy",
}


class Readings(Struct, frozen=True):
    """Free memory on one GPU, before its first model is loaded and after its last: a draft is the second."""

    before_bytes: int
    after_bytes: int

    @property
    def loaded_bytes(self) -> int:
        return max(0, self.before_bytes - self.after_bytes)


class _Rank(Struct, frozen=True, order=True):
    """One GPU, as the prefix of its lines names it."""

    stage: int
    replica: int
    tensor: int


class SglangLog(Log, frozen=True, kw_only=True):
    stages: tuple[Readings, ...] = ()
    names_stages: bool = False  # its lines say which pipeline stage printed them
    ranks: int = 1  # the fewest GPUs of a stage that its lines can have come from
    models_loaded: int = 0
    tokens: int | None = None
    running_requests: int | None = None
    sliding_tokens: int | None = None
    state_slots: int | None = None


def parse(text: str) -> SglangLog | None:
    text = last_start(text, _OPENING, r"Load weight end\. ")
    line = first(rf"{_OPENING}(.{{1,{_MAX_LINE}}})", text)
    arguments = {name: value.strip("'\"") for name, value in printed_entries(line)}
    loads = _loads_by_rank(text)
    stages = _by_stage(loads)
    tokens = _least(r"max_total_num_tokens=([0-9]{1,12})", text)
    started = "The server is fired up" in text or "Application startup complete" in text
    failure = "" if started else next((why for mark, why in _FAILURES.items() if mark in text), "")
    if not (stages or tokens or failure):
        return None
    names = (arguments.get(name, "None") for name in ("model_path", "served_model_name"))
    return SglangLog(
        engine=SglangSettings.engine,
        source="SGLang",  # it does not print its release
        version=_series(arguments),
        model_names=tuple(dict.fromkeys(filter(None, (base_name(name) for name in names if name != "None")))),
        flags=tuple(_flags(_as_asked(arguments))),
        is_excerpt="tp_size" not in arguments,
        used_gpus=bool(stages),
        most_weights_bytes=max((stage.loaded_bytes for stage in stages), default=None),
        failure=failure,
        stages=stages,
        names_stages=bool(re.search(r" PP[0-9]{1,3}[] ]", text)),
        ranks=1 + max((rank.tensor for rank in loads), default=0),
        models_loaded=max(map(len, loads.values()), default=0),
        tokens=tokens,
        running_requests=_least(r"max_total_num_tokens=.{1,200}? max_running_requests=([0-9]{1,9})", text),
        sliding_tokens=_least(r"swa_layer_tokens=([0-9]{1,12})", text),
        state_slots=_least(r"is allocated\. max_mamba_cache_size: ([0-9]{1,9})", text),
    )


def _least(pattern: str, text: str) -> int | None:
    return min(map(int, re.findall(pattern, text)), default=None)


def _loads_by_rank(text: str) -> dict[_Rank, list[Readings]]:
    """Each model loaded, by GPU. One that finds the last one's memory free is a new start."""
    began: dict[_Rank, int] = {}
    loads: dict[_Rank, list[Readings]] = {}
    for found in _LOAD.finditer(text):
        prefix = text[max(0, found.start() - _MAX_PREFIX) : found.start()].rpartition("\n")[2]
        stage, replica, tensor = (
            int(first(rf"\b{axis}([0-9]{{1,3}})\b", prefix) or 0) for axis in ("PP", "DP", "TP")
        )
        gpu, free_bytes = _Rank(min(stage, _MAX_STAGES), replica, tensor), round(float(found["free"]) * GIB)
        if found["step"] == "begin":
            began[gpu] = free_bytes
        elif gpu in began or found["usage"]:
            before_bytes = began.pop(gpu, None) or free_bytes + round(float(found["usage"] or 0) * GIB)
            earlier = loads.get(gpu, [])
            if earlier and before_bytes > earlier[-1].after_bytes + earlier[-1].loaded_bytes // 2:
                earlier = []
            loads[gpu] = [*earlier, Readings(before_bytes, free_bytes)]
    return loads


def _by_stage(loads: dict[_Rank, list[Readings]]) -> tuple[Readings, ...]:
    """SGLang goes by the least of each reading. Nothing, if a stage's lines are missing."""
    stages: dict[int, list[list[Readings]]] = {}
    for rank, models in sorted(loads.items()):
        stages.setdefault(rank.stage, []).append(models)
    if list(stages) != list(range(len(stages))):
        return ()
    return tuple(
        Readings(
            min(models[0].before_bytes for models in ranks), min(models[-1].after_bytes for models in ranks)
        )
        for ranks in stages.values()
    )


def _series(arguments: dict[str, str]) -> str:
    """1.0 removed this argument."""
    return "0.5" if "enable_dp_attention" in arguments and "attn_dp_size" not in arguments else ""


def _as_asked(arguments: dict[str, str]) -> dict[str, str]:
    """Under today's names, and before the prefill chunk was divided among the attention groups."""
    asked = dict(arguments)
    for former, name in _FORMER_NAMES.items():
        if former in asked and asked.get(name, "None") in ("None", "False"):
            asked[name] = asked[former]
    if asked.get("enable_dp_attention") == "True":
        asked["attn_dp_size"] = asked.get("dp_size", "1")
    groups, chunk = asked.get("attn_dp_size", ""), asked.get("chunked_prefill_size", "")
    if re.fullmatch("[0-9]{1,4} [0-9]{1,9}", f"{groups} {chunk}"):
        asked["chunked_prefill_size"] = str(int(chunk) * int(groups))
    if asked.get("speculative_draft_model_path") == asked.get("model_path"):  # the model's own draft layers
        asked.pop("speculative_draft_model_path", None)
    return asked


def _flags(arguments: dict[str, str]) -> Iterator[str]:
    """Of a path, only the model's name is kept; of other free text, nothing."""
    for name, neutral in _NEUTRAL.items():
        flag, value = "--" + name.replace("_", "-"), arguments.get(name, neutral)
        if value in (neutral, "None"):
            continue
        if name.endswith("_path"):
            yield f"{flag}={base_name(value)}"
        elif value != "True" and re.fullmatch(r"[\w.-]{1,30}", value):
            yield f"{flag}={value}"
        else:
            yield flag
