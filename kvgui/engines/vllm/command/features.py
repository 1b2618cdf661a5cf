"""Flags whose values are more than one setting: adapters, media, connectors, overrides, quantization."""

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.inputs import inputs
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Adapters, Scenario
from kvgui.domain.units import GIB
from kvgui.engines.dialect import FlagReader, Reading
from kvgui.engines.registry import with_settings
from kvgui.engines.vllm.command.values import compact, is_on, object_of
from kvgui.engines.vllm.length import Overrides, TextOverrides, overrides_in
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.recipes.words import Flag
from kvgui.storage.json_text import parse_json

ALLOW_LONG = "VLLM_ALLOW_LONG_MAX_MODEL_LEN"
MEDIA = ("image", "video", "audio")
_ADAPTER_FIELDS = {"--max-loras": "count", "--max-lora-rank": "rank"}
_POOLING_TASKS = ("embed", "embedding", "classify", "score", "reward")
_CONNECTORS_WITHOUT_GROUPS = ("LMCacheConnectorV1", "ExampleConnector", "SharedStorageConnector")
# The methods that quantize a plain checkpoint as it loads. None: to a mix that kvgui has no name for.
_ONLINE_METHODS = {
    **dict.fromkeys(("fp8", "fp8_per_tensor", "fp8_per_block", "fp8_per_channel", "ptpc_fp8"), "fp8"),
    "mxfp4": "mxfp4",
    "bitsandbytes": "int4",
    **dict.fromkeys(("mxfp8", "mxfp4_hadamard32", "nvfp4_per_token", "nvfp4_weight_only", "lut_b_moe")),
    **dict.fromkeys(("experts_int8", "int8_per_channel_weight_only", "online", "rtn", "torchao")),
}


def with_adapters(scenario: Scenario, reading: Reading) -> Scenario:
    """Their number and rank mean nothing to vLLM without `--enable-lora`."""
    if not reading.extras.get("lora", scenario.adapters is not None):
        return replace(scenario, adapters=None)
    sizes = reading.extras.get("adapters", {})
    return replace(scenario, adapters=replace(scenario.adapters or Adapters(), **sizes))


def with_quantization(scenario: Scenario, reading: Reading) -> Scenario:
    """Any method but an online one only says what the checkpoint must already be."""
    if (method := reading.extras.get("quantization")) is None:
        return scenario
    named_as_quantized = reading.program and scenario.weight_precision != PUBLISHED
    if method not in _ONLINE_METHODS or scenario.model.quantization:
        return with_settings(scenario, quantization=method)
    if (precision := _ONLINE_METHODS[method]) is None:
        reading.unmodelled.append("--quantization")
        return scenario
    return scenario if named_as_quantized else replace(scenario, weight_precision=precision)


def _lora(flag: Flag, reading: Reading) -> None:
    reading.extras["lora"] = is_on(flag)


def _adapter_size(flag: Flag, reading: Reading) -> None:
    field = _ADAPTER_FIELDS[flag.name]
    reading.extras.setdefault("adapters", {})[field] = inputs(Adapters)[field].parse(flag.value)


def _quantization(flag: Flag, reading: Reading) -> None:
    reading.extras["quantization"] = "" if flag.value == "None" else flag.value[:60]


def _load_format(flag: Flag, reading: Reading) -> None:
    if flag.value == "bitsandbytes":
        _quantization(flag, reading)


def _media_limits(flag: Flag, reading: Reading) -> None:
    """Only a limit of 0 changes what is loaded."""
    if flag.value.startswith(MEDIA):  # image=4,video=0, as it was written before 0.11
        pairs = (pair.partition("=") for pair in flag.value.split(","))
        limits = {kind: parse_json(count, "its value") for kind, _, count in pairs}
    else:
        limits = object_of(flag)
    counts = {
        kind: limit.get("count") if isinstance(limit, dict) else limit for kind, limit in limits.items()
    }
    skipped = [kind for kind in MEDIA if counts.get(kind) == 0]
    reading.settings["skipped_media"] = "all" if len(skipped) == len(MEDIA) else ", ".join(skipped) or "none"


def _task(flag: Flag, reading: Reading) -> None:
    if flag.value in _POOLING_TASKS:
        reading.settings["runner"] = "pooling"
    elif flag.value in ("generate", "transcription"):
        reading.settings["runner"] = "generate"
    elif flag.value not in ("auto", "none"):
        reading.unmodelled.append(flag.name)


def _connector(flag: Flag, reading: Reading) -> None:
    config = object_of(flag)
    connector, extra = config.get("kv_connector"), config.get("kv_connector_extra_config")
    host_bytes = extra.get("cpu_bytes_to_use") if isinstance(extra, dict) else None
    if connector == "OffloadingConnector" and isinstance(host_bytes, int | float):
        size = inputs(VllmSettings)["kv_offloading_size"]
        if not 0 <= host_bytes <= size.maximum * GIB:
            raise InputError(f"cpu_bytes_to_use is outside the allowed range, 0 to {size.maximum:,} GiB.")
        reading.settings[size.name] = host_bytes / GIB
    elif connector in _CONNECTORS_WITHOUT_GROUPS:
        reading.settings["disable_hybrid_kv_cache_manager"] = True
    else:
        reading.unmodelled.append(flag.name)


def _offloading_backend(flag: Flag, reading: Reading) -> None:
    if flag.value != "native":
        reading.unmodelled.append(flag.name)


def _overrides(flag: Flag, reading: Reading) -> None:
    """Those of the length are kept. Any other key may change the model's shape."""
    if not flag.values:  # a log names the flag, and keeps its value back
        reading.unmodelled.append(flag.name)
        return
    asked = {"rope_scaling": object_of(flag)} if flag.name == "--rope-scaling" else object_of(flag)
    kept = {key: value for key, value in asked.items() if key in Overrides.__struct_fields__}
    if isinstance(text := kept.get("text_config"), dict):
        kept["text_config"] = {key: text[key] for key in text if key in TextOverrides.__struct_fields__}
    if overrides_in(compact(kept)) is None:
        kept = {}
    if kept != asked:
        reading.unmodelled.append(flag.name)
    if kept:
        earlier = parse_json(reading.settings.get("hf_overrides", "{}"), "its value")
        reading.settings["hf_overrides"] = compact(earlier | kept)


def _allow_long(flag: Flag, reading: Reading) -> None:
    reading.settings["allow_long_max_model_len"] = flag.value.strip().lower() in ("1", "true")


READERS: dict[str, FlagReader] = {
    ALLOW_LONG: _allow_long,
    **dict.fromkeys(("--enable-lora", "--no-enable-lora"), _lora),
    **dict.fromkeys(_ADAPTER_FIELDS, _adapter_size),
    **dict.fromkeys(("--quantization", "-q"), _quantization),
    **dict.fromkeys(("--task", "--convert"), _task),
    **dict.fromkeys(("--hf-overrides", "--rope-scaling"), _overrides),
    "--load-format": _load_format,
    "--limit-mm-per-prompt": _media_limits,
    "--kv-transfer-config": _connector,
    "--kv-offloading-backend": _offloading_backend,
}
