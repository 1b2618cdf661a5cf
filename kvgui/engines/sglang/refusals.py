"""Settings that SGLang refuses however much memory there is."""

from collections.abc import Iterator

from kvgui.domain.generations import Generation, runs_fp4
from kvgui.domain.hardware import CPU
from kvgui.domain.stores import KeyValue
from kvgui.domain.units import counted
from kvgui.domain.weights import Role
from kvgui.engines.protocol import release_number
from kvgui.engines.sglang.cache_types import FP4_TYPES
from kvgui.engines.sglang.resolved import Resolved

_FLAGS_REMOVED_IN = (1, 0)
# Their code gives no layer a window, whatever the config says (check_layer_types_hybrid_swa_split).
_WITHOUT_WINDOWS = ("llama", "ministral3", "mistral", "mixtral", "qwen2", "qwen2_moe", "qwen3")
_TOO_OLD = ("sm60", "sm61", "sm70")


def refusals(config: Resolved) -> Iterator[str]:
    model, settings = config.model, config.settings
    if (flags := settings.removed_flags.strip()) and release_number(config.release) >= _FLAGS_REMOVED_IN:
        yield f"SGLang {config.release} no longer takes {flags[:200]}."
    if config.quirk.unsupported:
        yield f"SGLang does not support the {model.family} architecture."
    if config.gpu.architecture in _TOO_OLD:
        yield "SGLang needs compute capability 7.5 or later, which this card lacks; use llama.cpp."
    if config.gpu.architecture == CPU:
        yield "kvgui follows SGLang only on a GPU."
    if config.context > config.model_context:
        yield f"{config.context:,} tokens is more than the model’s limit of {config.model_context:,}."
    if config.step_tokens > 0 and config.step_tokens % config.page_tokens:
        yield f"{config.step_tokens:,} tokens per step do not divide into pages of {config.page_tokens:,}."
    if not 0 < config.sliding_ratio <= 1:
        yield "--swa-full-tokens-ratio must be above 0 and at most 1."
    if config.mixers and settings.mamba_radix_cache_strategy == "extra_buffer_lazy" and not config.overlaps:
        yield "Lazy state buffers need the overlap schedule, which pipeline stages also switch off."
    yield from _caches(config)
    yield from _layout(config)
    yield from _divisions(config)
    yield from _drafts(config)


def _caches(config: Resolved) -> Iterator[str]:
    if config.window is not None and config.model.family in _WITHOUT_WINDOWS:
        yield "SGLang has no sliding pool for this family; add --disable-hybrid-swa-memory."
    if config.cache_name == "nvfp4" and not runs_fp4(config.gpu):
        yield "An NVFP4 cache needs a Blackwell card."
    if config.cache_name in FP4_TYPES and config.back_end == "fa3" and not config.latent:
        yield "FlashAttention 3 has no 4-bit cache; choose the triton attention back end."
    if config.back_end.startswith("trtllm") and config.generation in (Generation.AMPERE, Generation.ADA):
        yield f"The {config.back_end[:40]} back end does not run on a {config.gpu.short_name}."


def _layout(config: Resolved) -> Iterator[str]:
    settings, gpus = config.settings, config.tensor_gpus
    if config.gpus % (groups := config.stages * config.replicas):
        yield f"Stages and replicas need a multiple of {groups} GPUs, not {config.gpus}."
    for kind, count in ("attention", config.attention_groups), ("expert", settings.ep_size):
        if gpus % count:
            yield f"{counted(gpus, 'tensor-parallel GPU')} cannot form {count} {kind} groups."
    if config.attention_gpus % settings.dcp_size:
        yield f"{counted(config.attention_gpus, 'GPU')} cannot share tokens in groups of {settings.dcp_size}."
    if config.stages > 1 and config.quirk.no_pipeline:
        yield "SGLang has no pipeline parallelism for this model."
    if config.stages > len(config.model.layers):
        yield "There are more pipeline stages than layers."


def _divisions(config: Resolved) -> Iterator[str]:
    model, gpus = config.model, config.attention_gpus
    if model.query_heads % gpus:
        yield f"{model.query_heads} attention heads do not divide among {gpus} GPUs."
    for store in model.store_counts:
        if isinstance(store, KeyValue) and store.heads % gpus and gpus % store.heads:
            yield f"{counted(store.heads, 'KV head')} cannot be shared out evenly to {gpus} GPUs."
    for weight in model.weight_counts:
        if weight.role is Role.MLP_DOWN and weight.row_length % config.tensor_gpus:
            yield f"A feed-forward width of {weight.row_length:,} does not divide among the GPUs."
    if model.experts > 1 and model.experts % config.settings.ep_size:
        yield f"{model.experts} experts do not divide into {config.settings.ep_size} groups."


def _drafts(config: Resolved) -> Iterator[str]:
    if config.model.draft_method:
        yield "This is a draft head, which runs only beside the model that it drafts for."
    if not (drafts := config.speculation):
        return
    if drafts.draft and drafts.draft.query_heads % config.attention_gpus:
        yield f"The draft’s {drafts.draft.query_heads} attention heads do not divide among the GPUs."
