"""`vllm serve`."""

import json
import re
import shlex
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import MAX_GPUS, Cards
from kvgui.domain.inputs import Input, inputs
from kvgui.domain.precision import AUTO
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Dialect, FlagReader, Given, Reading, model_word, placeholder
from kvgui.engines.registry import with_settings
from kvgui.engines.vllm.cache_types import CACHE_TYPES
from kvgui.engines.vllm.command import drafts, features
from kvgui.engines.vllm.command.spelling import respelled
from kvgui.engines.vllm.length import default_length
from kvgui.engines.vllm.plan import VllmPlan
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.recipes.words import Flag

_CACHE_NAMES = {"float16": "fp16", "bfloat16": "bf16", "fp8_e4m3": "fp8"}
_DTYPES = {"half": "float16", "float": "float32"}
_SUFFIXES = {"k": 10**3, "m": 10**6, "g": 10**9, "K": 2**10, "M": 2**20, "G": 2**30}
_MEMORY_VARIABLES = re.compile(
    r"VLLM_(ATTENTION_BACKEND|MEMORY_PROFILER_\w+|PP_LAYER_PARTITION|ALLOW_LONG_\w+)"
)
_FIT_THE_LENGTH = ("-1", "auto")
_USUAL_LENGTH = "usual"


class VllmDialect(Dialect):
    program = re.compile(
        r"""(\[")?(\w:)?([^:=]*[/\\])?vllm(\.exe|\.entrypoints\..*|",)?|["']?([^=]*/)?vllm-openai[^/]*"""
    )
    harmless = re.compile(
        r"host|port|uds|seed|api-key|hf-token|root-path|middleware|response-role|trust-.*|download-dir|n|r|nnodes"
        r"|node-rank|device-ids|master-.*|served-model-name|(code-|tokenizer-)?revision|tokenizer(-mode)?"
        r"|skip-tokenizer-init|config-format|safetensors-.*|ignore-patterns|swap-space|ssl-.*|allow.*"
        r"|.*(log|logging|logs|metrics|traces?|tracing|parser|chat-template|generation-config)(-.*)?|.*tool.*"
        r"|distributed-.*|data-parallel-(address|backend|rank|rpc-port|size-local|start-rank|.*-lb)|scheduling-policy"
        r"|enable-(chunked-prefill|prompt-tokens-details|force-include-usage|request-id-headers|sleep-mode)"
        r"|disable-(fastapi-docs|custom-all-reduce|cascade-attn)|prefix-caching-hash-algo|stream-interval"
        r"|lora-modules|max-cpu-loras|mm-processor-cache-.*|(structured-outputs|reasoning)-config|guided-decoding-backend"
        r"|calculate-kv-scales|max-num-queued-.*|shutdown-timeout|numa-bind.*|use-tqdm-on-load"
    )

    def command(self, scenario: Scenario) -> str:
        settings, model = scenario.settings_of(VllmSettings), scenario.model
        words = ["vllm", "serve", _checkpoint(scenario)]
        groups = settings.pipeline_parallel_size * settings.data_parallel_size
        if (tensor_gpus := scenario.hardware.count // groups) > 1:
            words += ["--tensor-parallel-size", str(tensor_gpus)]
        length = settings.max_model_len or scenario.workload.context
        cache_bytes = scenario.hardware.cache_budget_bytes or settings.kv_cache_memory_bytes
        words += self.settings_words(
            replace(settings, max_model_len=length, kv_cache_memory_bytes=cache_bytes)
        )
        if (cache := scenario.cache_precision) != AUTO:
            words += ["--kv-cache-dtype", {"fp16": "float16", "bf16": "bfloat16"}.get(cache, cache)]
        online = "fp8" if scenario.weight_precision == "fp8" and not model.quantization else ""
        if method := settings.quantization or online:
            words += ["--quantization", model_word(method)]
        if scenario.weight_precision == "fp32" and settings.dtype == AUTO:
            words += ["--dtype", "float32"]
        if settings.sliding_layers_unquantized:
            words += ["--kv-cache-dtype-skip-layers", "sliding_window"]
        if config := drafts.speculative_config(scenario):
            words += [drafts.FLAG, json.dumps(config)]
        if adapters := scenario.adapters:
            words += [
                "--enable-lora",
                "--max-loras",
                str(adapters.count),
                "--max-lora-rank",
                str(adapters.rank),
            ]
        skipped = settings.skipped_media
        if limits := {kind: 0 for kind in features.MEDIA if skipped == "all" or kind in skipped}:
            words += ["--limit-mm-per-prompt", json.dumps(limits)]
        variables = ["VLLM_ALLOW_LONG_MAX_MODEL_LEN=1"] if settings.allow_long_max_model_len else []
        return shlex.join(variables + words)

    def applied(self, scenario: Scenario, reading: Reading, given: Given) -> Scenario:
        for change in (features.with_quantization, features.with_adapters, drafts.with_speculation):
            scenario = change(scenario, reading)
        scenario, extras = super().applied(scenario, reading, given), reading.extras
        settings, hardware = scenario.settings_of(VllmSettings), scenario.hardware
        groups = settings.pipeline_parallel_size * settings.data_parallel_size
        gpus = groups * extras.get("tensor_gpus", hardware.count // groups or 1)
        if gpus > MAX_GPUS:
            raise InputError(
                f"The parallel sizes come to {gpus:,} GPUs, more than the limit of {MAX_GPUS:,}."
            )
        if "tensor_gpus" in extras or gpus > hardware.count:
            scenario = scenario.with_count(gpus)
        scenario = replace(scenario, cache_precision=extras.get("cache", scenario.cache_precision))
        if (tokens := extras.get("length")) is None:
            return scenario
        usual = default_length(scenario.model, settings, self.engine.followed_release(scenario))
        if tokens in _FIT_THE_LENGTH:
            fitting = (
                VllmPlan(self.engine, with_settings(scenario, max_model_len=None)).longest_request() or 1
            )
            tokens = min(fitting, usual or fitting)
        elif tokens == _USUAL_LENGTH and not (tokens := usual):
            return scenario
        workload = scenario.workload if given.context else scenario.workload.with_context(tokens)
        pinned = None if tokens == workload.context else tokens
        return with_settings(replace(scenario, workload=workload), max_model_len=pinned)

    def completed(self, reading: Reading, scenario: Scenario) -> Reading:
        if not reading.model:
            raise InputError("The command names no model straight after “vllm serve” or with --model.")
        assumed: dict[str, Any] = {"tensor_gpus": 1, "length": _USUAL_LENGTH, "chosen_draft": scenario.draft}
        return replace(reading, extras=assumed | reading.extras)

    def read(self, flags: Iterable[Flag]) -> Reading:
        return super().read(respelled(flags))

    def number(self, declared: Input, text: str) -> Any:
        """To vLLM, 32k is 32,000 and 32K is 32,768."""
        if declared.type is int and (
            found := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,9})?)([kmgKMG])", text)
        ):
            text = str(int(float(found[1]) * _SUFFIXES[found[2]]))
        return super().number(declared, _DTYPES.get(text, text))

    def variable_flag(self, name: str, value: str) -> Flag | None:
        return Flag(name, (value,)) if _MEMORY_VARIABLES.fullmatch(name) else None

    def special_flags(self) -> dict[str, FlagReader]:
        return {
            **dict.fromkeys(("", "--model"), _model),
            "--max-model-len": self._length,
            "--kv-cache-dtype": _cache_type,
            "--kv-cache-dtype-skip-layers": _skipped_layers,
            **dict.fromkeys(("--tensor-parallel-size", "-tp"), _tensor_gpus),
            **features.READERS,
            drafts.FLAG: drafts.read_speculation,
            "VLLM_ALLOW_LONG_MAX_MODEL_LEN": _allow_long,
            "--no-enable-chunked-prefill": lambda flag, reading: reading.unmodelled.append(flag.name),
        }

    def _length(self, flag: Flag, reading: Reading) -> None:
        declared, text = inputs(VllmSettings)["max_model_len"], flag.value
        reading.extras["length"] = text if text in _FIT_THE_LENGTH else self.number(declared, text)


def _checkpoint(scenario: Scenario) -> str:
    """A repository is named only if vLLM, given it, would load the weights that were priced."""
    model, precision = scenario.model, scenario.weight_precision
    converted_on_loading = precision in ("fp32", "bf16", "fp16", "fp8") and not model.quantization
    if scenario.weights_bytes is not None:
        return placeholder("own")
    if precision != PUBLISHED and not converted_on_loading:
        return placeholder(precision)
    return model_word(model.source if "/" in model.source else model.name)


def _model(flag: Flag, reading: Reading) -> None:
    """After an image's name, `vllm serve` may be said again."""
    if name := next((word for word in flag.values if word not in ("vllm", "serve")), None):
        reading.model = name.replace("\\", "/") if re.match(r"(\w:|\.\.?)\\", name) else name


def _tensor_gpus(flag: Flag, reading: Reading) -> None:
    reading.extras["tensor_gpus"] = inputs(Cards)["count"].parse(flag.value)


def _cache_type(flag: Flag, reading: Reading) -> None:
    name = _CACHE_NAMES.get(flag.value, flag.value)
    if name in (AUTO, *CACHE_TYPES):
        reading.extras["cache"] = name
    else:
        reading.unmodelled.append(flag.name)


def _skipped_layers(flag: Flag, reading: Reading) -> None:
    if flag.values == ("sliding_window",):
        reading.settings["sliding_layers_unquantized"] = True
    else:
        reading.unmodelled.append(flag.name)


def _allow_long(flag: Flag, reading: Reading) -> None:
    reading.settings["allow_long_max_model_len"] = flag.value.lower() in ("1", "true")
