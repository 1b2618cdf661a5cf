"""Flags that are more than one setting: the GPUs, graphs, precisions and the draft."""

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import MAX_GPUS, Cards
from kvgui.domain.inputs import inputs
from kvgui.domain.model import DraftMethod
from kvgui.domain.precision import AUTO
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import FlagReader, Reading, is_on
from kvgui.engines.named_drafts import draft_named
from kvgui.engines.registry import with_settings
from kvgui.engines.sglang.cache_types import CACHE_TYPES
from kvgui.engines.sglang.command.kinds import HARMLESS_VALUES
from kvgui.engines.sglang.settings import SglangSettings
from kvgui.recipes.words import Flag

DRAFT_FLAG = "--speculative-draft-model-path"
_CACHE_NAMES = {"bfloat16": "bf16", "fp8_e4m3": "fp8"}
_HEADS: dict[str, DraftMethod] = {"EAGLE": "eagle", "EAGLE3": "eagle3", "DFLASH": "dflash"}
_GRAPH_BACKENDS = {
    "--cuda-graph-backend-decode": "disable_decode_cuda_graph",
    "--cuda-graph-backend-prefill": "disable_prefill_cuda_graph",
}


def with_gpus(scenario: Scenario, reading: Reading) -> Scenario:
    """Attention groups lie within the tensor GPUs, while each replica has its own."""
    settings, count = scenario.settings_of(SglangSettings), scenario.hardware.count
    if reading.extras.get("dp_attention") and settings.attn_dp_size == 1:
        settings = replace(settings, attn_dp_size=settings.dp_size, dp_size=1)
    groups, tensor_gpus = settings.pp_size * settings.dp_size, reading.extras.get("tensor_gpus")
    gpus = groups * (tensor_gpus or count // groups or 1)
    if gpus > MAX_GPUS:
        raise InputError(f"The parallel sizes come to {gpus:,} GPUs, more than the limit of {MAX_GPUS:,}.")
    return (scenario.with_count(gpus) if tensor_gpus or gpus > count else scenario).with_settings(settings)


def with_precisions(scenario: Scenario, reading: Reading) -> Scenario:
    """Of the methods that quantize a plain checkpoint as it loads, kvgui follows fp8."""
    scenario = replace(scenario, cache_precision=reading.extras.get("cache", scenario.cache_precision))
    if not (method := reading.settings.get("quantization")) or scenario.model.quantization:
        return scenario
    if reading.program and scenario.weight_precision != PUBLISHED:  # its name says that it is quantized
        return scenario
    if method == "fp8":
        return with_settings(replace(scenario, weight_precision="fp8"), quantization="")
    reading.unmodelled.append("--quantization")
    return scenario


def with_draft(scenario: Scenario, reading: Reading) -> Scenario:
    """A model that names itself drafts with its own layers."""
    if (name := reading.extras.get("draft", reading.model)) == reading.model:
        return scenario
    algorithm = scenario.settings_of(SglangSettings).speculative_algorithm.upper()
    chosen = reading.extras.get("chosen_draft", scenario.draft)
    draft = draft_named(name, chosen, algorithm != "STANDALONE", _HEADS.get(algorithm, ""))
    if draft is None:
        reading.unmodelled.append(DRAFT_FLAG)
        reading.notices.append(f"kvgui does not know the draft {name[:100]!r}; open its config.")
    return replace(scenario, draft=draft)


def _model(flag: Flag, reading: Reading) -> None:
    if flag.name or flag.values:
        reading.model = flag.value


def _draft(flag: Flag, reading: Reading) -> None:
    reading.extras["draft"] = flag.value


def _tensor_gpus(flag: Flag, reading: Reading) -> None:
    reading.extras["tensor_gpus"] = inputs(Cards)["count"].parse(flag.value)


def _nodes(flag: Flag, reading: Reading) -> None:
    reading.nodes = inputs(Cards)["count"].parse(flag.value)


def _dp_attention(flag: Flag, reading: Reading) -> None:
    reading.extras["dp_attention"] = is_on(flag)


def _no_graphs(flag: Flag, reading: Reading) -> None:
    if is_on(flag):
        reading.settings |= dict.fromkeys(_GRAPH_BACKENDS.values(), True)


def _graph_backend(flag: Flag, reading: Reading) -> None:
    if flag.value == "disabled":
        reading.settings[_GRAPH_BACKENDS[flag.name]] = True
    else:
        reading.unmodelled.append(flag.name)


def _cache_type(flag: Flag, reading: Reading) -> None:
    name = _CACHE_NAMES.get(flag.value, flag.value)
    if name in (AUTO, *CACHE_TYPES):
        reading.extras["cache"] = name
    else:
        reading.unmodelled.append(flag.name)


def _harmless_by_value(flag: Flag, reading: Reading) -> None:
    if flag.value not in HARMLESS_VALUES[flag.name]:
        reading.unmodelled.append(flag.name)


READERS: dict[str, FlagReader] = {
    **dict.fromkeys(("", "--model-path"), _model),
    DRAFT_FLAG: _draft,
    "--tp-size": _tensor_gpus,
    "--nnodes": _nodes,
    "--enable-dp-attention": _dp_attention,
    "--disable-cuda-graph": _no_graphs,
    **dict.fromkeys(_GRAPH_BACKENDS, _graph_backend),
    "--kv-cache-dtype": _cache_type,
    **dict.fromkeys(HARMLESS_VALUES, _harmless_by_value),
}
