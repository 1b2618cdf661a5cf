"""The weights that one GPU of a pipeline stage loads."""

from functools import partial

from kvgui.domain.generations import Generation
from kvgui.domain.model import Grade, Layer, Model
from kvgui.domain.precision import FORMATS
from kvgui.domain.stores import Part
from kvgui.domain.units import ceil_div
from kvgui.domain.usage import Term
from kvgui.domain.weights import Role
from kvgui.engines.sglang.resolved import Resolved
from kvgui.engines.sharding import (
    Shard,
    Split,
    draft_shard,
    mtp_parts,
    padded_experts_bytes,
    shard_of,
    spread,
)

_VOCABULARY_MULTIPLE = 64
_DRAFT_SLACK_PERCENT = 5
# Values for each position, in the families where they come to hundreds of MiB.
_ROTARY_WIDTHS = {
    **dict.fromkeys(("gemma4", "gemma4_unified"), 768),
    **dict.fromkeys(("deepseek_v4", "deepseek_v41", "lfm3"), 256),
    **dict.fromkeys(("glm_moe_dsa", "minimax_m3_vl"), 64),
    "laguna": 192,
    "llama4": 128,
}


def unloaded_roles(config: Resolved) -> set[Role]:
    """By the model itself; its draft layers are loaded as a second one."""
    return {Role.DRAFT, Role.SPARE, *([Role.VISION] if config.settings.language_model_only else [])}


def shard(config: Resolved, layers: range) -> Shard:
    """Every stage builds the encoders, and in most families the output matrix."""
    model, absent = config.model, unloaded_roles(config)
    if layers.start and not model.ties_embeddings:
        absent |= {Role.EMBEDDING, Role.LOOKUP}
    if layers.stop < len(model.layers) and config.quirk.output_on_last_stage:
        absent.add(Role.OUTPUT)
    outer = (
        spread(weight, len(layers), len(model.layers))
        for weight in model.weights
        if weight.role not in absent
    )
    held = [Layer(weights=tuple(outer)), *model.layers[layers.start : layers.stop]]
    return shard_of(model, held, _split(config))


def draft_terms(config: Resolved, layers: range) -> list[Term]:
    model, drafts = config.model, config.speculation
    if not drafts or not drafts.layers or layers.stop < len(model.layers):
        return []
    split, name = _split(config), drafts.draft.name if drafts.draft else "The model’s draft layers"
    if drafts.draft:
        part = draft_shard(drafts.draft, split)
    else:
        own = (
            part for weight in model.weights if weight.role is Role.DRAFT for part in mtp_parts(weight, model)
        )
        part = shard_of(model, [Layer(weights=tuple(own))], split)
    # Draft layers are built with an embedding and an output matrix, which are later swapped for the model's.
    copies_bytes = 0
    if not drafts.draft:
        copies_bytes = (
            config.native.size_bytes(2 * model.vocabulary * model.hidden_size) // config.tensor_gpus
        )
    size_bytes = part.split_bytes + part.whole_bytes + copies_bytes
    slack_bytes = size_bytes * _DRAFT_SLACK_PERCENT // 100

    def working() -> str:
        text = f"{name}: {part.split_bytes:,} B split + {part.whole_bytes:,} B whole"
        return text + (f" + {copies_bytes:,} B for their own embedding and output" if copies_bytes else "")

    return [
        Term(Part.WEIGHTS, "Draft weights", size_bytes, working, Grade.ESTIMATED, slack_bytes, slack_bytes)
    ]


def rotary_terms(config: Resolved) -> list[Term]:
    """Every GPU has sines and cosines for the model's whole context, whatever --context-length says."""
    if not (width := _ROTARY_WIDTHS.get(config.model.family)):
        return []
    positions, kind = config.model_context, FORMATS["fp32"]

    def working() -> str:
        return f"{positions:,} positions × {width} wide × {kind.working}"

    return [Term(Part.RUNTIME, "Rotary tables", kind.size_bytes(positions * width), working, Grade.ESTIMATED)]


def _split(config: Resolved) -> Split:
    return Split(
        gpus=config.tensor_gpus,
        attention_gpus=config.attention_gpus,
        precision=config.model.precision,
        vocabulary_multiple=_VOCABULARY_MULTIPLE,
        unsplit_towers=config.quirk.unsplit_towers,
        experts_bytes=partial(_experts_bytes, config),
    )


def _experts_bytes(config: Resolved, size_bytes: int, layer: Layer, model: Model) -> int:
    """Groups of GPUs take whole experts, and a group's GPUs slice them."""
    slices = max(1, config.tensor_gpus // config.settings.ep_size)
    is_mxfp4 = model.quantization == "MXFP4"
    on_blackwell = config.generation is Generation.BLACKWELL and config.quirk.pads_on_blackwell
    if (is_mxfp4 or not model.quantization) and (on_blackwell or (is_mxfp4 and config.quirk.pads_mxfp4)):
        size_bytes = padded_experts_bytes(size_bytes, layer, slices, is_mxfp4)
    return ceil_div(size_bytes, config.tensor_gpus)
