"""Settings that vLLM refuses however much memory there is, and those on which kvgui may be wrong."""

from collections.abc import Iterator

from kvgui.domain.generations import Generation
from kvgui.domain.model import PLAIN_PRECISIONS
from kvgui.domain.precision import AUTO
from kvgui.domain.stores import KV_PARTS, Index, KeyValue, Mixer, Recurrent
from kvgui.domain.units import counted
from kvgui.domain.weights import Role
from kvgui.engines.vllm import speculation
from kvgui.engines.vllm.cache_types import FP8_TYPES
from kvgui.engines.vllm.pool import stage_layers
from kvgui.engines.vllm.releases import (
    CACHE_TYPE_SINCE,
    FAMILY_GONE_SINCE,
    FAMILY_SINCE,
    RELEASES,
    SINCE,
    Rule,
    is_before,
)
from kvgui.engines.vllm.resolved import SMALLEST_BLOCK_TOKENS, Resolved

_SPLIT_ALONG_ROWS = (Role.MLP_DOWN, Role.ATTENTION_OUT)
_FLASHINFER_HEAD_DIMS = {64, 128, 256}
_EVERY_BACK_END_MEASURED_FROM = "0.33"
_NVFP4_ROWS_MOST_GPUS = 8  # the groups of DeepSeek V4.1's output projection
_PASCAL = ("sm60", "sm61")
_WEIGHTS_TOO_NEW_FOR = {"sm70": ("AWQ", "FP8", "MXFP4", "NVFP4"), "sm75": ("MXFP4",)}


def refusals(config: Resolved) -> Iterator[str]:
    model, settings = config.model, config.settings
    if config.quirk.unsupported:
        yield f"vLLM does not support the {model.family} architecture."
    yield from _not_in_the_release(config)
    if config.gpu.architecture == "apple":
        yield "vLLM has no back end for Apple GPUs; use llama.cpp or MLX."
    if config.gpu.architecture in _PASCAL:
        yield "vLLM needs compute capability 7.0 or later, which this card lacks; use llama.cpp."
    if config.step_tokens < config.max_sequences:
        yield f"{config.max_sequences:,} running requests need at least as many tokens per step."
    yield from speculation.refusals(config)
    mixed = config.recurrent or (config.latent and config.windowed)
    if settings.disable_hybrid_kv_cache_manager and config.attends and mixed:
        yield "This model’s layers cannot all be stored as full attention."
    if config.quirk.no_mixed_windows and len({store.part for store in model.store_counts}) > 1:
        yield "vLLM does not run this family with a window in only some of its layers."
    yield from _offloading(config)
    yield from _precisions(config)
    yield from _parallelism(config)
    yield from _context_parallelism(config)
    yield from _back_ends(config)


def _not_in_the_release(config: Resolved) -> Iterator[str]:
    release, family = config.release, config.model.family
    if is_before(release, since := FAMILY_SINCE.get(family, RELEASES[0])):
        yield f"vLLM {release} does not support the {family} architecture, which came in {since}."
    if (gone := FAMILY_GONE_SINCE.get(family)) and not is_before(release, gone):
        yield f"vLLM {release} does not support the {family} architecture, which was removed in {gone}."
    if is_before(release, since := CACHE_TYPE_SINCE.get(config.asked_cache, RELEASES[0])):
        yield f"vLLM {release} cannot be asked for the {config.cache.label} cache, which came in {since}."


def _offloading(config: Resolved) -> Iterator[str]:
    settings, release = config.settings, config.release
    if not settings.kv_offloading_size:
        return
    if Rule.CACHE_CAN_BE_OFFLOADED not in config.rules:
        since = SINCE[Rule.CACHE_CAN_BE_OFFLOADED]
        yield f"vLLM {release} has no --kv-offloading-size, which came in {since}."
    if Rule.OFFLOADING_TAKES_GROUPS not in config.rules and not settings.disable_hybrid_kv_cache_manager:
        yield f"vLLM {release} offloads the cache only with --disable-hybrid-kv-cache-manager."
    if config.recurrent and config.attends and not config.prefix_caching:
        yield "A hybrid’s cache can be offloaded only with prefix caching."


def _precisions(config: Resolved) -> Iterator[str]:
    model, settings = config.model, config.settings
    if model.quantization.startswith(_WEIGHTS_TOO_NEW_FOR.get(config.gpu.architecture, ())):
        yield f"vLLM has no kernels for {model.quantization} weights on a {config.gpu.short_name}."
    if config.quirk.no_float16 and PLAIN_PRECISIONS.get(settings.dtype) == "fp16":
        yield "vLLM does not run this family in float16, in which it is unstable."
    if config.quirk.needs_bfloat16 and model.precision != "bf16":
        yield "vLLM runs this family only in bfloat16."
    if config.before_ampere and model.precision == "bf16":
        yield f"A {config.gpu.short_name} has no bfloat16; use float16."
    if config.quirk.mxfp4_needs_bfloat16 and (model.quantization, model.precision) == ("MXFP4", "fp16"):
        yield "MXFP4 experts run only in bfloat16."
    if model.quantization and model.precision == "fp32":
        yield "Quantized weights cannot run in float32."
    if settings.mamba_ssm_cache_dtype == "float16" and any(
        state.mixer is Mixer.KDA for state in _states(config)
    ):
        yield "Kimi delta attention cannot keep its state in float16."


def _kv_heads(config: Resolved) -> list[int]:
    return [store.heads for store in config.model.store_counts if isinstance(store, KeyValue)]


def _query_heads(config: Resolved) -> list[int]:
    """Layers may differ; the width of a layer's output projection gives its number away."""
    by_layer = {
        weight.row_length // store.value_dim
        for layer in (set(config.model.layers) if config.tensor_gpus > 1 else ())
        for store in layer.stores
        for weight in layer.weights
        if isinstance(store, KeyValue) and store.value_dim and weight.role is Role.ATTENTION_OUT
    }
    return [config.model.query_heads, *sorted(by_layer)]


def _states(config: Resolved) -> list[Recurrent]:
    return [store for store in config.model.store_counts if isinstance(store, Recurrent)]


def _a_stage_never_attends(config: Resolved) -> bool:
    layers = config.model.layers
    return (
        config.stages > 1
        and config.attends
        and not all(
            any(
                store.part in KV_PARTS for layer in layers[stage.start : stage.stop] for store in layer.stores
            )
            for stage in stage_layers(len(layers), config.stages)
        )
    )


def _parallelism(config: Resolved) -> Iterator[str]:
    model, gpus, groups = config.model, config.tensor_gpus, config.stages * config.replicas
    if config.gpus % groups:
        yield f"Stages and replicas need a multiple of {groups} GPUs, not {config.gpus}."
    for heads in _query_heads(config):
        if heads % gpus:
            yield f"{heads} attention heads do not divide among {gpus} tensor-parallel GPUs."
    for heads in _kv_heads(config):
        if model.query_heads % heads:
            yield f"{model.query_heads} query heads cannot share {heads} KV heads evenly."
        if heads % gpus and (gpus % heads or config.quirk.no_head_replication):
            yield f"{counted(heads, 'KV head')} cannot be shared out evenly to {gpus} tensor-parallel GPUs."
    if config.padded_vocabulary % gpus:
        yield f"A vocabulary of {config.padded_vocabulary:,} does not divide among {gpus} GPUs."
    for weight in model.weight_counts:
        if weight.role is Role.MLP_DOWN and weight.row_length % gpus:
            yield f"A feed-forward width of {weight.row_length:,} does not divide among {gpus} GPUs."
    for weight in model.weight_counts if model.scale_group and gpus > 1 else ():
        cut = weight.role in _SPLIT_ALONG_ROWS and weight.stored_bytes < 2 * weight.parameters
        if cut and weight.row_length % (gpus * model.scale_group):
            yield f"Splitting over {gpus} GPUs would cut through the weights’ groups of {model.scale_group}."
    for state in _states(config):
        if state.groups > 1 and state.groups % gpus:
            yield f"{state.groups} Mamba groups do not divide among {gpus} tensor-parallel GPUs."
    if config.stages > 1 and config.quirk.no_pipeline:
        yield "vLLM has no pipeline parallelism for this model."
    owners = [index for index, layer in enumerate(model.layers) if not layer.shares_cache]
    last_stage = stage_layers(len(model.layers), config.stages)[-1]
    if len(owners) < len(model.layers) and last_stage.start > max(0, owners[-2:][0] if owners else 0):
        yield "Layers that share a cache must be in the same pipeline stage as the layers that own it."
    if config.stages > len(model.layers):
        yield "There are more pipeline stages than layers."
    if config.generation is Generation.BLACKWELL and not config.latent and _a_stage_never_attends(config):
        yield "On Blackwell every pipeline stage needs an attention layer, or they disagree on the cache."
    if config.settings.enable_expert_parallel and model.experts < 2:
        yield "Expert parallelism needs a model with experts."


def _context_parallelism(config: Resolved) -> Iterator[str]:
    size, gpus = config.settings.decode_context_parallel_size, config.tensor_gpus
    if size == 1:
        return
    if gpus % size:
        yield f"{gpus} tensor-parallel GPUs do not divide by a context-parallel size of {size}."
    if (heads := max(_kv_heads(config), default=0)) and (gpus <= heads or size > gpus // heads):
        yield f"Context parallelism of {size} needs {size} GPUs for each of the {counted(heads, 'KV head')}."
    if config.quirk.no_context_parallel or not config.attends:
        yield "vLLM has no context parallelism for this model."
    if config.windowed and not config.windows_as_full:
        yield "Context parallelism does not support sliding windows."
    if config.sparse and config.generation is Generation.HOPPER and not config.fp8:
        yield "Context parallelism with sparse attention needs an FP8 cache."


def _back_ends(config: Resolved) -> Iterator[str]:
    generation, quirk, card = config.generation, config.quirk, config.gpu.short_name
    if config.sparse and (config.before_ampere or generation in (Generation.AMPERE, Generation.ADA)):
        yield f"No attention back end runs sparse MLA on {card}; it needs Hopper or Blackwell."
    if config.latent and config.windowed and config.asked_cache not in (AUTO, *FP8_TYPES):
        yield "vLLM keeps this family’s cache only in FP8."
    if config.latent and config.model.precision == "fp32":
        yield "No attention back end runs MLA in float32."
    if config.cache_name == "fp8_ds_mla" and not (config.latent and (config.sparse or config.windowed)):
        yield "The fp8_ds_mla cache is only for sparse MLA."
    by_triton = config.before_ampere or (generation is Generation.AMPERE and _beyond_flashinfer(config))
    if config.fp8 and config.attends and by_triton and not (config.latent and config.windowed):
        yield f"This model’s attention back end has no FP8 cache on {card}; it needs Ada or newer."
    if config.fp8 and quirk.alibi and generation is Generation.HOPPER:
        yield "The FlashAttention version that has ALiBi has no FP8 cache."
    if (tokens := config.settings.block_size) and config.attends and tokens % _block_multiple(config):
        yield f"No attention back end takes blocks of {tokens} tokens for this model."


def _beyond_flashinfer(config: Resolved) -> bool:
    """Whether an FP8 cache on Ampere falls to the Triton back end, which cannot convert to it there."""
    head_dims = {store.key_dim for store in config.model.store_counts if isinstance(store, KeyValue)}
    unusual = config.latent or config.crosses or config.media_attention or config.quirk.attention_sinks
    return unusual or not head_dims <= _FLASHINFER_HEAD_DIMS


def _block_multiple(config: Resolved) -> int:
    return config.family_block_tokens or (64 if config.sparse else SMALLEST_BLOCK_TOKENS)


def doubts(config: Resolved) -> Iterator[str]:
    """Where kvgui is known or likely to miss, although records cover each feature."""
    yield from speculation.doubts(config)
    yield from _doubts_of_the_release(config)
    if config.before_ampere and config.latent and config.windowed:
        yield "vLLM’s start-up checks pass this model, but its kernels need newer GPUs."
    if config.nvfp4_rows and config.tensor_gpus > _NVFP4_ROWS_MOST_GPUS:
        yield "With so few heads on each GPU, vLLM may fall back to a larger cache than NVFP4."
    if config.recurrent and config.sparse and config.cache_name == "fp8_ds_mla":
        yield "The block size of a hybrid with the fp8_ds_mla cache follows a rule that kvgui does not model."
    if not config.cache.common and (not config.plain or config.quirk.alibi or config.settings.block_size):
        yield f"The {config.cache.label} cache was measured only on plain attention and default blocks."
    if config.model.quantization.startswith(("GGUF", "MLX")):
        yield f"vLLM was not measured with {config.model.quantization} weights."
    if config.quirk.ignores_kv_heads and set(_kv_heads(config)) - {config.model.query_heads}:
        yield "vLLM gives this family a KV head for each query head, whatever its config says."
    if config.model.quantization and config.model.precision == "fp32":
        yield "Weights quantized with compressed-tensors, unlike others, may run in float32."
    if config.quirk.uncounted_towers:
        yield "This family’s image and sound encoders are not all counted, so it weighs more than shown."
    if config.quirk.partly_split and config.tensor_gpus > 1:
        yield "vLLM splits only some of this family’s weights, so each GPU holds more than is shown."
    indexed = not config.latent and any(isinstance(store, Index) for store in config.model.store_counts)
    if indexed and config.settings.disable_hybrid_kv_cache_manager:
        yield "Without the hybrid cache manager, vLLM refuses some models that keep an index."
    if config.latent and _a_stage_never_attends(config):
        yield "A pipeline stage without an attention layer was not measured with MLA."
    if config.tensor_gpus.bit_count() > 1 and (config.recurrent or config.model.bytes_by_role[Role.VISION]):
        yield f"This model’s encoder or recurrent layers may not divide among {config.tensor_gpus} GPUs."
    if flags := config.settings.unmodelled_flags.strip():
        yield f"kvgui does not model {flags[:200]}, which may change memory."


def _doubts_of_the_release(config: Resolved) -> Iterator[str]:
    release = config.release
    if config.quirk.packs_pages and Rule.PAGES_PACKED_AS_THEY_ARE not in config.rules:
        yield f"vLLM {release} packs this family’s cache by an earlier rule, which kvgui does not model."
    if config.keeps_every_state and config.quirk.chunk_varies:
        yield f"The block is a multiple of the model’s chunk size, taken to be {config.quirk.chunk_tokens}."
    if is_before(release, _EVERY_BACK_END_MEASURED_FROM):
        blackwell = config.generation in (Generation.BLACKWELL, Generation.BLACKWELL_RTX)
        if blackwell and (config.latent or config.recurrent or config.media_attention):
            yield f"The back end that vLLM {release} picks for this model on Blackwell was not measured."
        if not config.cache.common or config.settings.sliding_layers_unquantized:
            yield f"This kind of quantized cache was not measured before {_EVERY_BACK_END_MEASURED_FROM}."
