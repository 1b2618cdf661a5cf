"""The weights that one GPU of a pipeline stage loads."""

from functools import partial

from msgspec.structs import replace

from kvgui.domain.generations import Generation
from kvgui.domain.model import Grade, Layer, Model
from kvgui.domain.precision import FORMATS
from kvgui.domain.units import ceil_div
from kvgui.domain.weights import Role, Weight, scaled
from kvgui.engines.sharding import (
    Shard,
    Split,
    borrows_embedding,
    mtp_parts,
    padded_experts_bytes,
    shard_of,
    spread,
)
from kvgui.engines.vllm.quantization import converts_to_fp8
from kvgui.engines.vllm.releases import Rule
from kvgui.engines.vllm.resolved import VOCABULARY_MULTIPLE, Resolved
from kvgui.engines.vllm.speculation import separate_draft, uses_mtp

# Where a family's code builds these without asking which stage it is on, as read from vLLM 0.33.
_BOTH_ENDS_EVERYWHERE = (
    *("bloom", "dbrx", "falcon", "falcon_mamba", "gpt2", "gpt_oss", "gptj", "granitemoe", "granitemoe_swa"),
    *("granitemoehybrid", "granitemoeshared", "hy_v3", "jamba", "mamba", "mamba2", "mixtral", "nemotron_h"),
    *("muse_glimmer", "olmo_hybrid", "olmoe", "opt", "qwen2_moe", "qwen3_moe", "qwen3_next", "stablelm"),
)
_EMBEDDING_EVERYWHERE = (
    *_BOTH_ENDS_EVERYWHERE,
    *("cohere", "cohere2", "cohere2_moe", "gemma2", "gemma3", "gemma4", "gemma4_unified", "lfm2", "lfm2_moe"),
)
_FP8_TOWERS = ("qwen3_5", "qwen3_5_moe", "qwen3_vl", "qwen3_vl_moe")  # quantized with the decoder
_SPLIT_MTP_INPUT = ("nemotron_h", "qwen3_5", "qwen3_5_moe", "qwen3_next")  # others hold that matrix whole


def unloaded_roles(config: Resolved) -> set[Role]:
    wanted = {
        Role.DRAFT: uses_mtp(config),
        Role.VISION: config.sees_media,
        Role.OUTPUT: not config.pools,
        Role.SPARE: False,
    }
    return {role for role, loaded in wanted.items() if not loaded}


def shard(config: Resolved, layers: range) -> Shard:
    model = config.model
    absent = unloaded_roles(config) | _roles_elsewhere(config, layers)
    outer = [weight for weight in model.weights if weight.role not in absent]
    if config.stages > 1:
        outer = [spread(weight, len(layers), len(model.layers)) for weight in outer]
    loaded = tuple(part for weight in outer for part in _as_loaded(weight, config))
    return shard_of(model, [Layer(weights=loaded), *model.layers[layers.start : layers.stop]], split(config))


def split(config: Resolved) -> Split:
    copies_towers = "--mm-encoder-tp-mode=data" in config.settings.tuning_flags
    return Split(
        gpus=config.tensor_gpus,
        attention_gpus=config.tensor_gpus,
        precision=config.model.precision,
        vocabulary_multiple=VOCABULARY_MULTIPLE,
        unsplit_towers=1 if copies_towers else config.quirk.unsplit_towers,
        experts_bytes=partial(_experts_bytes, config),
    )


def _roles_elsewhere(config: Resolved, layers: range) -> set[Role]:
    """What other stages hold and this one does not."""
    model, draft = config.model, separate_draft(config)
    first, last = layers.start == 0, layers.stop == len(model.layers)
    embeds_everywhere = config.quirk.embeds_on_every_stage or model.family in _EMBEDDING_EVERYWHERE
    last_embeds = model.ties_embeddings or uses_mtp(config) or (draft and borrows_embedding(draft))
    here = {
        Role.EMBEDDING: first or embeds_everywhere or (last and last_embeds),
        Role.LOOKUP: first,
        Role.VISION: first or Rule.SECOND_RUNNER_THROUGHOUT not in config.rules,
        Role.OUTPUT: last or model.family in _BOTH_ENDS_EVERYWHERE,
        Role.DRAFT: last,
    }
    return {role for role, is_here in here.items() if not is_here}


def _as_loaded(weight: Weight, config: Resolved) -> list[Weight]:
    if weight.role is Role.VISION:
        return [_towers(weight, config)]
    if weight.role is Role.DRAFT:
        return mtp_parts(weight, config.model, splits_input=config.model.family in _SPLIT_MTP_INPUT)
    return [weight]


def _towers(weight: Weight, config: Resolved) -> Weight:
    """The encoders, less one that no request may bring anything for."""
    model = config.model
    if 0 < model.audio_parameters < weight.parameters:
        audio = model.audio_parameters if "audio" in config.media else 0
        vision = weight.parameters - model.audio_parameters if config.media - {"audio"} else 0
        weight = scaled(weight, audio + vision, weight.parameters)
    if converts_to_fp8(model) and model.family in _FP8_TOWERS and model.weights_grade is not Grade.GIVEN:
        return replace(weight, stored_bytes=FORMATS["fp8"].size_bytes(weight.parameters))
    return weight


def _experts_bytes(config: Resolved, size_bytes: int, layer: Layer, model: Model) -> int:
    gpus = config.tensor_gpus * config.replicas
    on_blackwell = config.generation is Generation.BLACKWELL and not config.quirk.unpadded_experts
    if (width := _expert_width(layer)) and width < (least_width := _least_expert_width(config)):
        size_bytes = size_bytes * least_width // width
    elif model.quantization == "MXFP4" or (on_blackwell and not model.quantization):
        slices = 1 if config.settings.enable_expert_parallel else gpus
        size_bytes = padded_experts_bytes(size_bytes, layer, slices, bool(config.model.quantization))
    if config.settings.enable_expert_parallel and model.experts:
        return size_bytes * ceil_div(model.experts, gpus) // model.experts
    return ceil_div(size_bytes, gpus)


def _expert_width(layer: Layer) -> int:
    return next((weight.row_length for weight in layer.weights if weight.role is Role.EXPERTS_DOWN), 0)


def _least_expert_width(config: Resolved) -> int:
    """Narrower experts are padded before they are sliced (models/kimi_k3/nvidia/model.py)."""
    sliced = config.tensor_gpus > 1 and not config.settings.enable_expert_parallel
    return config.quirk.least_expert_slice * config.tensor_gpus if sliced else 0
