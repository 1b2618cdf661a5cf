"""Speculative decoding: the layers that a draft adds to the cache, and the drafts that vLLM refuses.

This follows vLLM's config/speculative.py and v1/worker/gpu/spec_decode/.
"""

from collections.abc import Iterator

from kvgui.domain.model import Model
from kvgui.domain.stores import KV_PARTS, Compressed, KeyValue, Store
from kvgui.engines.protocol import release_number
from kvgui.engines.vllm import lora, quantization
from kvgui.engines.vllm.resolved import Resolved

_MEASURED_SINCE = "0.33"  # of drafts other than the model's own layers
_NO_MTP = ("minimax_m2",)  # its config counts layers that vLLM has no code for
_MEASURED_MTP = (
    *("deepseek_v3", "deepseek_v32", "deepseek_v4", "ernie4_5_moe", "glm4_moe", "glm4_moe_lite", "glm5_next"),
    *("glm_moe_dsa", "minimax_m3_vl", "nemotron_h", "qwen3_5", "qwen3_5_moe", "qwen3_next", "qwen4_exp"),
)
_ALWAYS_READ_AS_MTP = ("qwen3_5", "qwen3_5_moe", "qwen3_next")
_ASSISTED = ("gemma4", "gemma4_unified")
# These heads read inner layers of the model, which its family has to hand out (SupportsEagle3).
_TAPPING_METHODS = {"eagle3": "EAGLE3", "dflash": "DFlash"}
_UNTAPPED = ("gemma2", "gemma3", "mixtral")
_TAPPED = (
    *("afmoe", "apertus", "cohere2_moe", "deepseek_v2", "deepseek_v3", "gemma4", "gpt_oss", "granite"),
    *("granitemoe", "laguna", "llama", "llama4", "mimo_v2_flash", "minimax_m2", "mistral", "muse_glimmer"),
    *("nemotron_h", "qwen2", "qwen2_5_vl", "qwen3", "qwen3_5", "qwen3_5_moe", "qwen3_moe", "qwen3_next"),
    "qwen3_vl",
)


def separate_draft(config: Resolved) -> Model | None:
    """The second checkpoint that is loaded, if there is one."""
    draft = config.draft
    if not draft or not config.settings.draft_tokens or config.settings.draft_by_ngram:
        return None
    return None if _is_read_as_mtp(draft) else draft


def uses_mtp(config: Resolved) -> bool:
    """Whether the model drafts with its own multi-token-prediction layers."""
    settings = config.settings
    return bool(settings.draft_tokens) and not settings.draft_by_ngram and not separate_draft(config)


def draft_layers(config: Resolved) -> list[tuple[Store, ...]]:
    """The layers that join the model's before grouping. An assistant's read the model's cache."""
    if draft := separate_draft(config):
        return [layer.stores for layer in draft.layers if layer.stores]
    if uses_mtp(config) and config.attends:
        return [_mtp_stores(config.model)] * config.model.draft_layers
    return []


def refusals(config: Resolved) -> Iterator[str]:
    """Of everything that is loaded beside the model, or changes how it is loaded."""
    yield from quantization.refusals(config)
    yield from lora.refusals(config)
    if config.model.draft_method:
        yield "This is a draft head, which runs only beside the model that it drafts for."
    if draft := separate_draft(config):
        yield from _draft_refusals(config, draft)
    elif uses_mtp(config):
        yield from _mtp_refusals(config)


def doubts(config: Resolved) -> Iterator[str]:
    yield from quantization.doubts(config)
    yield from lora.doubts(config)
    model, settings = config.model, config.settings
    if config.draft and (settings.draft_by_ngram or not settings.draft_tokens):
        cause = "N-gram drafts are on" if settings.draft_tokens else "Draft tokens is 0"
        yield f"The draft model, {config.draft.name}, is not counted: {cause}."
    if not settings.draft_tokens:
        return
    if uses_mtp(config) and model.draft_layers and model.family not in (*_MEASURED_MTP, *_NO_MTP):
        yield f"Multi-token prediction was not measured for the {model.family} family."
    if config.draft and uses_mtp(config) and config.draft.hidden_size != model.hidden_size:
        yield f"vLLM reads {config.draft.name} as draft layers of the model’s own width, so it may not load."
    if not uses_mtp(config) and release_number(config.release) < release_number(_MEASURED_SINCE):
        yield f"This way of drafting was not measured before vLLM {_MEASURED_SINCE}, and may be refused."
    if config.stages > 1 and not settings.draft_by_ngram:
        yield "vLLM runs only some drafts with pipeline stages."
    if draft := separate_draft(config):
        yield from _draft_doubts(config, draft)


def _is_read_as_mtp(draft: Model) -> bool:
    """Of a family that has such layers, vLLM builds those alone, whatever method is asked for."""
    has_layers = bool(draft.draft_layers) and draft.family not in _NO_MTP
    return not draft.draft_method and (has_layers or draft.family in _ALWAYS_READ_AS_MTP)


def _mtp_stores(model: Model) -> tuple[Store, ...]:
    """A draft layer attends like the fullest of the model's own, but pools nothing."""
    attending = [
        tuple(
            store
            for store in layer.stores
            if store.part in KV_PARTS
            and not getattr(store, "overlapping", 0)
            and not isinstance(store, Compressed)
        )
        for layer in model.layers
    ]
    return max(reversed(attending), key=len)


def _mtp_refusals(config: Resolved) -> Iterator[str]:
    model = config.model
    if model.family in _ASSISTED:
        yield "Gemma 4 drafts with its assistant checkpoint; choose that as the draft model."
    elif not model.draft_layers:
        yield "This model has no multi-token-prediction layers to draft with."
    elif model.family in _NO_MTP:
        yield "vLLM does not run this family’s multi-token-prediction layers."


def _draft_refusals(config: Resolved, draft: Model) -> Iterator[str]:
    model, gpus = config.model, config.tensor_gpus
    both_known = draft.vocabulary and model.vocabulary
    if not draft.draft_method and both_known and draft.vocabulary != model.vocabulary:
        yield f"The draft’s vocabulary of {draft.vocabulary:,} is not the model’s, {model.vocabulary:,}."
    if draft.draft_method in _TAPPING_METHODS and model.family in _UNTAPPED:
        yield f"vLLM has no {_TAPPING_METHODS[draft.draft_method]} for the {model.family} family."
    if draft.draft_method == "assistant" and model.family not in _ASSISTED:
        yield "A Gemma assistant drafts only for Gemma 4."
    if draft.query_heads % gpus:
        yield f"The draft’s {draft.query_heads} attention heads do not divide among {gpus} GPUs."
    for store in draft.store_counts:
        if isinstance(store, KeyValue) and store.heads % gpus and gpus % store.heads:
            yield f"The draft’s {store.heads} KV heads cannot be shared out evenly to {gpus} GPUs."


def _draft_doubts(config: Resolved, draft: Model) -> Iterator[str]:
    model = config.model
    yield from (f"Of the draft: {doubt}" for doubt in draft.doubts)
    if draft.draft_method in _TAPPING_METHODS and model.family not in (*_TAPPED, *_UNTAPPED):
        yield f"vLLM may have no {_TAPPING_METHODS[draft.draft_method]} for the {model.family} family."
    reads_states = draft.draft_method in ("eagle", *_TAPPING_METHODS)
    if reads_states and model.hidden_size not in (0, draft.hidden_size):
        yield f"{draft.name} is not as wide as this model, and may have been made for another."
    if not all(isinstance(store, KeyValue) for store in draft.store_counts):
        yield "A draft model with latent or recurrent layers was not measured."
    if draft.store_counts and (config.quirk.packs_pages or config.sparse or not config.attends):
        yield "A draft with a cache of its own was not measured beside this model’s kind of cache."
    if config.settings.decode_context_parallel_size > 1:
        yield "A draft model was not measured with context parallelism."
