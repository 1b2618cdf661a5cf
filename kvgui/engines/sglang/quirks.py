"""Where SGLang treats a family differently from the rest."""

from msgspec import Struct
from msgspec.structs import replace

from kvgui.engines.sglang.releases import LATER_GRAPHS_WITH_MEDIA, LISTED_FOR_TWO_POOLS, Rule


class Quirk(Struct, frozen=True):
    unsupported: bool = False
    doubt: str = ""
    no_pipeline: bool = False
    pipeline_unknown: bool = False
    no_prefill_graphs: bool = False
    no_prefill_graphs_on_blackwell: bool = False  # unless it takes images
    prefill_graph_tokens: int | None = None  # the largest that is captured
    graphs_with_media: bool = False  # others that take images have no prefill graphs
    media_on_request: bool = False  # it is served for text alone without --enable-multimodal
    always_multimodal: bool = False  # whether or not its config describes a tower
    media_on_the_gpu: bool = False  # on large Hopper cards, images go by CUDA IPC and are not cached
    unsplit_towers: float = 0  # the share of its encoders that every GPU holds whole
    movable_tables: str = ""  # counted on the GPUs, though SGLang can keep them in the host's RAM
    output_on_last_stage: bool = False
    pads_mxfp4: bool = False  # on every card, not only on Blackwell
    pads_on_blackwell: bool = True  # its experts, to the width that the kernel there takes
    weights_doubt: str = ""  # which a log of the weights settles
    never_chunks: bool = False  # it reads each prompt in one step
    runs_in_bfloat16: bool = False  # other float32 checkpoints run in float16
    context_tokens: int | None = None  # where SGLang does not find the config's limit
    back_end: str = ""
    blackwell_back_end: str = ""
    blackwell_tree_back_end: str = ""  # where its drafts branch
    page_tokens: int | None = None
    window_less_one: bool = False
    one_pool: bool = False  # for sliding and full layers
    one_pool_with_fa3: bool = False
    pool_layers_for_each: int = 1  # of the decoder's layers
    all_layers_on_every_stage: bool = False  # of the cache, if it takes images
    caps_sliding_pool: bool = False  # by the number of requests, unless a ratio is given
    state_ratio: float = 0.9
    buffers_states: bool = False  # it can keep extra states for shared prefixes
    buffers_lazily: bool = False
    draft_slides: bool = False  # its own draft layers are in the sliding pool
    unbudgeted_draft: bool = False  # its config has no num_nextn_predict_layers


_UNSUPPORTED = ("bloom", "falcon", "jamba", "mpt", "t5", "xlstm", "zamba2")
_NO_PIPELINE = (
    *("chatglm", "cohere", "cohere2", "dbrx", "gemma", "gpt2", "granite", "granitemoe", "internlm2", "mamba"),
    *("mamba2", "minicpm3", "olmo", "olmo2", "olmoe", "phi", "phimoe", "stablelm", "starcoder2"),
)
_GEMMA = Quirk(runs_in_bfloat16=True, window_less_one=True, no_pipeline=True)
_GEMMA4 = replace(
    _GEMMA,
    no_pipeline=False,
    graphs_with_media=True,
    back_end="triton",
    blackwell_back_end="trtllm_mha",
    all_layers_on_every_stage=True,
    unsplit_towers=1,
)
_LFM2 = Quirk(no_pipeline=True, blackwell_back_end="flashinfer")
_QWEN3_5 = Quirk(
    graphs_with_media=True, buffers_states=True, unbudgeted_draft=True, output_on_last_stage=True
)
_QWEN3_VL = Quirk(graphs_with_media=True, media_on_the_gpu=True)

QUIRKS = {
    **dict.fromkeys(_UNSUPPORTED, Quirk(unsupported=True)),
    **dict.fromkeys(_NO_PIPELINE, Quirk(no_pipeline=True)),
    "bailing_lightning": Quirk(buffers_states=True),
    "deepseek_v3": Quirk(
        blackwell_back_end="trtllm_mla", no_prefill_graphs_on_blackwell=True, graphs_with_media=True
    ),
    "deepseek_v4": Quirk(no_prefill_graphs=True, page_tokens=256),
    "deepseek_v41": Quirk(
        no_prefill_graphs=True, page_tokens=256, caps_sliding_pool=True, movable_tables="its Engram tables"
    ),
    "ernie4_5_moe": Quirk(no_pipeline=True),
    "exaone4": Quirk(window_less_one=True),
    "exaone_moe": Quirk(window_less_one=True, one_pool=True),
    "falcon_h1": Quirk(no_pipeline=True, buffers_states=True, blackwell_back_end="triton"),
    "gemma": _GEMMA,
    "gemma2": _GEMMA,
    "gemma3": replace(_GEMMA, media_on_request=True, one_pool_with_fa3=True, unsplit_towers=1),
    "gemma3n": replace(_GEMMA, one_pool=True, unsplit_towers=1),
    "gemma4": _GEMMA4,
    "gemma4_unified": _GEMMA4,
    "glm4v_moe": Quirk(all_layers_on_every_stage=True, pads_on_blackwell=False),
    "glm5_next": Quirk(graphs_with_media=True, state_ratio=0.25, buffers_states=True, buffers_lazily=True),
    "gpt_oss": Quirk(window_less_one=True, pads_mxfp4=True),
    "granitemoehybrid": Quirk(buffers_states=True, blackwell_back_end="flashinfer"),
    "kimi_k3": Quirk(no_prefill_graphs=True, buffers_states=True, blackwell_back_end="trtllm_mla"),
    "kimi_linear": Quirk(no_prefill_graphs=True, buffers_states=True),
    "lfm2": _LFM2,
    "lfm2_moe": _LFM2,
    "lfm3": replace(_LFM2, buffers_states=True, back_end="flashinfer"),
    "llama4": Quirk(media_on_request=True, pipeline_unknown=True),
    "minimax_m3_vl": Quirk(graphs_with_media=True, page_tokens=128),
    "ministral3": Quirk(all_layers_on_every_stage=True),
    "mistral": Quirk(all_layers_on_every_stage=True),
    "mllama": Quirk(no_pipeline=True, never_chunks=True),
    "muse_glimmer": Quirk(
        no_pipeline=True, graphs_with_media=True, prefill_graph_tokens=512, window_less_one=True
    ),
    "muse_spark": Quirk(
        graphs_with_media=True,
        doubt="SGLang resizes this family’s pool after it captures its graphs, which kvgui does not follow.",
    ),
    "nemotron_h": Quirk(
        buffers_states=True, blackwell_back_end="trtllm_mha", blackwell_tree_back_end="triton"
    ),
    "olmo3": Quirk(no_pipeline=True, window_less_one=True),
    "qwen2": Quirk(output_on_last_stage=True),
    "qwen3": Quirk(output_on_last_stage=True),
    "qwen3_5": _QWEN3_5,
    "qwen3_5_moe": _QWEN3_5,
    "qwen3_next": replace(_QWEN3_5, no_pipeline=True),
    "qwen3_vl": _QWEN3_VL,
    "qwen3_vl_moe": _QWEN3_VL,
    "qwen4_exp": replace(
        _QWEN3_5, always_multimodal=True, page_tokens=64, movable_tables="its n-gram tables"
    ),
    "step3p5": Quirk(
        blackwell_back_end="fa4",
        draft_slides=True,
        pads_on_blackwell=False,
        weights_doubt="This family’s weights are counted several percent higher than SGLang loads them.",
    ),
    "whisper": Quirk(
        no_pipeline=True,
        always_multimodal=True,
        back_end="flashinfer",
        context_tokens=2048,
        pool_layers_for_each=3,
        doubt="Whisper’s pool is taken to have three layers for each of the decoder’s; audio is left out.",
    ),
}


def quirk_of(family: str, rules: frozenset[Rule]) -> Quirk:
    """QUIRKS is of the newest release; an older one lacks some of its rules."""
    quirk, usual = QUIRKS.get(family, Quirk()), Quirk()
    if Rule.ANY_MIXED_WINDOWS_HAVE_TWO_POOLS not in rules and family not in LISTED_FOR_TWO_POOLS:
        quirk = replace(quirk, one_pool=True)
    if Rule.SHARE_IS_CHOSEN_LAST not in rules:  # room was left for graphs that were then switched off
        quirk = replace(quirk, no_prefill_graphs_on_blackwell=False)
    if Rule.MORE_GRAPHS_WITH_MEDIA not in rules and family in LATER_GRAPHS_WITH_MEDIA:
        quirk = replace(quirk, graphs_with_media=False)
    if Rule.GLM_FLASH_KEEPS_FEWER_STATES not in rules and family == "glm5_next":
        quirk = replace(quirk, state_ratio=usual.state_ratio, buffers_lazily=usual.buffers_lazily)
    return quirk
