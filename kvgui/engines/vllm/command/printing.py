"""The command for a scenario, in the flags that its release has."""

import json
from collections.abc import Iterator

from msgspec.structs import replace

from kvgui.domain.precision import AUTO
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Dialect, checkpoint_word, model_word
from kvgui.engines.kept_flags import port_in
from kvgui.engines.vllm.command import drafts, features, tuning
from kvgui.engines.vllm.command.known import KNOWN
from kvgui.engines.vllm.length import overrides_in
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import Flag, flags_in
from kvgui.recipes.writing.containers import Container

_CACHE_NAMES = {"fp16": "float16", "bf16": "bfloat16"}
_PORT = 8000
_LAST_IMAGE_WITHOUT_SERVE = "0.11"  # its entry point is the API server's module, which needs --model


def container(dialect: Dialect, scenario: Scenario) -> Container:
    """Without `--host`, vLLM listens on every address, as it must in a container."""
    release = dialect.engine.followed_release(scenario)
    kept = dialect.keepable.flags(scenario.settings_of(VllmSettings).kept_flags)
    plain = launch(dialect, scenario, without="--host")
    _vllm, _serve, *arguments = plain.words
    if release == _LAST_IMAGE_WITHOUT_SERVE:
        arguments.insert(0, "--model")
    image = f"vllm/vllm-openai:v{release}.0"
    inside = replace(plain, words=tuple(arguments), name="llm", image=image, gpus=scenario.hardware.count)
    return Container(inside, port_in(kept, _PORT), "/root/.cache/huggingface")


def launch(dialect: Dialect, scenario: Scenario, without: str = "") -> Launch:
    """Its doubts name whatever had to be left out."""
    release = dialect.engine.followed_release(scenario)
    settings = scenario.settings_of(VllmSettings)
    variables, arguments, left_out = {}, [], list(dialect.keepable.left_out(settings.kept_flags))
    if overrides_in(settings.hf_overrides) is None:
        settings = replace(settings, hf_overrides="")
        left_out.append("--hf-overrides, which kvgui cannot follow")
    if settings.language_model_only and not KNOWN.has(release, "--language-model-only"):
        settings = replace(settings, language_model_only=False, skipped_media="all")
    flags = [*_layout(dialect, scenario, settings), *_precisions(scenario), *_features(scenario, settings)]
    for flag in tuning.tuning_in(settings.tuning_flags):
        if flag.name in tuning.READERS:
            flags.append(flag)
        else:
            left_out.append(f"{model_word(flag.name[:60])}, which is no tuning flag")
    flags += [flag for flag in dialect.keepable.flags(settings.kept_flags) if flag.name != without]
    for flag in flags:
        if flag.name.startswith("VLLM_"):
            variables[flag.name] = ",".join(flag.values)
        elif KNOWN.has(release, flag.name):
            arguments += [flag.name, *flag.values]
        else:
            left_out.append(f"{flag.name}, which vLLM {release} does not have")
    words = ("vllm", "serve", checkpoint_word(scenario), *arguments)
    return Launch(words, variables=variables, doubts=tuple(left_out))


def _layout(dialect: Dialect, scenario: Scenario, settings: VllmSettings) -> Iterator[Flag]:
    groups = settings.pipeline_parallel_size * settings.data_parallel_size
    if (tensor_gpus := scenario.hardware.count // groups) > 1:
        yield Flag("--tensor-parallel-size", (str(tensor_gpus),))
    settings = replace(
        settings,
        max_model_len=settings.max_model_len or scenario.workload.context,
        kv_cache_memory_bytes=scenario.hardware.cache_budget_bytes or settings.kv_cache_memory_bytes,
    )
    yield from (flag for flag in flags_in(list(dialect.settings_words(settings))) if flag.name)


def _precisions(scenario: Scenario) -> Iterator[Flag]:
    settings, weights = scenario.settings_of(VllmSettings), scenario.weight_precision
    if (cache := scenario.cache_precision) != AUTO:
        yield Flag("--kv-cache-dtype", (_CACHE_NAMES.get(cache, cache),))
    online = "fp8" if weights == "fp8" and not scenario.model.quantization else ""
    if method := settings.quantization or online:
        yield Flag("--quantization", (model_word(method),))
    if weights == "fp32" and settings.dtype == AUTO:
        yield Flag("--dtype", ("float32",))
    if settings.sliding_layers_unquantized:
        yield Flag("--kv-cache-dtype-skip-layers", ("sliding_window",))


def _features(scenario: Scenario, settings: VllmSettings) -> Iterator[Flag]:
    if config := drafts.speculative_config(scenario):
        yield Flag(drafts.FLAG, (json.dumps(config),))
    if adapters := scenario.adapters:
        yield Flag("--enable-lora")
        yield Flag("--max-loras", (str(adapters.count),))
        yield Flag("--max-lora-rank", (str(adapters.rank),))
    skipped = settings.skipped_media
    if limits := {kind: 0 for kind in features.MEDIA if skipped == "all" or kind in skipped}:
        yield Flag("--limit-mm-per-prompt", (json.dumps(limits),))
    if settings.allow_long_max_model_len:
        yield Flag(features.ALLOW_LONG, ("1",))
