"""Where kvgui is known or likely to miss, although records may cover each feature."""

from collections.abc import Iterator

from kvgui.domain.generations import Generation
from kvgui.domain.precision import AUTO
from kvgui.domain.stores import KeyValue
from kvgui.engines.sglang import towers
from kvgui.engines.sglang.cache_types import FP8_TYPES
from kvgui.engines.sglang.resolved import Resolved
from kvgui.engines.sglang.speculation import NGRAM

_MEASURED_BACK_ENDS = ("", "fa3", "flashinfer", "flashmla", "triton", "trtllm_mha", "trtllm_mla")
_USUAL_HEAD_DIMS = {64, 128, 256, 512}


def doubts(config: Resolved, weights_are_logged: bool) -> Iterator[str]:
    model, settings = config.model, config.settings
    if config.quirk.doubt:
        yield config.quirk.doubt
    if (tables := config.quirk.movable_tables) and not weights_are_logged:
        yield f"The weights count {tables}, which SGLang may keep in the host’s RAM."
    if config.quirk.weights_doubt and not weights_are_logged:
        yield config.quirk.weights_doubt
    if model.task != "generate":
        yield "SGLang was not measured with models that embed or classify."
    if model.quantization.startswith(("GGUF", "MLX")):
        yield f"SGLang was not measured with {model.quantization} weights."
    if settings.quantization and not model.quantization:
        yield f"The weights are counted unquantized, not as {settings.quantization[:40]}."
    if config.multimodal and not settings.mem_fraction_static and not towers.is_known(model):
        yield "The default memory share depends on the vision tower’s shape, here estimated from its size."
    if config.has_towers and settings.language_model_only:
        yield "--language-model-only was not measured."
    if config.stages > 1 and config.quirk.pipeline_unknown:
        yield "SGLang may have no pipeline parallelism for this model."
    yield from _of_the_cache(config)
    yield from _of_drafts(config)
    if flags := settings.unmodelled_flags.strip():
        yield f"kvgui does not model {flags[:200]}, which may change memory."


def _of_the_cache(config: Resolved) -> Iterator[str]:
    settings, stores = config.settings, config.model.store_counts
    if (asked := settings.attention_backend.strip()) not in _MEASURED_BACK_ENDS and not config.sparse:
        yield f"The {asked[:40]} back end was not measured, and may need other pages."
    head_dims = {store.key_dim for store in stores if isinstance(store, KeyValue)}
    if config.back_end == "trtllm_mha" and not head_dims <= _USUAL_HEAD_DIMS:
        yield "With heads of this width SGLang may choose another back end, with other pages."
    if config.compressed and (
        config.asked_cache not in (AUTO, *FP8_TYPES) or settings.disable_hybrid_swa_memory
    ):
        yield "This family’s cache is counted in FP8 and in two pools, whatever is asked for."
    if (config.sparse or config.compressed) and config.generation not in (
        Generation.HOPPER,
        Generation.BLACKWELL,
    ):
        yield "SGLang’s sparse attention was measured only on Hopper and Blackwell; it may not run elsewhere."
    if config.sparse and settings.dcp_size > 1:
        yield "With context parallelism each GPU may hold the whole index, which is not counted."
    if settings.page_size and config.quirk.page_tokens not in (None, settings.page_size):
        yield f"This family is counted in its own pages of {config.page_tokens} tokens."


def _of_drafts(config: Resolved) -> Iterator[str]:
    if not (drafts := config.speculation):
        if config.draft:
            yield f"The draft model, {config.draft.name}, is not counted: no draft method is set."
        return
    if drafts.draft:
        yield from (f"Of the draft: {doubt}" for doubt in drafts.draft.doubts)
    if not drafts.layers and drafts.algorithm != NGRAM:
        yield "No draft is counted: this model has no draft layers, and no draft model is chosen."
    elif not drafts.draft and not drafts.uses_own_layers and drafts.algorithm != NGRAM:
        yield f"{drafts.algorithm[:40]} without a draft model is counted like the model’s own draft layers."
    if drafts.draft and drafts.draft.draft_method in ("dflash", "assistant"):
        yield "This kind of draft’s cache is sized by a rule that kvgui does not follow."
    if config.stages > 1 or config.settings.dcp_size > 1:
        yield "Drafts were not measured with pipeline stages or context parallelism, and may be refused."
